package user_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestAGuestMustLogInInTime(t *testing.T) {
	w, m := alone(t)
	guest, player := m.dial(), m.login(1)
	w.pass(time.Minute)
	guest.expect("close:LOGIN_TIMEOUT")
	player.expect("")
}

func TestAResumeReplaysPushesAndRunsNothingTwice(t *testing.T) {
	w, m := alone(t)
	c := m.login(1)
	c.say("a", "b", "slow")
	c.expect("push1:1 2:ok push2:2 3:ok")
	c.drop()

	c = c.resume(1, 1)
	c.sendAs(3, &pb.CLGS_CHAT_REQ{Text: "b"})
	c.sendAs(4, &pb.CLGS_CHAT_REQ{Text: "slow"})
	c.expect("complete:true push2:2 3:ok")
	w.pass(5 * time.Second)
	c.expect("push3:3 4:ok")
}

func TestAResendThatCrossesItsAnswerGetsNoSecond(t *testing.T) {
	w, m := alone(t)
	c := m.login(1)
	c.say("slow")
	c.expect("")
	c.drop()

	c = c.resume(1, 0)
	w.pass(5 * time.Second)
	c.sendAs(2, &pb.CLGS_CHAT_REQ{Text: "slow"})
	c.expect("complete:true push1:1 2:ok")
}

func TestASeqBehindTheWindowNeverRuns(t *testing.T) {
	_, m := alone(t)
	c := m.login(1)
	c.sendAs(2000, &pb.CLGS_CHAT_REQ{})
	c.sendAs(976, &pb.CLGS_CHAT_REQ{})
	c.sendAs(977, &pb.CLGS_CHAT_REQ{})
	c.expect("push1:1 2000:ok 976:STALE_SEQ push2:2 977:ok")
}

func TestPushNumbersContinueAfterAGap(t *testing.T) {
	_, m := alone(t)
	m.feature.OnEnter(func(_ *state, t *user.Turn, resumed bool) error {
		if resumed {
			t.Push(said("catch-up"))
		}
		return nil
	})
	m.script = func(_ *state, t *user.Turn, text string) error {
		t.Push(said(fmt.Sprintf("%-20s", text) + strings.Repeat("x", 100<<10)))
		return nil
	}
	c := m.login(1)
	c.say("lost", "kept")
	c.drop()
	got := strings.Join(strings.Fields(strings.Join(c.resume(1, 0).take(), " ")), " ")
	if want := "complete:false push1:kept push2:catch-up"; got != want {
		t.Errorf("heard %q, want %q", got, want)
	}
}

func TestAPlayerLingersAndThenLeaves(t *testing.T) {
	w, m := alone(t)
	saved := -1
	m.feature.OnLeave(func(s *state, _ *user.Turn) error { saved = s.count; return nil })
	c := m.login(1)
	c.say("slow", "sent before the drop")
	c.drop()
	w.pass(29 * time.Second)
	if s := m.Stats(); s.Online != 0 || s.Lingering != 1 || saved != -1 {
		t.Fatalf("%+v, saved %d", s, saved)
	}
	w.pass(2 * time.Second)
	if saved != 2 || len(m.Players.List()) != 0 {
		t.Errorf("saved %d, players %v", saved, m.Players.List())
	}
}

func TestLeavingFinishesTheTurnAndRetriesTheSave(t *testing.T) {
	w, m := alone(t)
	tries, saved := 0, 0
	m.feature.OnLeave(func(s *state, _ *user.Turn) error {
		if tries++; tries < 3 {
			return packets.Errorf(packets.Unavailable, "away")
		}
		saved = s.count
		return nil
	})
	c := m.login(1)
	c.say("slow", "never runs")
	w.settle()
	m.Stop()
	w.pass(2 * time.Second)
	c.expect("push1:1 2:ok close:SHUTTING_DOWN")
	if saved != 1 || !m.Stopped() {
		t.Errorf("saved %d after %d tries", saved, tries)
	}
}

func TestAnOldConnectionCannotRemoveTheNewOne(t *testing.T) {
	w, m := alone(t)
	old := m.login(1)
	old.say("slow")
	current := m.login(1)
	old.expect("close:REPLACED")
	old.drop()
	w.pass(time.Minute)
	current.say("still here")
	current.expect("push1:1 2:ok")
	if s := m.Stats(); s.Online != 1 || s.Lingering != 0 {
		t.Errorf("%+v", s)
	}
}

func TestAFullServerGivesALingeringPlayersPlaceAway(t *testing.T) {
	_, m := alone(t, func(c *engine.Config) { c.Capacity = 1 })
	m.login(1)
	first := m.login(1) // replacing oneself needs no second place
	late := m.dial()
	late.send(&pb.CLGS_LOGIN_REQ{Name: "p2"})
	late.expect("1:SERVER_FULL")
	first.drop()
	m.login(2)
	if players := m.Players.List(); len(players) != 1 || players[0].Name != "p2" {
		t.Errorf("players: %v", players)
	}
}
