package world_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/internal/replica/navmesh"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A valley is a server's script for a zone whose mesh has a bridge, at the height 4, over a floor.
type valley struct {
	data     []byte
	digest   uint64
	parts    atomic.Int32 // how many have been asked for
	gate     chan struct{}
	lastSeen chan *pb.LastSeen
}

func newValley(t *testing.T) *valley {
	mesh, err := navmesh.Load(os.DirFS("../../internal/replica/navmesh/testdata"), "bridge.obj")
	if err != nil {
		t.Fatal(err)
	}
	world.ForgetMeshes()
	return &valley{data: mesh.Bytes(), digest: mesh.Digest(), lastSeen: make(chan *pb.LastSeen, 10)}
}

// zone has steps of an eighth, so x and y take 9 bits each, and z takes 6. The avatar stands at (0, 0, 0.125).
func (v *valley) zone() *pb.GSCL_ZONE_NOT {
	return &pb.GSCL_ZONE_NOT{
		View: 1, Zone: "valley", Width: 60, Height: 40, Precision: 0.125, Speed: 5, TicksPerSecond: 20, Avatar: avatar, X: 240, Y: 160, Z: 9,
		Ground: &pb.Ground{OriginX: -30, OriginY: -20, OriginZ: -1, Rise: 6, Digest: v.digest, Bytes: uint32(len(v.data))},
		Classes: []*pb.EntityClass{{Name: "avatar", Variables: []*pb.Variable{
			{Name: "heading", Precision: math.Pi / 8, Facing: true}, {Name: "pace", Precision: 0.5, Speed: true},
		}}},
	}
}

// onBridge creates the avatar at (1, 0, 4.125), facing along y and with a speed of 7.
func onBridge() []byte {
	position := (41<<9|160)<<9 | 248
	return []byte{2, avatar, 0, 0, 0, 7, byte(position), byte(position >> 8), byte(position >> 16), 2 * 4, 2 * 14}
}

func (v *valley) answer(s *stage, h packets.Header, body []byte) bool {
	enter, ground := new(pb.CLGS_WORLD_ENTER_REQ), new(pb.CLGS_GROUND_REQ)
	switch h.ID {
	case enter.PacketInfo().ID:
		if err := enter.UnmarshalVT(body); err != nil || !enter.Meshes {
			s.t.Errorf("the client does not say that it knows meshes: %v", err)
		}
		v.lastSeen <- enter.LastSeen
		s.send(v.zone(), 0)
		s.send(&pb.GSCL_WORLD_ENTER_ACK{}, h.Seq)
	case ground.PacketInfo().ID:
		_ = ground.UnmarshalVT(body)
		v.parts.Add(1)
		if v.gate != nil {
			<-v.gate
		}
		s.send(&pb.GSCL_GROUND_ACK{Part: v.data[ground.Offset:min(int(ground.Offset)+2000, len(v.data))]}, h.Seq)
	default:
		return false
	}
	return true
}

