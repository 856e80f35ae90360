package world_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const avatar = 1

// Records for a zone of 15 by 15 steps, whose positions take one byte.
func create(handle, id, x, y byte) []byte { return []byte{handle<<2 | 2, id, 0, 0, 0, 1, y<<4 | x} }
func move(handle, x, y byte) []byte       { return []byte{handle << 2, y<<4 | x} }
func remove(handle byte) []byte           { return []byte{handle<<2 | 3} }

// A stage is a view, and the server's end of its connection.
type stage struct {
	*world.View
	t       *testing.T
	conn    net.Conn
	seq     uint32
	inputs  chan *pb.CLGS_INPUT_NOT
	applied chan world.Snapshot
	errors  chan error
	zones   chan *pb.GSCL_ZONE_NOT
	changes []string
	script  script
}

// A script answers a request in place of the usual server, and reports whether it has.
type script func(s *stage, h packets.Header, body []byte) bool

func newStage(t *testing.T) *stage {
	s, err := enterStage(t, nil)
	if err != nil {
		t.Fatal(err)
	}
	s.show(&pb.GSCL_SNAPSHOT_NOT{}, create(0, avatar, 2, 2))
	return s
}

func enterStage(t *testing.T, script script) (*stage, error) {
	near, far := net.Pipe()
	s := &stage{
		t: t, conn: far, script: script, inputs: make(chan *pb.CLGS_INPUT_NOT, 1000), applied: make(chan world.Snapshot, 10),
		errors: make(chan error, 10), zones: make(chan *pb.GSCL_ZONE_NOT, 10),
	}
	go s.serve()
	dial := func(context.Context, string) (net.Conn, error) { return near, nil }
	c, err := client.Dial(t.Context(), "pipe", client.Options{Dial: dial, NoReconnect: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	s.View, err = world.Enter(t.Context(), c, world.Options{
		OnZone:     func(zone *pb.GSCL_ZONE_NOT) { s.zones <- zone },
		OnSnapshot: func(applied world.Snapshot) { s.applied <- applied },
		OnError:    func(err error) { s.errors <- err },
		OnChange: func(id uint64, change world.Change) {
			s.changes = append(s.changes, fmt.Sprint(id, [...]string{" appeared", " moved", " updated", " disappeared"}[change]))
		},
	})
	next(s, s.zones)
	return s, err
}

func (s *stage) serve() {
	for views := uint32(0); ; {
		var header [packets.HeaderSize]byte
		if _, err := io.ReadFull(s.conn, header[:]); err != nil {
			return
		}
		h, _ := packets.ParseHeader(header[:])
		body, input := make([]byte, h.Length), new(pb.CLGS_INPUT_NOT)
		_, _ = io.ReadFull(s.conn, body)
		if s.script != nil && s.script(s, h, body) {
			continue
		}
		switch h.ID {
		case new(pb.CLGS_HELLO_REQ).PacketInfo().ID:
			s.send(&pb.GSCL_HELLO_ACK{HeartbeatMs: 600_000}, h.Seq)
		case new(pb.CLGS_WORLD_ENTER_REQ).PacketInfo().ID:
			views++
			s.send(&pb.GSCL_ZONE_NOT{
				View: views, Width: 15, Height: 15, Precision: 1, TicksPerSecond: 20, Avatar: avatar, X: 2, Y: 2,
				Walls: []*pb.Rectangle{{X: 10, Width: 1, Height: 15}}, Classes: []*pb.EntityClass{{Name: "avatar"}},
			}, 0)
			s.send(&pb.GSCL_WORLD_ENTER_ACK{}, h.Seq)
		case input.PacketInfo().ID:
			_ = input.UnmarshalVT(body)
			s.inputs <- input
		}
	}
}

func (s *stage) send(p packets.Packet, seq uint32) {
	_, _ = s.conn.Write(packets.AppendFrame(nil, p, seq))
}

// show sends the next snapshot, and waits until it has been applied.
func (s *stage) show(snapshot *pb.GSCL_SNAPSHOT_NOT, records ...[]byte) world.Snapshot {
	s.seq++
	snapshot.View, snapshot.Seq, snapshot.Records, s.changes = 1, s.seq, slices.Concat(records...), nil
	s.send(snapshot, 0)
	return next(s, s.applied)
}

// expect passes over inputs until this one comes.
func (s *stage) expect(ack, corrections, number uint32, path ...uint32) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		if in := next(s, s.inputs); in.Ack == ack && in.Corrections == corrections && in.Input == number && slices.Equal(in.Path, path) {
			return
		}
	}
	s.t.Fatal("the input did not come")
}

