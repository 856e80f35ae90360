package gametest_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/gametest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server"

	echo "github.com/lamina-mmo/lamina/game/pb"
)

func TestMain(m *testing.M) {
	go func() { select {} }() // a game's own goroutine fails no test
	gametest.Main(m, server.Game{Register: register})
}

// register adds a game whose ECHO takes a command.
func register(r *user.Registry) {
	var hours int
	r.Every(time.Hour, func(*user.Turn) error { hours++; return nil })
	pool, f := user.NewPool(1, 1), user.NewFeature[struct{}](r, nil)
	user.Handle(f, func(_ *struct{}, t *user.Turn, req *echo.CLGS_ECHO_REQ) (_ *echo.GSCL_ECHO_ACK, err error) {
		var answer any
		switch command := string(req.Payload); command {
		case "hours":
			answer = hours
		case "roll":
			answer = t.Rand().Uint64()
		case "send":
			err = user.Send(t, user.Named("Nobody"), &echo.GSCL_SAY_NOT{})
		case "send all":
			err = user.SendAll(t, &echo.GSCL_SAY_NOT{}, user.Named("Nobody"))
		case "sleep":
			user.Sleep(t, 2*time.Second)
		case "offload":
			answer, err = user.Offload(t, pool, func() (string, error) { time.Sleep(20 * time.Millisecond); return "done", nil })
		case "panic":
			panic("on purpose")
		default:
			start := t.Now()
			delay, _ := time.ParseDuration(command)
			f.After(t, delay, func(_ *struct{}, t *user.Turn) error {
				t.Push(&echo.GSCL_SAY_NOT{Text: t.Now().Sub(start).String()})
				return nil
			})
		}
		return &echo.GSCL_ECHO_ACK{Payload: fmt.Append(nil, answer)}, err
	})
}

func do(p *gametest.Player, command string) string {
	return string(gametest.Call(p, &echo.CLGS_ECHO_REQ{Payload: []byte(command)}).Payload)
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func TestTimersRunAtTheirOwnTimeOverDays(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	ann := s.Login("Ann")
	do(ann, "31h7m1s")
	s.Advance(48 * time.Hour)
	want(t, "the timer ran after", gametest.Push[echo.GSCL_SAY_NOT](ann).Text, "31h7m1s")
	want(t, "runs of an hourly task", do(ann, "hours"), "48")

	bob := s.Login("Bob")
	gametest.Call(ann, &pb.CLGS_PARTY_INVITE_REQ{Name: "Bob"})
	gametest.Call(bob, &pb.CLGS_PARTY_JOIN_REQ{PartyId: gametest.Push[pb.GSCL_PARTY_INVITE_NOT](bob).PartyId})
	want(t, "parties", s.Int("SELECT count(*) FROM lamina.parties"), 1)
}

func TestOnlyAWaitForTimeMovesTheClock(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t)
	start := s.Now()
	ann := s.Login("Ann")
	want(t, "offloaded work", do(ann, "offload"), "done")
	want(t, "time so far", s.Now().Sub(start), 0)
	do(ann, "sleep")
	want(t, "time after a sleep", s.Now().Sub(start), 2*time.Second)
}

func TestOnlySendMindsAnOfflinePlayer(t *testing.T) {
	t.Parallel()
	ann := gametest.NewServer(t).Login("Ann")
	gametest.Refused(ann, packets.NotFound, &echo.CLGS_ECHO_REQ{Payload: []byte("send")})
	do(ann, "send all")
}

func TestTheExamplesPass(test *testing.T) {
	t = test
	ExampleNewServer()
	ExampleNewCluster()
}

func TestServersRollAlike(t *testing.T) {
	t.Parallel()
	want(t, "a roll", do(gametest.NewServer(t).Login("Ann"), "roll"), do(gametest.NewServer(t).Login("Ann"), "roll"))
}

func TestAResumeBringsWhatWasMissed(t *testing.T) {
	t.Parallel()
	s := gametest.NewServer(t, "account.linger=5s")
	ann := s.Login("Ann")
	do(ann, "1s")
	ann.Drop()
	s.Advance(2 * time.Second)
	s.Resume(ann)
	want(t, "the push", gametest.Push[echo.GSCL_SAY_NOT](ann).Text, "1s")

	s.Login("Ann")
	want(t, "the goodbye", gametest.Push[pb.GSCL_CLOSE_NOT](ann).Code, packets.Replaced)
}

// A witness keeps the failures of a test to itself.
type witness struct {
	testing.TB
	failures *strings.Builder
}

func (w witness) Errorf(format string, args ...any) { fmt.Fprintf(w.failures, format, args...) }
func (w witness) Fatal(args ...any)                 { w.Fatalf("%s", fmt.Sprint(args...)) }

func (w witness) Fatalf(format string, args ...any) {
	w.Errorf(format, args...)
	runtime.Goexit()
}

func TestMistakesFailTheTest(t *testing.T) {
	t.Parallel()
	for complaint, test := range map[string]func(testing.TB){
		"did not come within 10s": func(t testing.TB) { gametest.Push[echo.GSCL_SAY_NOT](gametest.NewServer(t).Login("Ann")) },
		"chat.max_length":         func(t testing.TB) { gametest.NewServer(t, "chat.max_lengt=1") },
		"on purpose": func(t testing.TB) {
			_, _ = gametest.Try(gametest.NewServer(t).Login("Ann"), &echo.CLGS_ECHO_REQ{Payload: []byte("panic")})
		},
	} {
		var failures strings.Builder
		t.Run(complaint, func(t *testing.T) {
			ended := make(chan struct{})
			go func() {
				defer close(ended)
				test(witness{t, &failures})
			}()
			<-ended
		})
		if !strings.Contains(failures.String(), complaint) {
			t.Errorf("the test failed with %q, want %q", &failures, complaint)
		}
	}
}
