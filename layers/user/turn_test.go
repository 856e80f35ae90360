package user_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestAParkedTurnHoldsUpOnlyItsOwnPlayer(t *testing.T) {
	w, m := alone(t)
	one, two := m.login(1), m.login(2)
	one.say("slow", "next")
	one.send(&pb.CLGS_PING_REQ{})
	two.say("other")
	one.expect("4:ok")
	two.expect("push1:1 2:ok")
	w.pass(time.Second)
	one.expect("push1:1 2:ok push2:2 3:ok")
}

func TestRequestsAreJudgedByWhereTheyStandAroundLogin(t *testing.T) {
	_, m := alone(t)
	c := m.dial()
	c.say("early")
	c.send(&pb.CLGS_LOGIN_REQ{Name: "p1"})
	c.say("behind")
	c.send(&pb.CLGS_LOGIN_REQ{Name: "p2"})
	c.send(&pb.CLGS_PARTY_LEAVE_REQ{}) // has no handler
	c.send(&pb.CLGS_CHAT_REQ{Text: "\xff"})
	c.expect("1:NOT_LOGGED_IN 2:ok push1:1 3:ok 4:BAD_REQUEST 5:BAD_REQUEST 6:BAD_REQUEST")
}

func TestOnlyRefusalsReachTheClient(t *testing.T) {
	_, m := alone(t)
	m.script = func(_ *state, _ *user.Turn, text string) error {
		if text == "declared" {
			return fmt.Errorf("buying: %w", packets.Errorf("SOLD_OUT", "none left"))
		}
		return errors.New("private detail")
	}
	c := m.login(1)
	c.say("declared", "other")
	c.expect("2:SOLD_OUT 3:INTERNAL")
	if log := m.log.String(); !strings.Contains(log, "private detail") || strings.Contains(log, "SOLD_OUT") {
		t.Errorf("log: %s", log)
	}
}

func TestAPanicCostsOneRequestAndReloadsThePlayer(t *testing.T) {
	_, m := alone(t)
	m.script = func(s *state, t *user.Turn, text string) error {
		if text == "panic" {
			s.count = 666
			panic("boom")
		}
		return counting(s, t, text)
	}
	c := m.login(1)
	c.say("panic", "next")
	c.expect("2:INTERNAL push1:1 3:ok")
	if log := m.log.String(); m.loads != 2 || !strings.Contains(log, "boom") || !strings.Contains(log, "turn_test.go") {
		t.Errorf("%d loads, log: %s", m.loads, log)
	}
}

func TestAFailedLoadFailsTheLoginAndUndoesEarlierFeatures(t *testing.T) {
	_, m := alone(t)
	left := 0
	m.feature.OnLeave(func(*state, *user.Turn) error { left++; return nil })
	user.NewFeature(m.Registry(), func(*user.Turn) (*int, error) { panic("broken") })
	c := m.dial()
	c.send(&pb.CLGS_LOGIN_REQ{Name: "p1"})
	c.expect("1:INTERNAL")
	if left != 1 || len(m.Players.List()) != 0 {
		t.Errorf("left %d times, players: %v", left, m.Players.List())
	}
}

func TestAKeptTurnCannotBeUsed(t *testing.T) {
	_, m := alone(t)
	var kept *user.Turn
	m.script = func(_ *state, t *user.Turn, _ string) error {
		if kept == nil {
			kept = t
		}
		kept.Push(said("hi"))
		return nil
	}
	one, two := m.login(1), m.login(2)
	one.say("keep")
	two.say("misuse")
	one.expect("push1:hi 2:ok")
	two.expect("2:INTERNAL")
}

func TestAFullMailboxGivesBusyAndThenCloses(t *testing.T) {
	_, m := alone(t, func(c *engine.Config) { c.Mailbox = 2 })
	c := m.login(1)
	c.say("slow", "a", "b", "c")
	c.expect("5:BUSY")
	var heard []string
	for range 5000 {
		c.say("more")
		heard = append(heard, c.take()...)
	}
	if last := heard[len(heard)-1]; last != "close:MAILBOX_FULL" {
		t.Errorf("the last word was %s", last)
	}
}