const patience = 30 * time.Second

func next[T any](s *stage, from chan T) (value T) {
	s.t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		s.t.Fatalf("no %T came", value)
	}
	return value
}

func (s *stage) want(what string, got any, wanted string) {
	s.t.Helper()
	if text := fmt.Sprint(got); text != wanted {
		s.t.Errorf("%s: got %s, want %s", what, text, wanted)
	}
}

func TestWaypointsAreRepeatedUntilConfirmed(t *testing.T) {
	s := newStage(t)
	s.expect(1, 0, 0)
	s.Walk(3, 2)
	s.Walk(3.8, 2.1)
	s.want("through a wall", fmt.Sprint(s.Walk(12, 2)), "0 false")
	s.want("out of bounds", fmt.Sprint(s.Walk(-1, 2)), "0 false")
	s.expect(1, 0, 2, 3, 2, 4, 2)
	s.expect(1, 0, 2, 3, 2, 4, 2)

	s.want("summary", s.show(&pb.GSCL_SNAPSHOT_NOT{Tick: 9, Input: 1}, move(0, 3, 2)), "{9 1 2 24 1 false}")
	s.want("prediction", fmt.Sprint(s.Position()), "4 2")
	s.expect(2, 0, 2, 4, 2)
	s.show(&pb.GSCL_SNAPSHOT_NOT{Input: 2}, move(0, 4, 2))
	s.expect(3, 0, 2)
}

func TestCorrectionSnapsBack(t *testing.T) {
	s := newStage(t)
	s.Walk(9, 9)
	s.Walk(9, 10)
	s.want("corrected", s.show(&pb.GSCL_SNAPSHOT_NOT{Input: 1, Corrections: 1}).Corrected, "true")
	s.want("prediction", fmt.Sprint(s.Position()), "2 2")
	s.Walk(2, 3)
	s.expect(2, 1, 3, 2, 3)
}

func TestOneIDUnderTwoHandles(t *testing.T) {
	s := newStage(t)
	for _, step := range []struct {
		records []byte
		wanted  string
	}{
		{create(1, 7, 1, 1), "[7 appeared] 2 1"},
		{create(2, 7, 5, 1), "[7 updated] 2 5"},
		{create(1, 7, 6, 1), "[7 updated] 2 6"}, // back under the first, whose removal never came
		{remove(2), "[] 2 6"},
		{move(1, 7, 1), "[7 moved] 2 7"},
		{remove(1), "[7 disappeared] 1 0"},
	} {
		s.show(&pb.GSCL_SNAPSHOT_NOT{}, step.records)
		e, _ := s.Entity(7)
		s.want("changes, entities and x", fmt.Sprint(s.changes, len(s.Entities()), e.X), step.wanted)
	}
}

func TestStaleSnapshotsAreDropped(t *testing.T) {
	s := newStage(t)
	s.send(&pb.GSCL_SNAPSHOT_NOT{View: 1, Seq: 1, Records: remove(0)}, 0)
	s.send(&pb.GSCL_SNAPSHOT_NOT{View: 2, Seq: 5, Records: remove(0)}, 0)
	s.show(&pb.GSCL_SNAPSHOT_NOT{})
	s.want("entities", len(s.Entities()), "1")
}

func TestMalformedSnapshotStartsAfresh(t *testing.T) {
	s := newStage(t)
	s.send(&pb.GSCL_SNAPSHOT_NOT{View: 1, Seq: 2, Records: move(9, 1, 1)}, 0)
	s.want("error", next(s, s.errors), "snapshot 2: malformed snapshot")
	s.want("view", next(s, s.zones).View, "2")
	s.want("entities", len(s.Entities()), "0")
}