func (v *valley) enter(t *testing.T) *stage {
	s, err := enterStage(t, v.answer)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// travel walks a path in short strides.
func (s *stage) travel(to world.Point) {
	s.t.Helper()
	path, found := s.Path(to.X, to.Y, to.Z)
	if !found {
		s.t.Fatalf("there is no path to %v", to)
	}
	fromX, fromY := s.Position()
	for _, corner := range path {
		for i, count := 1.0, math.Ceil(math.Hypot(corner.X-fromX, corner.Y-fromY)); i <= count; i++ {
			if _, ok := s.Walk(fromX+(corner.X-fromX)*i/count, fromY+(corner.Y-fromY)*i/count); !ok {
				s.t.Fatalf("the way to %v is blocked", corner)
			}
		}
		fromX, fromY = corner.X, corner.Y
	}
}

func TestMeshIsFetchedOnceForAllClients(t *testing.T) {
	v := newValley(t)
	for range 2 {
		s := v.enter(t)
		s.want("walk", fmt.Sprint(s.Walk(-1, -1)), "1 true")
		s.expect(0, 0, 1, 232, 152)
		s.want("parts", v.parts.Load(), fmt.Sprint((len(v.data)+1999)/2000))
	}
}

func TestWalkingWaitsForTheMesh(t *testing.T) {
	v := newValley(t)
	v.gate = make(chan struct{})
	s, err := enterStage(t, func(s *stage, h packets.Header, body []byte) bool {
		if h.ID != new(pb.CLGS_GATE_REQ).PacketInfo().ID {
			return h.ID == new(pb.CLGS_GROUND_REQ).PacketInfo().ID && v.answer(s, h, body)
		}
		s.send(v.zone(), 0)
		s.send(&pb.GSCL_GATE_ACK{}, h.Seq)
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	passed := make(chan error, 1)
	go func() { passed <- s.Gate(context.Background(), "valley") }()
	next(s, s.zones)
	v.gate <- struct{}{}
	s.want("walk, path and gate", fmt.Sprint(s.Walk(1, 0))+fmt.Sprint(s.Path(1, 0, 0))+fmt.Sprint(len(passed)), "0 false[] false0")
	close(v.gate)
	s.want("gate", next(s, passed), "<nil>")
	s.want("walk", fmt.Sprint(s.Walk(1, 0)), "1 true")
}

func TestWrongMeshFailsTheEntry(t *testing.T) {
	v := newValley(t)
	v.digest++
	if _, err := enterStage(t, v.answer); err == nil || !strings.Contains(err.Error(), `zone "valley": it does not match its digest`) {
		t.Errorf("got %v", err)
	}
}

func TestHeightIsPredictedAndCorrected(t *testing.T) {
	v := newValley(t)
	s := v.enter(t)
	s.want("speed before a snapshot", s.Speed(), "5")
	s.want("out from under the bridge", s.Clear(0, 0, 0, -6), "true")
	s.travel(world.Point{Y: 1, Z: 4})
	s.want("on the bridge", fmt.Sprintln(s.Position())+fmt.Sprint(s.Z(), s.Clear(0, 0, 0, -6)), "0 1\n4.125 false")
	s.want("off the bridge", fmt.Sprint(s.Walk(0, -6)), "0 false")
	s.travel(world.Point{X: -25, Y: -15})
	s.want("height", s.Z(), "0.125")

	s.show(&pb.GSCL_SNAPSHOT_NOT{Corrections: 1}, onBridge())
	e, _ := s.Entity(avatar)
	s.want("entity, prediction and speed", fmt.Sprint(e.X, e.Y, e.Z, e.Facing/math.Pi, s.Z(), s.Speed()), "1 0 4.125 0.5 4.125 7")

	s.Walk(2, 0)
	s.send(&pb.GSCL_SNAPSHOT_NOT{View: 1, Seq: 2, Records: []byte{0}}, 0) // malformed, so the view enters again
	s.want("last seen at entry", next(s, v.lastSeen) == nil, "true")
	seen := next(s, v.lastSeen)
	s.want("last seen", fmt.Sprint(seen.Zone, seen.X, seen.Y, seen.Z), "valley1 0 4.125")
}

func TestFacingIsRepeatedAndThenLeftOut(t *testing.T) {
	s := newValley(t).enter(t)
	s.want("face", fmt.Sprint(s.Face(math.NaN()), s.Face(-math.Pi/2)), "false true")
	for range 5 {
		s.want("facing", next(s, s.inputs).Facing, "13")
	}
	s.Walk(1, 0)
	s.want("facing", next(s, s.inputs).Facing, "0")
	s.want("with no such variable", newStage(t).Face(1), "false")
}

func TestPathOnAFlatMap(t *testing.T) {
	s, err := enterStage(t, func(s *stage, h packets.Header, _ []byte) bool {
		if h.ID != new(pb.CLGS_WORLD_ENTER_REQ).PacketInfo().ID {
			return false
		}
		s.send(&pb.GSCL_ZONE_NOT{Width: 20, Height: 20, Precision: 0.125, X: 79, Y: 8, Walls: []*pb.Rectangle{{X: 10, Width: 1, Height: 15}}}, 0)
		s.send(&pb.GSCL_WORLD_ENTER_ACK{}, h.Seq)
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	s.want("into the wall", fmt.Sprint(s.Path(10.1, 5, 0)), "[] false")
	path, _ := s.Path(15, 1, 9)
	s.want("path", fmt.Sprintf("%.4g", path), "[{9.75 1 0} {9.75 15.25 0} {11.25 15.25 0} {15 1 0}]")
	s.travel(world.Point{X: 15, Y: 1})
}
