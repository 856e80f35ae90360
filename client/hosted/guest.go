// Package hosted is a Go client's side of hosted maps: playing on one as a [Guest], and
// running them as a [Host]. A client may be both, on the same map or on different ones.
//
// Both may be used from any goroutine. A guest has one goroutine that runs its callbacks,
// a host one for each map, and each direct connection has two.
package hosted

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/room"
	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// Options are a guest's choices and callbacks. The callbacks run one at a time, on the
// guest's goroutine, and must not wait in Gate. Any may be nil.
type Options struct {
	world.Options
	// Direct lets a host learn this client's address, so that the server need not relay.
	Direct bool
	// OnProgress is told how far a gate has come, from 0 to 1, for a loading bar.
	OnProgress func(done float64)
}

// A Status says how a guest's present view reaches it.
type Status struct {
	Live   bool // false while the view starts afresh
	Term   uint32
	Host   int64 // a player, or 0 for the server
	Direct bool
}

// A Guest is a player on hosted maps. Its view works as in a server's zone, but for Set,
// and follows it through gates and changes of host. Exit leaves the room.
type Guest struct {
	*world.View

	feed    world.Feed
	client  *client.Client
	options Options
	life    context.Context
	end     context.CancelCauseFunc

	// These carry work to the guest's goroutine.
	parcels chan *pb.CLCL_HOSTED_DOWN_NOT_Parcel
	wake    chan struct{} // the view may have to start afresh
	packed  chan struct{}
	gates   chan passage

	mu     sync.Mutex
	room   *room.Room
	status Status
	direct *directConn              // nil while the server relays
	told   *pb.GSCL_HOSTED_TERM_NOT // the latest
	stale  bool                     // the view must start afresh
}

const (
	// maxParcels wait for a guest's goroutine. Any more are lost, which snapshots make up for.
	maxParcels = 64
	// maxHandles bounds what a host can make a guest hold. An honest one has 1,032 entities.
	maxHandles = 2048
)

// Enter puts the player's avatar on the map of a room that it is in, and returns once the
// view has started. A client has one guest at a time, beside any view of the world.
func Enter(ctx context.Context, r *room.Room, options Options) (*Guest, error) {
	g := &Guest{
		client: r.Lobby().Client(), options: options, parcels: make(chan *pb.CLCL_HOSTED_DOWN_NOT_Parcel, maxParcels),
		wake: make(chan struct{}, 1), packed: make(chan struct{}, 1), gates: make(chan passage),
	}
	g.life, g.end = context.WithCancelCause(g.client.Context())
	g.feed = world.Over(upstream{g}, maxHandles, options.Options)
	g.View = g.feed.View
	g.moveTo(r)
	client.On(g.client, g.receive)
	client.On(g.client, g.newTerm)
	client.On(g.client, func(*pb.GSCL_HOSTED_PACKED_NOT) { trySend(g.packed, struct{}{}) })
	started := make(chan error, 1)
	go g.run(started)
	err := g.await(ctx, started)
	if err != nil {
		g.end(err)
		return nil, err
	}
	return g, nil
}

func (g *Guest) await(ctx context.Context, outcome <-chan error) error {
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-g.life.Done():
		return g.Err()
	}
}

// trySend sends v unless the channel is full. It never waits.
func trySend[T any](c chan<- T, v T) {
	select {
	case c <- v:
	default:
	}
}

// Room returns the room that the guest is in. A gate changes it.
func (g *Guest) Room() *room.Room {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.room
}

// Status returns how the present view reaches the guest.
func (g *Guest) Status() Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.status
}

// Done returns a channel that is closed when the guest has ended, as it does with its room.
func (g *Guest) Done() <-chan struct{} { return g.life.Done() }

// Err returns why the guest has ended, or nil.
func (g *Guest) Err() error { return context.Cause(g.life) }

// Command sends the map's logic up to 512 bytes. They may be lost, as may any of the map's play.
func (g *Guest) Command(command []byte) error {
	if len(command) == 0 || len(command) > mapactor.MaxCommand {
		return fmt.Errorf("a command has from 1 to %d bytes, not %d", mapactor.MaxCommand, len(command))
	}
	g.send(&pb.CLCL_HOSTED_UP_NOT{Command: command}, true)
	return g.Err()
}

func (g *Guest) moveTo(r *room.Room) {
	r.OnRejoin(g.restart)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.room = r
}

func (g *Guest) restart() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stale = true
	trySend(g.wake, struct{}{})
}

func (g *Guest) newTerm(told *pb.GSCL_HOSTED_TERM_NOT) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if told.Room != g.told.GetRoom() || told.Term > g.told.Term {
		g.told = told
		trySend(g.wake, struct{}{})
	}
}

// outdated reports whether the view must start afresh.
func (g *Guest) outdated() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stale || g.told.GetRoom() == g.room.ID() && g.told.Term > g.status.Term
}

func (g *Guest) receive(down *pb.CLCL_HOSTED_DOWN_NOT) {
	for _, parcel := range down.Parcels {
		trySend(g.parcels, parcel)
	}
}

func (g *Guest) send(up *pb.CLCL_HOSTED_UP_NOT, reliable bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	up.Term = g.status.Term
	switch {
	case g.life.Err() != nil:
	case g.direct != nil:
		g.direct.send(up)
	case reliable:
		_ = g.client.Send(up) // a failure counts as a lost packet
	default:
		_ = g.client.SendUnreliable(up)
	}
}

// upstream passes a view's inputs and requests to its guest.
type upstream struct{ g *Guest }

func (u upstream) Send(in *pb.CLGS_INPUT_NOT, reliable bool) bool {
	u.g.send(&pb.CLCL_HOSTED_UP_NOT{Input: in}, reliable)
	return u.g.Err() == nil
}

func (u upstream) Restart() { u.g.restart() }

func (u upstream) Gate(ctx context.Context, name string) error {
	p := passage{name, make(chan error, 1)}
	select {
	case u.g.gates <- p:
		return u.g.await(ctx, p.outcome)
	case <-ctx.Done():
		return ctx.Err()
	case <-u.g.Done():
		return u.g.Err()
	}
}

func (upstream) Set(context.Context, *pb.CLGS_VARIABLE_REQ) error {
	return packets.Errorf("FORBIDDEN", "only a hosted map's logic writes its variables: send it a command")
}

func (u upstream) Exit(ctx context.Context) error {
	u.g.end(room.ErrLeft)
	if r := u.g.Room().Lobby().Current(); r != nil && r == u.g.Room() {
		return r.Leave(ctx)
	}
	return nil
}

var errNoStart = errors.New("the host has not started the view")
