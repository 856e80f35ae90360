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

// Settled reports whether snapshots have confirmed every waypoint.
func (v Feed) Settled() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return len(v.path) == 0
}
