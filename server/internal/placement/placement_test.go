package placement_test

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/gametest"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server"
)

func TestMain(m *testing.M) { gametest.Main(m, server.Game{Name: "placement"}) }

func start(t *testing.T, settings ...string) *ct.Local {
	t.Parallel()
	return ct.StartLocal(t, ct.Options{Set: settings})
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

// queueUp sends a login, and checks the position that it is told.
func queueUp(t *testing.T, s *ct.Local, name string, position uint32) *ct.Player {
	t.Helper()
	p := s.Connect()
	p.Name = name
	p.Send(ct.LoginRequest(name))
	want(t, name+"'s position", ct.Push[pb.GSCL_QUEUE_NOT](p).Position, position)
	return p
}

// expectAnswer checks that a waiting login is answered with code, or with "" admitted, within limit.
func expectAnswer(t *testing.T, s *ct.Local, p *ct.Player, code string, limit time.Duration) {
	t.Helper()
	since := s.Now()
	_, err := ct.Answer(p, p.Seq, ct.LoginRequest(p.Name))
	if took := s.Now().Sub(since); packets.CodeOf(err) != code || code == "" && err != nil || took > limit {
		t.Errorf("%s's login gave %v after %v, want %q within %v", p.Name, err, took, code, limit)
	}
}

func TestAFreePlaceGoesAtOnceToTheLoginThatHasWaitedLongest(t *testing.T) {
	s := start(t, "server.capacity=1", "server.login_queue=2")
	inside := s.Login("Inside")
	ann, bob := queueUp(t, s, "Ann", 1), queueUp(t, s, "Bob", 2)
	ct.Refused(s.Connect(), packets.ServerFull, ct.LoginRequest("Cat"))

	ct.Call(inside, &pb.CLGS_LOGOUT_REQ{})
	expectAnswer(t, s, ann, "", 100*time.Millisecond)
	want(t, "Bob's new position", ct.Push[pb.GSCL_QUEUE_NOT](bob).Position, 1)
	ann.Drop() // a lingering player gives way
	expectAnswer(t, s, bob, "", 100*time.Millisecond)
}

func TestASecondLoginTakesOverThePlaceInTheQueue(t *testing.T) {
	s := start(t, "server.capacity=1")
	s.Login("Inside")
	first := queueUp(t, s, "Ann", 1)
	queueUp(t, s, "Bob", 2)
	queueUp(t, s, "Ann", 1)
	expectAnswer(t, s, first, packets.Replaced, 0)
}

func TestAWaiterThatHasDroppedHoldsUpNobody(t *testing.T) {
	s := start(t, "server.capacity=1")
	inside := s.Login("Inside")
	ann, bob := queueUp(t, s, "Ann", 1), queueUp(t, s, "Bob", 2)
	ann.Drop()
	ct.Call(inside, &pb.CLGS_LOGOUT_REQ{})
	expectAnswer(t, s, bob, "", 200*time.Millisecond)
}
