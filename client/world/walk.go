package world

import (
	"slices"
	"time"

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
	at          place
	seen        place    // where the server last showed the avatar
	path        []uint32 // the waypoints that no snapshot has confirmed
	input       uint32   // the number of the last
	unsent      int      // how many of them have never been sent
	corrections uint32
	acked       uint32
	facing      uint32 // as an input carries it
	facingDue   int    // how many more inputs are to carry it

	packet pb.CLGS_INPUT_NOT // reused
	sentAt time.Time
	timer  *time.Timer
	dueAt  time.Time // when the timer fires; zero if it is not set
}

// Position returns where the avatar is once the server has followed every waypoint.
func (v *View) Position() (x, y float64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	at := v.ground.point(v.at)
	return at.X, at.Y
}

// Z returns the avatar's height at [View.Position], which is 0 in a flat zone.
func (v *View) Z() float64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.ground.point(v.at).Z
}

// Walk moves the avatar straight to a point, rounded to the zone's precision, and
// returns the waypoint's number. It does nothing if the way is not clear, or while
// the view starts afresh or its mesh loads. The caller keeps to [View.Speed]; if it
// does not, the server puts the avatar back.
func (v *View) Walk(x, y float64) (input uint32, ok bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	to, ok := v.ground.walk(v.at, x, y)
	if !v.live || !ok {
		return 0, false
	}
	v.at = to
	v.keepLatest(maxWaypoints - 1)
	v.path = append(v.path, to.x, to.y)
	v.input++
	v.unsent++
	// A caller that walks once a tick is not held up for being a little early.
	tick, since := v.tick(), time.Since(v.sentAt)
	if since >= tick*3/4 || v.unsent == maxWaypoints {
		v.send(false)
	} else {
		v.sendWithin(tick - since)
	}
	return v.input, true
}

func (v *View) tick() time.Duration {
	return time.Second / time.Duration(max(v.zone.TicksPerSecond, 1))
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
	if avatar == nil {
		return false
	}
	v.seen = placeOf(avatar)
	if s.Corrections == v.corrections {
		return false
	}
	v.corrections, v.at = s.Corrections, v.seen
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
	if v.live && (len(v.path) > 0 || v.facingDue > 0 || v.acked != v.replica.Seq()) {
		v.send(false)
	}
}

// flush sends the waypoints that wait, ahead of a request that depends on them.
func (v *View) flush() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.live && (len(v.path) > 0 || v.facingDue > 0) {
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
	p.Facing = 0
	if v.facingDue > 0 {
		p.Facing, v.facingDue = v.facing, v.facingDue-1
	}
	if v.upstream.Send(p, reliable) {
		v.sendWithin(ackDelay)
	}
}
