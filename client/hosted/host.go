package hosted

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/hostmap"
	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// HostOptions say how a client is willing to host.
type HostOptions struct {
	// Capacity is how many maps it runs at once: 1 by default, and 8 at most.
	Capacity int
	// Direct lets guests learn this client's address, and connect to it.
	Direct bool
	// Listen is the TCP address for that. It is "127.0.0.1:0" by default, which only
	// guests on this machine reach; ":0" is any port on every interface.
	Listen string
	// Port is the one that guests dial, if a router maps another to it.
	Port uint16
	// OnError is told why a map could not be run, and of a claim that was refused. It may
	// be nil, and is called from any goroutine.
	OnError func(error)
}

// A Host is a client that is willing to run maps, wherever its own avatar is.
type Host struct {
	client   *client.Client
	atlas    *mapactor.Atlas
	options  HostOptions
	offer    *pb.CLGS_VOLUNTEER_REQ
	listener *listener // nil unless Direct
	life     context.Context
	end      context.CancelFunc

	mu       sync.Mutex
	terms    map[string]*term // by room
	taking   int              // requests for maps that are under way
	stopping bool
	busy     sync.WaitGroup // counts those requests, and the maps that run
}

// Volunteer offers a client that has logged in as a host, until Stop or the client's end.
// A client has one Host at a time.
func Volunteer(ctx context.Context, c *client.Client, maps *hostmap.Atlas, options HostOptions) (*Host, error) {
	atlas := (*mapactor.Atlas)(maps)
	options.Capacity = cmp.Or(options.Capacity, 1)
	if options.Capacity < 0 {
		return nil, errors.New("a host's capacity is above zero")
	}
	h := &Host{client: c, atlas: atlas, options: options, terms: map[string]*term{}}
	h.offer = &pb.CLGS_VOLUNTEER_REQ{Atlas: atlas.Digest(), Capacity: uint32(min(options.Capacity, 1<<16))}
	if options.Direct {
		var err error
		if h.listener, err = listen(ctx, cmp.Or(options.Listen, "127.0.0.1:0")); err != nil {
			return nil, fmt.Errorf("listening for guests: %w", err)
		}
		h.offer.Port, h.offer.Certificate = cmp.Or(uint32(options.Port), uint32(h.listener.socket.Addr().(*net.TCPAddr).Port)), h.listener.fingerprint[:]
		go h.listener.serve(h.find)
	}
	h.life, h.end = context.WithCancel(c.Context())
	unhook := h.handlePushes()
	context.AfterFunc(h.life, func() {
		unhook()
		if h.listener != nil {
			_ = h.listener.socket.Close()
		}
	})
	if _, err := client.Call(ctx, c, h.offer); err != nil {
		h.end()
		return nil, err
	}
	return h, nil
}

func (h *Host) handlePushes() (unhook func()) {
	c := h.client
	client.On(c, h.offered)
	client.On(c, func(probe *pb.GSCL_VOLUNTEER_PROBE_NOT) {
		if h.life.Err() == nil {
			_ = c.SendUnreliable(&pb.CLGS_VOLUNTEER_PROBE_NOT{Nonce: probe.Nonce}) // the server counts it as lost
		}
	})
	client.On(c, func(roster *pb.GSCL_HOST_ROSTER_NOT) {
		h.post(roster.Room, roster.Term, func(t *term) { t.seat(roster) })
	})
	client.On(c, func(up *pb.CLCL_HOSTED_UP_NOT) { h.post(up.Room, up.Term, func(t *term) { t.hear(up, nil) }) })
	client.On(c, func(lease *pb.GSCL_HOST_LEASE_NOT) { h.post(lease.Room, lease.Term, func(t *term) { t.renew(lease) }) })
	return client.OnResume(c, func(bool) { h.offerAgain() })
}

// offerAgain follows a resume, which may have been on a server that does not know us.
func (h *Host) offerAgain() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stopping || h.life.Err() != nil {
		return
	}
	client.Go(h.client, h.offer, func(_ *pb.GSCL_VOLUNTEER_ACK, err error) {
		h.report(err)
		if err != nil && packets.CodeOf(err) != packets.VersionMismatch {
			time.AfterFunc(leaseTime, h.offerAgain)
		}
	})
}

func (h *Host) report(err error) {
	if err != nil && h.options.OnError != nil && h.life.Err() == nil {
		h.options.OnError(err)
	}
}

func (h *Host) find(room string) *term {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.terms[room]
}

func (h *Host) post(room string, number uint32, step func(*term)) {
	if t := h.find(room); t != nil && t.number == number {
		trySend(t.steps, func() { step(t) })
	}
}

func (h *Host) offered(offer *pb.GSCL_HOST_OFFER_NOT) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stopping || h.life.Err() != nil || len(h.terms)+h.taking >= h.options.Capacity || h.terms[offer.Room] != nil {
		return
	}
	h.taking++
	h.busy.Add(1)
	client.Go(h.client, &pb.CLGS_HOST_TAKE_REQ{Room: offer.Room}, func(ack *pb.GSCL_HOST_TAKE_ACK, err error) {
		defer h.busy.Done()
		h.mu.Lock()
		defer h.mu.Unlock()
		h.taking--
		if err != nil {
			return // the offer has run out, or the room has closed
		}
		t := newTerm(h, ack)
		h.terms[t.room] = t
		if h.stopping {
			close(t.handOn)
		}
		h.busy.Go(func() {
			h.report(t.run(ack))
			h.mu.Lock()
			defer h.mu.Unlock()
			if h.terms[t.room] == t {
				delete(h.terms, t.room)
			}
		})
	})
}

// Rooms returns the ids of the rooms whose maps it runs now.
func (h *Host) Rooms() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(maps.Keys(h.terms))
}

// Stop hands each map on as it is now, and takes no more. Call it before closing the
// client, or the maps go back to their last checkpoints. Do not call it from a callback.
func (h *Host) Stop(ctx context.Context) error {
	defer h.end()
	h.mu.Lock()
	if !h.stopping {
		for _, t := range h.terms {
			close(t.handOn)
		}
	}
	h.stopping = true
	h.mu.Unlock()
	idle := make(chan struct{})
	go func() {
		h.busy.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-ctx.Done():
	}
	// Its answer also shows that the server has had the last checkpoints.
	_, err := client.Call(ctx, h.client, &pb.CLGS_VOLUNTEER_REQ{})
	return err
}
