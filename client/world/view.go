// Package world is a Go client's view of the world: a replica of the entities in
// sight, and its own avatar, which it predicts.
//
// A View may be used from any goroutine, and owns none. Its callbacks are among
// its client's, so they run one at a time. They may use the view, but must not
// wait in [Enter] or [View.Gate], which wait for callbacks themselves.
package world

import (
	"context"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/internal/snapshot"
	"github.com/lamina-mmo/lamina/internal/terrain"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// retryPause follows a failed attempt to enter again.
const retryPause = time.Second

// Options hold a view's callbacks. Any may be nil.
type Options struct {
	// OnZone is called when the view starts afresh, with no entities and with
	// waypoints counted from 1: at entry, and after a gate or a resume.
	OnZone func(*pb.GSCL_ZONE_NOT)
	// OnChange is called for each entity that a snapshot has told of.
	OnChange func(id uint64, change Change)
	// OnSnapshot is called for each snapshot, after its changes.
	OnSnapshot func(Snapshot)
	// OnError is told of a malformed snapshot, and of a failure to enter again.
	// The view then tries to start afresh.
	OnError func(error)
}

// A View is what one player has of the world.
type View struct {
	client  *client.Client
	options Options
	unhook  func() // from the client's resumes

	mu     sync.Mutex
	zone   *pb.GSCL_ZONE_NOT
	ground terrain.Ground
	live   bool // the server has this view too, as far as we know
	closed bool
	sight
	walker
}

// Enter puts the avatar of a client that has logged in where it last was, and
// does so again after each resume. A client has one view at a time.
func Enter(ctx context.Context, c *client.Client, options Options) (*View, error) {
	v := &View{client: c, options: options}
	v.timer = time.AfterFunc(time.Hour, v.sendIfDue)
	v.timer.Stop()
	client.On(c, v.started)
	client.On(c, v.received)
	v.unhook = client.OnResume(c, func(bool) { v.enterAgain() })
	if err := await(ctx, c, &pb.CLGS_WORLD_ENTER_REQ{}); err != nil {
		v.close()
		return nil, err
	}
	return v, nil
}

// await is client.Call, but returns only once the pushes before the answer have been handled.
func await[A packets.Packet](ctx context.Context, c *client.Client, req packets.Request[A]) error {
	done := make(chan error, 1)
	client.Go(c, req, func(_ A, err error) { done <- err })
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (v *View) enterAgain() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.live = false; v.closed {
		return
	}
	client.Go(v.client, &pb.CLGS_WORLD_ENTER_REQ{}, func(_ *pb.GSCL_WORLD_ENTER_ACK, err error) {
		if err != nil && v.client.Err() == nil {
			v.report(err)
			time.AfterFunc(retryPause, v.enterAgain)
		}
	})
}

func (v *View) report(err error) {
	if v.options.OnError != nil {
		v.options.OnError(err)
	}
}

func (v *View) started(zone *pb.GSCL_ZONE_NOT) {
	v.mu.Lock()
	v.zone, v.live = zone, !v.closed
	v.ground = terrain.Ground{Width: zone.Width, Height: zone.Height}
	for _, wall := range zone.Walls {
		v.ground.Walls = append(v.ground.Walls, terrain.Rect{X: wall.X, Y: wall.Y, Width: wall.Width, Height: wall.Height})
	}
	v.replica = snapshot.Replica{Format: formatOf(zone), Changed: v.copied}
	v.byID = map[uint64]*snapshot.Copy{}
	v.walker = walker{timer: v.timer, x: zone.X, y: zone.Y}
	v.mu.Unlock()
	if v.options.OnZone != nil {
		v.options.OnZone(zone)
	}
}

// Zone returns the zone's map and classes, and the avatar's id. Do not change it.
func (v *View) Zone() *pb.GSCL_ZONE_NOT {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.zone
}

// Gate goes through a gate that the avatar stands in. If it succeeds, the view is
// of the new zone. With ZONE_FULL, the avatar stays.
func (v *View) Gate(ctx context.Context, name string) error {
	v.flush()
	return await(ctx, v.client, &pb.CLGS_GATE_REQ{Gate: name})
}

// Set writes a variable of an entity that the player owns. Of number and text, the
// one that the variable does not hold must be zero. A snapshot shows the change.
func (v *View) Set(ctx context.Context, entity uint64, variable string, number float64, text string) error {
	_, err := client.Call(ctx, v.client, &pb.CLGS_VARIABLE_REQ{Entity: entity, Variable: variable, Number: number, Text: text})
	return err
}

// Exit takes the avatar out of the world, and ends the view. A view also ends with its client.
func (v *View) Exit(ctx context.Context) error {
	v.flush()
	v.close()
	_, err := client.Call(ctx, v.client, &pb.CLGS_WORLD_EXIT_REQ{})
	return err
}

func (v *View) close() {
	client.On[pb.GSCL_ZONE_NOT](v.client, nil)
	client.On[pb.GSCL_SNAPSHOT_NOT](v.client, nil)
	v.unhook()
	v.mu.Lock()
	defer v.mu.Unlock()
	v.live, v.closed = false, true
	v.timer.Stop()
}
