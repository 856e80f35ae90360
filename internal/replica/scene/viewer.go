package scene

import (
	"math"
	"time"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// speedMargin allows for a client's clock, and for rounding to steps.
	speedMargin = 1.1
	// maxSavedUp is how much walking a client may catch up on, after its connection has stalled.
	maxSavedUp   = time.Second
	maxWaypoints = 16
)

// A Viewer is what a server or a host keeps for one client: its view of the scene, and the checks on its moves.
type Viewer struct {
	View   uint32 // its number; 0 until the client asks for one
	Stride Stride

	scene       *Scene
	view        snapshot.View
	input       uint32 // the last waypoint dealt with
	corrections uint32
}

// A Stride is the distance that an avatar may still walk, and when that was worked out.
type Stride struct {
	reach   float64
	reachAt time.Time
}

// Start begins a new view, in which the client is sent everything around its avatar again.
func (v *Viewer) Start(view uint32, avatar *Entity) {
	*v = Viewer{View: view, Stride: v.Stride, scene: avatar.scene, view: snapshot.View{Eye: avatar.wire, Limit: avatar.scene.ViewLimit}}
	avatar.viewer = v
}

// Snapshot fills in s, reusing its records, and reports whether there is one to send.
func (v *Viewer) Snapshot(s *pb.GSCL_SNAPSHOT_NOT, budget int) bool {
	if v.View == 0 {
		return false
	}
	s.Records, s.Seq = v.view.Encode(v.scene.source, s.Records[:0], budget)
	s.View, s.Tick, s.Input, s.Corrections = v.View, v.scene.source.Tick(), v.input, v.corrections
	return s.Seq != 0
}

// Prefetch starts to load the next two viewers' data into the processor's cache. Call it just before making the present viewer's snapshot.
func Prefetch(next, afterNext *Viewer) { snapshot.Prefetch(&next.view, &afterNext.view) }

// SetFriends names the players whose entities are the last to leave the view in a crowd. It keeps the slice.
func (v *Viewer) SetFriends(players []int64) { v.view.Friends = players }

// correct makes the client start again from where the avatar is.
func (v *Viewer) correct() {
	v.corrections++
	v.view.Insist()
}

// Input takes a client's acknowledgement and waypoints.
func (v *Viewer) Input(now time.Time, in *pb.CLGS_INPUT_NOT) (moved, refused bool) {
	if v.View == 0 || in.View != v.View || !v.view.Eye.Listed() {
		return false, false
	}
	v.view.Ack(in.Ack)
	if in.Facing != 0 {
		v.view.Eye.Host.(*Entity).Face(float64(in.Facing-1) * 2 * math.Pi / facingSteps)
	}
	if in.Input <= v.input {
		return false, false
	}
	fresh := int(min(in.Input-v.input, uint32(len(in.Path)/2), maxWaypoints))
	v.input = in.Input
	v.view.Insist()
	// Until it has seen the last correction, the client walks from the wrong place.
	if in.Corrections != v.corrections {
		return false, false
	}
	return v.walk(now, in.Path[len(in.Path)/2*2-2*fresh:])
}

// walk follows waypoints up to the first that is too far, out of bounds or behind a wall.
func (v *Viewer) walk(now time.Time, path []uint32) (moved, refused bool) {
	m, avatar, s, speed := v.scene, v.view.Eye, &v.Stride, v.view.Eye.Host.(*Entity).Speed()*speedMargin
	s.reach, s.reachAt = min(s.reach+speed*now.Sub(s.reachAt).Seconds(), speed*maxSavedUp.Seconds()), now
	for ; len(path) >= 2; path = path[2:] {
		x, y := int32(min(path[0], 2*maxSteps)), int32(min(path[1], 2*maxSteps))
		from, to := m.Point(avatar.X, avatar.Y, avatar.Z), m.Point(x, y, 0)
		// A slope is no slower than level ground.
		length, open := math.Hypot(to.X-from.X, to.Y-from.Y), false
		if length <= s.reach {
			to.Z, open = m.walk(from, to.X, to.Y)
		}
		if !open {
			v.correct()
			return moved, true
		}
		s.reach -= length
		_, _, z := m.At(to)
		m.source.Move(avatar, x, y, z)
		moved = true
	}
	return moved, false
}
