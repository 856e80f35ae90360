package user_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/meter"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func timingOf(m *member, name string) meter.Timing {
	return *inTurn(m, func(t *user.Turn) *meter.Timing { return builtin.Turn(t).NodeTimings().Handler(name, true) })
}

// arrive has n copies of req come in one read, under seqs from 2 on.
func arrive(m *member, c *conn, req packets.Packet, n int, at time.Duration) {
	var frames []byte
	for i := range n {
		frames = packets.AppendFrame(frames, req, uint32(i+2))
	}
	m.cfg.Arrivals[0].Put(queue.Arrival{Conn: c.id, Event: queue.Received, Frames: frames, At: at})
	m.Step(m.w.now)
}

func TestLatencyIncludesWaitsAndLoopTimeDoesNot(t *testing.T) {
	clock := time.Hour
	w, m := alone(t, func(c *engine.Config) { c.Clock = func() time.Duration { return clock } })
	m.script = func(_ *state, t *user.Turn, _ string) error {
		clock += 3 * time.Millisecond
		user.Sleep(t, time.Second)
		clock += 4 * time.Millisecond
		return nil
	}
	arrive(m, m.login(1), &pb.CLGS_CHAT_REQ{}, 1, clock-20*time.Millisecond)
	clock += time.Second
	m.Step(w.now.Add(time.Second))

	got := timingOf(m, "CLGS_CHAT_REQ")
	if got.Latency.Sum != 1027*time.Millisecond || got.OnLoop != 7*time.Millisecond || got.Longest != 4*time.Millisecond || got.OK != 1 {
		t.Errorf("got %+v", got)
	}
	if busy := m.Pulse().Busy; busy != 7*time.Millisecond {
		t.Errorf("the loop was busy for %v", busy)
	}
}

func TestARequestCostsOneReadingOfTheClock(t *testing.T) {
	const requests, perStep = 100, 2
	var readings time.Duration
	_, m := alone(t, func(c *engine.Config) { c.Clock = func() time.Duration { readings++; return readings } })
	c := m.login(1)
	before := readings
	arrive(m, c, &pb.CLGS_PING_REQ{}, requests, 1)
	if got := int(readings - before); got != requests+perStep {
		t.Errorf("%d requests in one step read the clock %d times", requests, got)
	}
}

func TestCodesAreBounded(t *testing.T) {
	_, m := alone(t)
	m.script = func(s *state, _ *user.Turn, _ string) error {
		s.count++
		return &packets.Error{Code: "CODE_" + strconv.Itoa(s.count)}
	}
	arrive(m, m.login(1), &pb.CLGS_CHAT_REQ{}, 100, 0)
	if codes := timingOf(m, "CLGS_CHAT_REQ").Refusals; len(codes) != 33 || codes["other"] != 68 {
		t.Errorf("got %v", codes)
	}
}
