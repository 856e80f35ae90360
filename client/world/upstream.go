package world

import (
	"context"
	"time"

	"github.com/lamina-mmo/lamina/packets/pb"
)

// An Upstream carries a view's inputs and requests to whoever runs its zone: a server, or the host of a map.
// A game needs none; [Enter] and package client/hosted bring their own.
type Upstream interface {
	// Send must not wait, keep the packet or call the view. A failure counts as a lost
	// packet. Send reports false once the upstream has ended for good.
	Send(in *pb.CLGS_INPUT_NOT, reliable bool) (open bool)
	// Restart asks for a new view.
	Restart()
	Gate(ctx context.Context, name string) error
	Set(ctx context.Context, req *pb.CLGS_VARIABLE_REQ) error
	Exit(ctx context.Context) error
}

// A Feed is how an upstream passes what it receives to its view. Start and Snapshot run the view's
// callbacks, so call them one at a time.
type Feed struct{ *View }

// Over returns a view that cannot be used until it is started. handles limits the handles in its snapshots, and 0 is no limit.
func Over(upstream Upstream, handles int, options Options) Feed {
	v := &View{upstream: upstream, options: options, handles: handles}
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
