package client

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// maxAddrs bounds the servers that are remembered.
	maxAddrs = 64
	// smoothing is the weight of a new measurement against all before it.
	smoothing = 0.3
	// nearEqual is how much better a server must be to win for certain. Without
	// it, all clients in one place would pile on the same server.
	nearEqual = 0.25
)

// A Server is one of a cluster's game servers, as this client finds it.
type Server struct {
	ID, Addr          string
	Active            bool // it takes players; one that does not, or is full, redirects them
	Players, Capacity int

	// These are smoothed over all probes, and zero if the last got no answer.
	Delay     time.Duration // of a round trip
	Bandwidth float64       // in megabytes a second
	Quality   float64       // see [Options.DelayWeight]
}

// Servers asks for the cluster's servers, probes them, and returns them best
// first. It works before login too, so that a game can pick one to [Dial].
func (c *Client) Servers(ctx context.Context) ([]Server, error) {
	ack, err := Call(ctx, c, &pb.CLGS_SERVERS_REQ{})
	if err != nil {
		return nil, err
	}
	c.atlas.setList(ack.Servers)
	var (
		servers = make([]Server, min(len(ack.Servers), maxAddrs))
		slots   = make(chan struct{}, maxProbes)
		probes  sync.WaitGroup
	)
	for i, s := range ack.Servers[:len(servers)] {
		servers[i] = Server{ID: s.Id, Addr: s.Addr, Active: s.Active, Players: int(s.Players), Capacity: int(s.Capacity)}
		slots <- struct{}{}
		probes.Go(func() {
			defer func() { <-slots }()
			if l, err := c.probe(ctx, s.Addr); err == nil {
				l.close(ErrClosed)
				m := c.atlas.measured(s.Addr)
				servers[i].Delay, servers[i].Bandwidth, servers[i].Quality = m.delay, m.bandwidth, c.options.quality(m)
			}
		})
	}
	probes.Wait()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(servers, func(a, b Server) int { return cmp.Compare(b.Quality, a.Quality) })
	return servers, nil
}

// A measure is how good the way to a server is. The zero value is unknown.
type measure struct {
	delay     time.Duration
	bandwidth float64 // in megabytes a second
}

func (o Options) quality(m measure) float64 {
	if m.delay == 0 {
		return 0
	}
	return o.DelayWeight/m.delay.Seconds() + o.BandwidthWeight*m.bandwidth
}

// An atlas is what a client knows of the cluster's servers.
type atlas struct {
	mu       sync.Mutex
	list     []*pb.Server
	measures map[string]measure // by address
}

func (a *atlas) setList(list []*pb.Server) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.list = list[:min(len(list), maxAddrs)]
}

// listed returns the addresses of the servers but one: those that had room, and
// the rest. The order is by chance, weighted by room, as only the first are probed.
func (a *atlas) listed(exceptID string) (open, rest []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	lots := map[string]float64{}
	for _, s := range a.list {
		switch {
		case s.Id == exceptID:
		case s.Active && s.Players < s.Capacity:
			open, lots[s.Addr] = append(open, s.Addr), rand.ExpFloat64()/float64(s.Capacity-s.Players)
		default:
			rest = append(rest, s.Addr)
		}
	}
	slices.SortFunc(open, func(a, b string) int { return cmp.Compare(lots[a], lots[b]) })
	return open, rest
}

func (a *atlas) measured(addr string) measure {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.measures[addr]
}

func (a *atlas) record(addr string, m measure) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if old, known := a.measures[addr]; known {
		m.delay = old.delay + time.Duration(smoothing*float64(m.delay-old.delay))
		m.bandwidth = old.bandwidth + smoothing*(m.bandwidth-old.bandwidth)
	} else if a.measures == nil || len(a.measures) >= 2*maxAddrs {
		a.measures = map[string]measure{}
	}
	a.measures[addr] = m
}
