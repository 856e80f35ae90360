package user_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const pipelined = 32

// pipeline returns a function that has an ordinary handler answer one read's requests.
// Its only messages are the request and the answer.
func pipeline(t tester) func() {
	w, m := alone(t, func(c *engine.Config) { c.Clock = queue.Clock })
	user.Handle(m.feature, func(_ *state, _ *user.Turn, req *pb.CLGS_PARTY_JOIN_REQ) (*pb.GSCL_PARTY_JOIN_ACK, error) {
		return req.NewAck(), nil
	})
	c := m.login(1)
	frame, frames := packets.AppendFrame(nil, &pb.CLGS_PARTY_JOIN_REQ{PartyId: 1}, 0), []byte(nil)
	return func() {
		frames = frames[:0]
		for range pipelined {
			c.seq++
			packets.SetSeq(frame, c.seq)
			frames = append(frames, frame...)
		}
		m.cfg.Arrivals[0].Put(queue.Arrival{Conn: c.id, Event: queue.Received, Frames: frames, At: queue.Clock()})
		m.Step(w.now)
		for _, o := range m.cfg.Outputs[0].Take() {
			o.Release()
		}
	}
}

func TestARequestAllocatesOnlyItsMessages(t *testing.T) {
	read := pipeline(t)
	for range 100 {
		read()
	}
	// The race detector makes pools drop some of what they are given.
	if each := testing.AllocsPerRun(1000, read) / pipelined; each > 2.1 {
		t.Errorf("a request makes %.2f allocations", each)
	}
}

func BenchmarkPipelinedRequests(b *testing.B) {
	read := pipeline(b)
	b.ReportAllocs()
	for i := 0; i < b.N; i += pipelined {
		read()
	}
}

// timed returns a member whose clock moves only when the test says so.
func timed(t *testing.T, clock *time.Duration) (*world, *member) {
	return alone(t, func(c *engine.Config) {
		c.RequestWait, c.Clock = time.Second, func() time.Duration { return *clock }
	})
}

func (c *conn) sayAt(at time.Duration, text string) {
	c.seq++
	frame := packets.AppendFrame(nil, &pb.CLGS_CHAT_REQ{Text: text}, c.seq)
	c.m.cfg.Arrivals[0].Put(queue.Arrival{Conn: c.id, Event: queue.Received, Frames: frame, At: at})
}

func TestALoopThatIsBehindShedsAndRecovers(t *testing.T) {
	clock := time.Hour
	_, m := timed(t, &clock)
	m.script = func(*state, *user.Turn, string) error {
		clock += 300 * time.Millisecond
		return nil
	}
	c := m.login(1)
	for range 3 {
		c.sayAt(clock, "")
	}
	c.send(&pb.CLGS_PING_REQ{})
	c.expect("2:ok 3:ok 4:BUSY 5:ok")
	c.sayAt(clock, "")
	c.expect("6:ok")
}

func TestTheRequestsThatAResumeBringsAreNoSignOfOverload(t *testing.T) {
	clock := time.Hour
	w, m := alone(t, func(c *engine.Config) {
		c.Mailbox, c.RequestWait, c.Clock = 64, time.Second, func() time.Duration { return clock }
	})
	const step = 200 * time.Millisecond
	m.script = func(_ *state, t *user.Turn, _ string) error {
		user.Sleep(t, step)
		return nil
	}
	c := m.login(1).resume(1, 0)
	c.expect("complete:true")
	for range 10 {
		c.sayAt(clock, "resent")
	}
	w.settle()
	for round := range 20 {
		clock += step
		w.pass(step)
		if round%3 == 0 {
			c.sayAt(clock, "new")
		}
	}
	if heard := strings.Join(c.take(), " "); strings.Count(heard, ":ok") < 16 || strings.Contains(heard, "BUSY") {
		t.Errorf("heard %s", heard)
	}
}

func TestTheRequestsBehindAWaitForAFailedServerAreNoSignOfOverload(t *testing.T) {
	t.Run("after a login", func(t *testing.T) { waitForAFailedServer(t, false) })
	t.Run("right after a resume", func(t *testing.T) { waitForAFailedServer(t, true) })
}

