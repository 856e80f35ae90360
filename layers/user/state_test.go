package user_test

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestASignalWakesATurnOnceItsConditionHolds(t *testing.T) {
	w, m := alone(t)
	var signal user.Signal
	ready := 0
	m.script = func(_ *state, t *user.Turn, text string) error {
		if text == "ready" {
			ready++
			signal.Raise()
			return nil
		}
		wanted, _ := strconv.Atoi(text)
		t.Push(said(strconv.FormatBool(signal.Wait(t, time.Second, func() bool { return ready >= wanted }))))
		return nil
	}
	patient, greedy, other := m.login(1), m.login(2), m.login(3)
	patient.say("2")
	greedy.say("3")
	other.say("ready")
	patient.expect("")
	other.say("ready")
	patient.expect("push1:true 2:ok")
	w.pass(990 * time.Millisecond)
	greedy.expect("")
	w.pass(10 * time.Millisecond)
	greedy.expect("push1:false 2:ok")
	greedy.say("1")
	greedy.expect("push2:true 3:ok")
}

func TestALazyFeatureLoadsAtItsFirstUse(t *testing.T) {
	_, m := alone(t)
	loads, left := 0, 0
	lazy := user.NewLazyFeature(m.Registry(), func(*user.Turn) (*int, error) {
		loads++
		if loads == 1 {
			return nil, packets.Errorf(packets.Unavailable, "not yet")
		}
		return new(loads), nil
	})
	lazy.OnLeave(func(*int, *user.Turn) error { left++; return nil })
	combo := user.NewFeature[int](m.Registry(), nil) // The load that fails must not reset it.
	m.script = func(_ *state, t *user.Turn, text string) error {
		if text == "leave" {
			t.Leave(errGoodbye)
		} else {
			*combo.Of(t) += 10
			t.Push(said(strconv.Itoa(*combo.Of(t) + *lazy.Of(t))))
		}
		return nil
	}
	using, other := m.login(1), m.login(2)
	using.say("use", "use", "use", "leave")
	using.expect("2:UNAVAILABLE push1:22 3:ok push2:32 4:ok 5:ok close:KICKED")
	other.say("leave")
	other.expect("2:ok close:KICKED")
	if loads != 2 || left != 1 {
		t.Errorf("it was loaded %d times and left %d times", loads, left)
	}
}

func TestAGameMayHaveManyFeaturesAndHandlersWithoutState(t *testing.T) {
	_, m := alone(t)
	var all []*user.Feature[int]
	for i := range 200 {
		all = append(all, user.NewFeature(m.Registry(), func(*user.Turn) (*int, error) { return new(i), nil }))
	}
	user.HandleFunc(m.Registry(), func(t *user.Turn, req *pb.CLGS_PARTY_JOIN_REQ) (*pb.GSCL_PARTY_JOIN_ACK, error) {
		t.Push(said(strconv.Itoa(*all[req.PartyId].Of(t))))
		return req.NewAck(), nil
	})
	user.ReceiveFunc(m.Registry(), func(t *user.Turn, _ *pb.CLGS_INPUT_NOT) error {
		t.Push(said("input"))
		return nil
	})
	c := m.login(1)
	c.send(&pb.CLGS_PARTY_JOIN_REQ{PartyId: 199})
	c.expect("push1:199 2:ok")
	c.send(&pb.CLGS_INPUT_NOT{})
	c.expect("push2:input")
}

func TestSessionStateSurvivesAPanicAndAMoveButNotALogin(t *testing.T) {
	_, _, a, b := cluster(t)
	type visits struct{ Everywhere, here int }
	var reasons []user.LeaveReason
	for _, m := range []*member{a, b} {
		counts := user.NewSessionState[visits](m.Registry(), "visits")
		m.feature.OnLeave(func(_ *state, t *user.Turn) error {
			reasons = append(reasons, t.Leaving())
			return nil
		})
		m.script = func(_ *state, t *user.Turn, text string) error {
			v := counts.Of(t)
			v.Everywhere, v.here = v.Everywhere+1, v.here+1
			if text == "panic" {
				panic("on purpose")
			}
			t.Push(said(strconv.Itoa(v.Everywhere) + "/" + strconv.Itoa(v.here)))
			return nil
		}
	}
	allowMove(a, b)
	c := a.login(1)
	c.say("panic", "count")
	c.expect("2:INTERNAL push1:2/2 3:ok")

	moved := b.dial()
	moved.seq = c.seq
	moved.send(&pb.CLGS_RENAME_REQ{})
	b.w.pass(2 * time.Second)
	moved.take()
	moved.say("count")
	moved.expect("push2:3/1 5:ok")

	b.w.epochs = 100
	anew := b.login(1)
	anew.say("count")
	anew.expect("push1:1/1 2:ok")
	anew.drop()
	b.w.pass(31 * time.Second)
	if want := []user.LeaveReason{user.LeftByMove, user.LeftByNewLogin, user.LeftByTimeout}; !slices.Equal(reasons, want) {
		t.Errorf("the player left by %q, want %q", reasons, want)
	}
}
