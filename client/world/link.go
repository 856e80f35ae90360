package world

import (
	"context"
	"time"

	"github.com/lamina-mmo/lamina/packets/pb"
)

// A Link is a view's way to whoever runs its zone: a server, or the host of a map.
// A game needs none; [Enter] and package client/hosted bring their own.
type Link interface {
	// Send may neither wait, nor keep in, nor use the view. A failure is a loss like any
	// other; it reports false once the link has ended.
	Send(in *pb.CLGS_INPUT_NOT, reliable bool) (open bool)
	// Restart asks for a new view.
	Restart()
	Gate(ctx context.Context, name string) error
	Set(ctx context.Context, req *pb.CLGS_VARIABLE_REQ) error
	Exit(ctx context.Context) error
}

// A Feed is the side of a view that its link works. Start and Snapshot run the view's
// callbacks, so call them one at a time.
type Feed struct{ *View }

// Over returns a view that is of no use until it is started. Its snapshots may use so many handles, or with 0 any.
func Over(link Link, handles int, options Options) Feed {
	v := &View{link: link, options: options, handles: handles}
	v.timer = time.AfterFunc(time.Hour, v.sendIfDue)
	v.timer.Stop()
	return Feed{v}
}

// Start begins the view afresh.
func (f Feed) Start(zone *pb.GSCL_ZONE_NOT) { f.started(zone) }

// Snapshot applies one.
func (f Feed) Snapshot(s *pb.GSCL_SNAPSHOT_NOT) { f.received(s) }

// Pause stops the view until the next Start.
func (f Feed) Pause() { f.pause() }

// Settled reports whether snapshots have confirmed every waypoint.
func (f Feed) Settled() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.path) == 0
}