func TestTimersRunAsTurnsAndEndWithTheStay(t *testing.T) {
	w, m := alone(t, func(c *engine.Config) { c.Linger = 0 })
	fired := 0
	m.script = func(s *state, t *user.Turn, text string) error {
		if text == "slow" {
			return counting(s, t, text)
		}
		timer := m.feature.After(t, 500*time.Millisecond, func(_ *state, t *user.Turn) error {
			fired++
			t.Push(said(text))
			return nil
		})
		if text == "stopped" {
			timer.Stop()
		}
		return nil
	}
	c := m.login(1)
	c.say("ring", "stopped", "slow")
	c.expect("2:ok 3:ok")
	w.pass(2 * time.Second)
	c.expect("push1:1 4:ok push2:ring")
	c.say("orphan")
	c.drop()
	w.pass(2 * time.Second)
	if fired != 1 {
		t.Errorf("%d timers fired", fired)
	}
}

func TestWrongRegistrationsPanic(t *testing.T) {
	_, m := alone(t)
	for name, register := range map[string]func(){
		"already has a handler": func() {
			user.Handle(m.feature, func(*state, *user.Turn, *pb.CLGS_PING_REQ) (*pb.GSCL_PING_ACK, error) { return nil, nil })
		},
		"wrong route": func() {
			user.Receive(m.feature, func(*state, *user.Turn, *pb.GSCL_CHAT_NOT) error { return nil })
		},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, name) {
					t.Errorf("panicked with %q, want %q", got, name)
				}
			}()
			register()
		}()
	}
}

func TestAPoolBoundsOffloadedWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, m := alone(t)
		pool, gate, started := user.NewPool(1, 1), make(chan struct{}), make(chan string, 3)
		m.script = func(_ *state, t *user.Turn, text string) error {
			_, err := user.Offload(t, pool, func() (int, error) {
				started <- text
				<-gate
				if text == "panic" {
					panic("boom")
				}
				return 0, nil
			})
			return err
		}
		first, second, third := m.login(1), m.login(2), m.login(3)
		first.say("fine")
		second.say("panic")
		third.say("no room")
		third.expect("2:BUSY")
		if synctest.Wait(); len(started) != 1 {
			t.Errorf("%d run at once", len(started))
		}
		close(gate)
		synctest.Wait()
		first.expect("2:ok")
		synctest.Wait()
		second.expect("2:INTERNAL")
	})
}

func TestAStopThatRunsOutOfTimeNamesTheUnsaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.now = time.Now()
		m := w.add("a")
		m.feature.OnLeave(func(_ *state, t *user.Turn) error {
			if t.Player() == 2 {
				return packets.Errorf(packets.Unavailable, "away")
			}
			return nil
		})
		m.login(1)
		m.login(2)
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan error)
		late, giveUp := context.WithCancel(ctx)
		giveUp()
		_, _ = builtin.Do(late, m.Shard, func(*user.Turn) (int, error) {
			t.Error("a task ran after its caller had given up")
			return 0, nil
		})
		go func() { stopped <- m.Run(ctx) }()
		if online, err := builtin.Do(ctx, m.Shard, func(*user.Turn) (int, error) { return m.Stats().Online, nil }); online != 2 || err != nil {
			t.Errorf("online: %d, %v", online, err)
		}
		stop()
		if err := <-stopped; err == nil || !strings.HasSuffix(err.Error(), "1 unsaved: p2 (2)") {
			t.Errorf("stopped with %v", err)
		}
	})
}

func TestOffloadedWorkThatNeverEndsHoldsUpNobodyForLong(t *testing.T) {
	w, m := alone(t, func(c *engine.Config) { c.OffloadTimeout = 15 * time.Second })
	pool, never := user.NewPool(1, 1), make(chan struct{})
	defer close(never)
	m.script = func(_ *state, t *user.Turn, text string) error {
		_, err := user.Offload(t, pool, func() (int, error) {
			if text == "stuck" {
				<-never
			}
			return 0, nil
		})
		if errors.Is(err, context.DeadlineExceeded) {
			return packets.Errorf("TOO_LONG", "")
		}
		return err
	}
	stuck, behind := m.login(1), m.login(2)
	stuck.say("stuck")
	behind.say("waits for the pool")
	w.pass(16 * time.Second)
	stuck.expect("2:TOO_LONG")
	behind.expect("2:BUSY")

	behind.say("the pool has its place back")
	for w.settle(); m.Offloading(); w.settle() {
		runtime.Gosched()
	}
	behind.expect("3:ok")
}
