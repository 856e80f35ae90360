package world

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// maxWaypoints is how many one input can carry.
	maxWaypoints = 16
	// ackDelay is how long an acknowledgement waits for a waypoint to travel with,
	// and a waypoint that is not confirmed waits to be sent again.
	ackDelay = 80 * time.Millisecond
)

// A walker is the predicted avatar, and what the server has yet to hear.
type walker struct {
	x, y        uint32   // in steps
	path        []uint32 // the waypoints that no snapshot has confirmed
	input       uint32   // the number of the last
	unsent      int      // how many of them have never been sent
	corrections uint32
	acked       uint32

	packet pb.CLGS_INPUT_NOT // reused
	sentAt time.Time
	timer  *time.Timer
	dueAt  time.Time // when the timer fires; zero if it is not set
}

// Position returns where the avatar is once the server has followed every waypoint.
func (v *View) Position() (x, y float64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.position()
}

func (v *View) position() (x, y float64) {
	return float64(v.x) * v.zone.Precision, float64(v.y) * v.zone.Precision
}

// Clear reports whether a straight walk stays within the zone and off every wall.
func (v *View) Clear(fromX, fromY, toX, toY float64) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.ground.Clear(fromX, fromY, toX, toY)
}

// Walk moves the avatar straight to a point, rounded to the zone's precision, and
// returns the waypoint's number. It does nothing if the way is not clear, or while
// the view starts afresh. The caller keeps to the zone's speed; if it does not, the
// server puts the avatar back.
func (v *View) Walk(x, y float64) (input uint32, ok bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	step := v.zone.Precision
	toX, toY := snapshot.Steps(x, step), snapshot.Steps(y, step)
	fromX, fromY := v.position()
	if !v.live || !v.ground.Clear(x, y, x, y) || !v.ground.Clear(fromX, fromY, float64(toX)*step, float64(toY)*step) {
		return 0, false
	}
	v.x, v.y = uint32(toX), uint32(toY)
	v.keepLatest(maxWaypoints - 1)
	v.path = append(v.path, v.x, v.y)
	v.input++
	v.unsent++
	// A caller that walks once a tick is not held up for being a little early.
	tick, since := time.Second/time.Duration(max(v.zone.TicksPerSecond, 1)), time.Since(v.sentAt)
	if since >= tick*3/4 || v.unsent == maxWaypoints {
		v.send(false)
	} else {
		v.sendWithin(tick - since)
	}
	return v.input, true
}

func (w *walker) keepLatest(waypoints uint32) {
	if keep := 2 * int(min(waypoints, maxWaypoints)); keep < len(w.path) {
		w.path = slices.Delete(w.path, 0, len(w.path)-keep)
	}
}

// reconcile drops the waypoints that a snapshot confirms, or all if it is a correction.
func (v *View) reconcile(s *pb.GSCL_SNAPSHOT_NOT) (corrected bool) {
	v.sendWithin(ackDelay)
	v.keepLatest(v.input - s.Input)
	avatar := v.byID[v.zone.Avatar]
	if s.Corrections == v.corrections || avatar == nil {
		return false
	}
	v.corrections, v.x, v.y = s.Corrections, uint32(avatar.X), uint32(avatar.Y)
	v.path, v.unsent = v.path[:0], 0
	return true
}

func (v *View) sendWithin(d time.Duration) {
	if due := time.Now().Add(d); v.dueAt.IsZero() || due.Before(v.dueAt) {
		v.dueAt = due
		v.timer.Reset(d)
	}
}

func (v *View) sendIfDue() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if time.Now().Before(v.dueAt) {
		return // it was set again while it fired
	}
	v.dueAt = time.Time{}
	if v.live && (len(v.path) > 0 || v.acked != v.replica.Seq()) {
		v.send(false)
	}
}

// flush sends the waypoints that wait, ahead of a request that depends on them.
func (v *View) flush() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.live && len(v.path) > 0 {
		v.send(true) // a datagram could be lost, or overtaken by the request
	}
}

func (v *View) send(reliable bool) {
	if v.unsent > 0 {
		v.sentAt = time.Now()
	}
	v.acked, v.unsent, v.dueAt = v.replica.Seq(), 0, time.Time{}
	p := &v.packet
	p.View, p.Ack, p.Corrections, p.Path, p.Input = v.zone.View, v.acked, v.corrections, v.path, v.input
	if v.upstream.Send(p, reliable) {
		v.sendWithin(ackDelay)
	}
}
