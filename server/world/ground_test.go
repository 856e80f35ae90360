package world_test

import (
	"math"
	"testing"
	"time"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A walker sends waypoints as a client does.
type walker struct {
	*player
	zone  *pb.GSCL_ZONE_NOT
	input uint32
}

func walkIn(p *player, zone string) *walker {
	p.goTo(zone)
	return &walker{player: p, zone: ct.PushWhere(p.Player, func(z *pb.GSCL_ZONE_NOT) bool { return z.Zone == zone })}
}

// walk takes a second for each of the points x, y, x, y and so on, and returns where the server has the avatar.
func (w *walker) walk(points ...float64) string {
	for ; len(points) > 0; points = points[2:] {
		w.server.Advance(time.Second)
		steps := func(n float64) uint32 { return uint32(n / w.zone.Precision) }
		w.input++
		path := []uint32{steps(points[0] - w.zone.Ground.GetOriginX()), steps(points[1] - w.zone.Ground.GetOriginY())}
		w.Send(&pb.CLGS_INPUT_NOT{View: w.zone.View, Input: w.input, Path: path})
	}
	return w.do("position")
}

func TestAnAvatarWalksUpARampAndOverABridge(t *testing.T) {
	s := start(t)
	ann := enter(s, "Ann")
	want(t, "a client that knows no meshes", ann.goTo("loft"), "CLIENT_TOO_OLD")
	ct.Call(ann.Player, &pb.CLGS_WORLD_ENTER_REQ{Meshes: true})
	w := walkIn(ann, "loft")
	mesh := ct.Call(ann.Player, &pb.CLGS_GROUND_REQ{Digest: w.zone.Ground.Digest})
	want(t, "the mesh's size", len(mesh.Part), int(w.zone.Ground.Bytes))

	want(t, "under the bridge", w.walk(1, -4), "{1 -4 0}")
	want(t, "on the ramp", w.walk(3, 0, 5, 4, 8, 8, 13, 8, 18, 7, 18, 2), "{18 2 2}")
	want(t, "on the bridge", w.walk(18, -3, 13, -4, 8, -4, 3, -4), "{3 -4 4}")
	want(t, "over its edge", w.walk(3, 0), "{3 -4 4}")

	ct.Call(ann.Player, &pb.CLGS_LOGOUT_REQ{})
	ann = login(s, "Ann")
	ct.Call(ann.Player, &pb.CLGS_WORLD_ENTER_REQ{Meshes: true})
	want(t, "at the next login", ann.do("position"), "{3 -4 4}")
	ann.do("heel 3 -4")
	s.Advance(2 * time.Second)
	want(t, "a wolf beneath, and whether Ann can reach and see it", ann.do("wolf"), "{3 -4 0} false false")
	ann.do("guard 1 -4")
	s.Advance(15 * time.Second)
	want(t, "the wolf, once it has found the ramp", ann.do("wolf"), "{1 -4 4} true true")

	ct.Call(ann.Player, &pb.CLGS_LOGOUT_REQ{})
	want(t, "at a login with an old client", enter(s, "Ann").place(), "town 10 10")
}

func TestAMonsterFindsItsWayRoundAWall(t *testing.T) {
	s := start(t)
	ann := enter(s, "Ann")
	ann.goTo("farm")
	ann.do("heel 8 0")
	s.Advance(time.Second)
	if wolf := ann.all("wolf")[0]; wolf.X > 4 || wolf.Y < 4 || math.Abs(wolf.Number("facing")-math.Atan2(8, 4)) > 0.05 {
		t.Errorf("after a second, the wolf is at %v, %v and faces %v", wolf.X, wolf.Y, wolf.Number("facing"))
	}
	s.Advance(3 * time.Second)
	want(t, "the wolf, and whether Ann can reach and see it", ann.do("wolf"), "{8 0 0} false false")
}

func TestAnAvatarHasItsOwnSpeed(t *testing.T) {
	w := walkIn(enter(start(t), "Ann"), "farm")
	w.do("speed 20")
	want(t, "a fast walk", w.walk(1, 9, 20, 9), "{20 9 0}")
	w.do("speed 0")
	want(t, "a walk with no speed", w.walk(21, 9), "{20 9 0}")
}