func waitForAFailedServer(t *testing.T, resumed bool) {
	clock := time.Hour
	w, m := alone(t, func(c *engine.Config) {
		c.Mailbox, c.RequestWait, c.Clock = 64, time.Second, func() time.Duration { return clock }
	})
	const step = 200 * time.Millisecond
	silent := w.add("silent")
	w.pass(2 * time.Second)
	silent.frozen = true
	m.script = func(_ *state, t *user.Turn, text string) error {
		if text == "far" {
			_, _ = user.Ask(t, user.Server("silent").Within(3*time.Second).ReadOnly(), &clusterpb.GSGS_HOLD_REQ{})
		} else {
			user.Sleep(t, step)
		}
		return nil
	}
	c := m.login(1)
	if resumed {
		c = c.resume(1, 0)
		c.expect("complete:true")
	}
	c.sayAt(clock, "far")
	w.settle()
	clock += time.Second // so that what follows does not count as resent
	w.pass(time.Second)
	for round := range 30 {
		clock += step
		w.pass(step)
		if round < 9 || round%3 == 0 {
			c.sayAt(clock, "near")
		}
	}
	if heard := strings.Join(c.take(), " "); strings.Count(heard, ":ok") < 16 || strings.Contains(heard, "BUSY") {
		t.Errorf("heard %s", heard)
	}
}

func TestAMailboxShedsWhenBehindAndNotWhenHeldUp(t *testing.T) {
	clock := time.Hour
	w, m := timed(t, &clock)
	m.script = func(_ *state, t *user.Turn, _ string) error {
		user.Sleep(t, 2*time.Second)
		return nil
	}
	pass := func(d time.Duration) {
		clock += d
		w.pass(d)
	}
	c := m.login(1)
	for range 6 {
		c.sayAt(clock, "")
	}
	c.expect("")
	pass(1500 * time.Millisecond)
	c.sayAt(clock, "")
	c.expect("")
	pass(time.Second)
	c.sayAt(clock, "")
	c.expect("2:ok 9:BUSY")
	pass(12 * time.Second)
	c.sayAt(clock, "")
	pass(3 * time.Second)
	c.expect("3:ok 4:ok 5:ok 6:ok 7:ok 8:ok 10:ok")
}

func TestAnswersAreKeptUntilTheClientHasHadTimeToHearThem(t *testing.T) {
	clock := time.Hour
	_, m := timed(t, &clock)
	m.script = func(*state, *user.Turn, string) error { return packets.Errorf("NO", "%s", strings.Repeat("x", 100)) }
	c := m.login(1)
	resend := func(seq uint32, want string) {
		t.Helper()
		c.sendAs(seq, &pb.CLGS_CHAT_REQ{})
		c.expect(fmt.Sprint(seq, ":", want))
	}
	for range 100 {
		c.sayAt(clock, "")
	}
	c.take()
	clock += time.Minute
	resend(2, "NO") // the first of a burst, after which the client was silent
	for range 200 {
		clock += 300 * time.Millisecond
		c.sayAt(clock, "")
		c.take()
	}
	resend(c.seq-5, "NO")
	resend(c.seq-190, "STALE_SEQ")
}

func TestOtherPlayersMessagesDoNotCrowdOutTheClientsRequests(t *testing.T) {
	clock := time.Hour
	w, m := alone(t, func(c *engine.Config) {
		c.Mailbox, c.RequestWait, c.Clock = 256, time.Second, func() time.Duration { return clock }
	})
	const step = 10 * time.Millisecond
	user.Receive(m.feature, func(_ *state, t *user.Turn, _ *clusterpb.GSGS_SOCIAL_NOT) error {
		user.Sleep(t, step)
		return nil
	})
	m.script = func(_ *state, t *user.Turn, text string) error {
		if text == "own" {
			user.Sleep(t, step)
			return nil
		}
		for range 6 {
			user.Notify(t, user.Player(1), &clusterpb.GSGS_SOCIAL_NOT{})
		}
		return nil
	}
	victim, flooder := m.login(1), m.login(2)
	for round := range 50 { // the messages come six times as fast as the victim can take them
		victim.sayAt(clock, "own")
		for range 15 {
			flooder.sayAt(clock, "flood")
			clock += step
			w.pass(step)
		}
		victim.expect(fmt.Sprint(round+2, ":ok"))
	}
}
