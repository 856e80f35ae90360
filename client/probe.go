package client

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// maxProbes is how many servers are probed at once.
	maxProbes = 3
	// Once one probe has ended, the others get as long again, and this much more.
	probeGrace = 50 * time.Millisecond
	// finestTime is the shortest time that a probe reports. Smaller differences are noise.
	finestTime = time.Millisecond
)

var largePing = &pb.CLGS_PING_REQ{Payload: make([]byte, 8<<10)}

// probe measures the delay and the bandwidth to addr, and returns the connection, which has exchanged HELLO.
func (c *Client) probe(ctx context.Context, addr string) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	conn, err := c.greet(ctx, addr)
	if err != nil {
		return nil, err
	}
	var took [2]time.Duration
	err = conn.within(ctx, func() error {
		for i, ping := range []*pb.CLGS_PING_REQ{{}, largePing} {
			began := time.Now()
			if _, err := exchange(c, conn, ping); err != nil {
				return err
			}
			took[i] = time.Since(began)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// A difference that is small beside the round trip is jitter, not transfer.
	transfer := max(took[1]-took[0], took[0]/4, finestTime)
	c.directory.record(addr, measure{max(took[0], finestTime), float64(2*len(largePing.Payload)) / 1e6 / transfer.Seconds()})
	return conn, nil
}

// A candidate is a server to try.
type candidate struct {
	addr  string
	conn  *connection // left by its probe, if any
	score float64     // 0 unless the probe came to an end
	err   error       // why it is not worth a try
}

// rank probes addrs together and returns them best first. Only the best keeps its connection.
func (c *Client) rank(ctx context.Context, addrs []string) []candidate {
	if len(addrs) == 1 {
		return []candidate{{addr: addrs[0]}}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	began, results := time.Now(), make(chan candidate)
	for _, addr := range addrs {
		go func() { results <- c.assess(ctx, addr) }()
	}
	cutOff := sync.OnceFunc(func() { time.AfterFunc(time.Since(began)+probeGrace, cancel) })
	ranked := make([]candidate, len(addrs))
	for i := range ranked {
		ranked[i] = <-results
		if ranked[i].conn != nil {
			cutOff()
		}
	}
	slices.SortStableFunc(ranked, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	for i := 1; i < len(ranked); i++ {
		if ranked[i].conn != nil {
			ranked[i].conn.close(ErrClosed)
			ranked[i].conn = nil
		}
	}
	return ranked
}

func (c *Client) assess(ctx context.Context, addr string) candidate {
	conn, err := c.probe(ctx, addr)
	switch {
	case err == nil:
		return candidate{addr: addr, conn: conn, score: c.options.quality(c.directory.measured(addr)) * (1 + nearEqual*rand.Float64())}
	case ctx.Err() != nil, packets.CodeOf(err) == packets.FrameTooLarge: // it is slow, or refuses a large ping, but it is alive
		return candidate{addr: addr}
	}
	return candidate{addr: addr, err: err}
}
