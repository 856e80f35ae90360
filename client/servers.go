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
	c.directory.setList(ack.Servers)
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
			if conn, err := c.probe(ctx, s.Addr); err == nil {
				conn.close(ErrClosed)
				m := c.directory.measured(s.Addr)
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

// A measure is what probes have found of the route to a server. The zero value is unknown.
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

// A directory is what a client knows of the cluster's servers.
type directory struct {
	mu       sync.Mutex
	list     []*pb.Server
	measures map[string]measure // by address
}

func (d *directory) setList(list []*pb.Server) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.list = list[:min(len(list), maxAddrs)]
}

// listed returns the addresses of the servers but one: those that had room, and
// the rest. The order is by chance, weighted by room, as only the first are probed.
func (d *directory) listed(exceptID string) (open, rest []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	draws := map[string]float64{}
	for _, s := range d.list {
		switch {
		case s.Id == exceptID:
		case s.Active && s.Players < s.Capacity:
			open, draws[s.Addr] = append(open, s.Addr), rand.ExpFloat64()/float64(s.Capacity-s.Players)
		default:
			rest = append(rest, s.Addr)
		}
	}
	slices.SortFunc(open, func(a, b string) int { return cmp.Compare(draws[a], draws[b]) })
	return open, rest
}

func (d *directory) measured(addr string) measure {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.measures[addr]
}

func (d *directory) record(addr string, m measure) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if old, known := d.measures[addr]; known {
		m.delay = old.delay + time.Duration(smoothing*float64(m.delay-old.delay))
		m.bandwidth = old.bandwidth + smoothing*(m.bandwidth-old.bandwidth)
	} else if d.measures == nil || len(d.measures) >= 2*maxAddrs {
		d.measures = map[string]measure{}
	}
	d.measures[addr] = m
}
