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

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// Options hold a view's callbacks. Any may be nil.
type Options struct {
	// OnZone is called when the view starts afresh, with no entities and with
	// waypoints counted from 1: at entry, and after a gate or a resume. The zone's
	// mesh may not have loaded yet.
	OnZone func(*pb.GSCL_ZONE_NOT)
	// OnChange is called for each entity that a snapshot has told of.
	OnChange func(id uint64, change Change)
	// OnSnapshot is called for each snapshot, after its changes.
	OnSnapshot func(Snapshot)
	// OnError is told of a malformed snapshot, and of a failure to enter again or to load a mesh.
	// The view then tries to start afresh.
	OnError func(error)
}

// A View is what one player has of the world.
type View struct {
	upstream Upstream
	options  Options

	mu      sync.Mutex
	zone    *pb.GSCL_ZONE_NOT
	ground  ground
	live    bool // the server has this view too, as far as we know
	closed  bool
	handles int // the most that its snapshots may use; 0 for a server's
	sight
	walker
}

func (v *View) report(err error) {
	if v.options.OnError != nil {
		v.options.OnError(err)
	}
}

// Start begins the view afresh.
func (v Feed) Start(zone *pb.GSCL_ZONE_NOT) {
	v.mu.Lock()
	v.zone, v.live = zone, !v.closed
	v.ground = groundOf(zone)
	v.replica = snapshot.Replica{Format: formatOf(zone, v.ground.highest), Changed: v.copied, Handles: v.handles}
	v.byID = map[uint64]*snapshot.Copy{}
	start := place{zone.X, zone.Y, zone.Z}
	v.walker = walker{timer: v.timer, at: start, seen: start}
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
// of the new zone, and has its mesh. With ZONE_FULL, the avatar stays.
func (v *View) Gate(ctx context.Context, name string) error {
	v.flush()
	return v.upstream.Gate(ctx, name)
}

// Set writes a variable of an entity that the player owns. Of number and text, the
// one that the variable does not hold must be zero. A snapshot shows the change.
func (v *View) Set(ctx context.Context, entity uint64, variable string, number float64, text string) error {
	return v.upstream.Set(ctx, &pb.CLGS_VARIABLE_REQ{Entity: entity, Variable: variable, Number: number, Text: text})
}

// Exit takes the avatar out of the world, and ends the view. A view also ends with its client.
func (v *View) Exit(ctx context.Context) error {
	v.flush()
	v.close()
	return v.upstream.Exit(ctx)
}

// Pause stops the view until the next Start.
func (v Feed) Pause() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.live = false
}

func (v *View) close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.live, v.closed = false, true
	v.timer.Stop()
}
