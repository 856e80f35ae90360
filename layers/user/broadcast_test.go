package user_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestEachAddressReachesItsCrowd(t *testing.T) {
	w, _, a, b := cluster(t)
	a.script = func(_ *state, t *user.Turn, text string) error {
		switch text {
		case "join":
			t.Join("guild")
		case "part":
			t.Part("guild")
		case "ignore":
			builtin.Turn(t).Ignore([]int64{1})
		default:
			return user.Send(t, map[string]user.Address{
				"everyone": user.Everyone(), "others": user.Everyone().But(user.Player(t.Player())),
				"but-p3": user.Everyone().But(user.Named("P3")), "guild": user.Channel("guild"), "server-b": user.Server("b"),
				"spoken": user.Everyone().From(t.Player()), "whispered": user.Player(4).From(t.Player()),
			}[text], said(text))
		}
		return nil
	}
	b.script = a.script
	players := []*conn{a.login(1), a.login(2), b.login(3), b.login(4)}
	players[1].say("join")
	players[2].say("join")
	players[3].say("join", "part", "ignore")
	w.settle()
	for text, want := range map[string]string{
		"everyone": "1234", "others": "234", "but-p3": "124", "guild": "23", "server-b": "34", "spoken": "123", "whispered": "",
	} {
		players[0].say(text)
		got := ""
		for i, c := range players {
			for _, word := range c.take() {
				if strings.HasSuffix(word, ":"+text) {
					got += fmt.Sprint(i + 1)
				}
			}
		}
		if got != want {
			t.Errorf("%s reached players %q, want %q", text, got, want)
		}
	}
}

func TestAPlayerWhoIsFloodedGetsANudgeInPlaceOfANotice(t *testing.T) {
	_, _, a, b := cluster(t)
	nudges := 0
	user.Receive(b.feature, func(*state, *user.Turn, *clusterpb.GSGS_SOCIAL_NOT) error {
		nudges++
		return nil
	})
	a.script = func(_ *state, t *user.Turn, text string) error {
		to := user.Player(2).From(t.Player())
		for text == "flood" {
			if err := user.Send(t, to, said(strings.Repeat("x", 400))); err != nil {
				return err
			}
		}
		builtin.Turn(t).NotifyOrNudge(builtin.Address(to), said(text))
		return nil
	}
	sender, receiver := a.login(1), b.login(2)
	sender.say("first")
	receiver.expect("push1:first")

	sender.say("flood")
	sender.expect("2:ok 3:BUSY")
	receiver.take()
	sender.say("second")
	receiver.expect("")
	if nudges != 1 {
		t.Errorf("the receiver got %d nudges, want 1", nudges)
	}
}

func TestABroadcastIsOneLetterAndOutlastsLoss(t *testing.T) {
	w, _, a, b := cluster(t)
	one, two, three := a.login(1), b.login(2), b.login(3)
	one.say("* hi")
	a.Step(w.now)
	if letters := a.cfg.Messages.Take(); len(letters) != 1 { // and so it is lost
		t.Fatalf("%d letters", len(letters))
	}
	w.copies = func() int { return 2 }
	w.pass(time.Second)
	one.expect("2:ok push0:hi")
	two.expect("push0:hi")
	three.expect("push0:hi")
}

func TestPlayersCanLookEachOtherUpAtOnce(t *testing.T) {
	_, _, a, b := cluster(t)
	for _, m := range []*member{a, b} {
		user.Answer(m.feature, func(_ *state, t *user.Turn, _ *clusterpb.GSGS_HOLD_REQ) (*clusterpb.GSGS_HOLD_ACK, error) {
			return &clusterpb.GSGS_HOLD_ACK{Held: uint32(t.Player() * 10)}, nil
		})
		m.script = func(_ *state, t *user.Turn, name string) error {
			ack, err := user.Ask(t, user.Named(name), &clusterpb.GSGS_HOLD_REQ{})
			if err == nil {
				t.Push(said(fmt.Sprint(ack.Held)))
			}
			return err
		}
	}
	one, two := a.login(1), b.login(2)
	one.say("p2", "p9")
	two.say("p1")
	one.expect("push1:20 2:ok 3:NOT_FOUND")
	two.expect("push1:10 2:ok")
}

// allowMove makes a RENAME on b stand for a resume that takes player 1 over from a.
func allowMove(a, b *member) {
	user.Serve(a.Registry(), func(t *user.Turn, req *clusterpb.GSGS_EVICT_REQ) (*clusterpb.GSGS_EVICT_ACK, error) {
		return &clusterpb.GSGS_EVICT_ACK{Handover: builtin.Turn(t).Evict(req.Player, req.Epoch, packets.Errorf(packets.Replaced, ""), true, time.Second)}, nil
	})
	user.HandleGuest(b.Registry(), func(t *user.Turn, req *pb.CLGS_RENAME_REQ) (*pb.GSCL_RENAME_ACK, error) {
		old, _ := user.Ask(t, user.Server("a"), &clusterpb.GSGS_EVICT_REQ{Player: 1, Epoch: 1})
		user.Sleep(t, time.Second) // the database's part
		next, err := builtin.Turn(t).Enter(session.Login{Player: 1, Name: "p1", Epoch: 9, First: 1}, &session.Resumption{Handover: old.Handover})
		if next.NeedsGoodbye {
			err = packets.Errorf("NEEDS_GOODBYE", "")
		} else if !next.Complete {
			err = packets.Errorf("INCOMPLETE", "")
		}
		return req.NewAck(), err
	})
}

func TestAPlayerWhoMovesMissesNothingAndGetsNothingTwice(t *testing.T) {
	w, _, a, b := cluster(t)
	allowMove(a, b)
	mover, friend := a.login(1), b.login(2)
	friend.say("* before", "p1 unread")
	mover.say("p2 once")
	w.settle()

	moved := b.dial()
	moved.sendAs(0, &pb.CLGS_RENAME_REQ{})
	moved.sendAs(2, &pb.CLGS_CHAT_REQ{Text: "p2 once"})
	w.settle()
	friend.take()
	friend.say("* between", "p1 waits")
	w.pass(2 * time.Second)
	moved.expect("0:ok push1:unread push0:between 2:ok push2:waits")
	friend.expect("4:ok push0:between 5:ok")
}

func TestARedirectDoesNotHideThatChannelLinesWereMissed(t *testing.T) {
	for sinceRedirect, want := range map[time.Duration]string{time.Second: "0:NEEDS_GOODBYE", time.Minute: "0:INCOMPLETE"} {
		w, _, a, b := cluster(t)
		allowMove(a, b)
		a.script = func(_ *state, t *user.Turn, _ string) error {
			t.Join("guild")
			return user.Send(t, user.Channel("guild"), said("line"))
		}
		mover := a.login(1)
		inTurn(a, func(*user.Turn) bool { return a.Players.Tell(1, &pb.GSCL_REDIRECT_NOT{}) })
		w.pass(sinceRedirect)
		mover.say("speak")
		w.pass(5 * time.Second) // so that the next server does not catch up on the line

		moved := b.dial()
		moved.sendAs(0, &pb.CLGS_RENAME_REQ{})
		w.pass(2 * time.Second)
		moved.expect(want)
	}
}

func TestAResendRunsAfterAMoveUnlessItsRefusalStillHolds(t *testing.T) {
	for code, want := range map[string]string{
		packets.Replaced: "0:ok push1:1 2:ok",
		"TOO_POOR":       "0:ok 2:TOO_POOR",
	} {
		w, _, a, b := cluster(t)
		allowMove(a, b)
		a.script = func(_ *state, t *user.Turn, _ string) error {
			user.Sleep(t, 500*time.Millisecond) // The player begins to leave meanwhile.
			return packets.Errorf(code, "")
		}
		b.script = counting
		a.login(1).say("buy")
		w.settle()

		moved := b.dial()
		moved.sendAs(0, &pb.CLGS_RENAME_REQ{})
		moved.sendAs(2, &pb.CLGS_CHAT_REQ{Text: "buy"})
		w.pass(2 * time.Second)
		moved.expect(want)
	}
}

func TestOnlyTheLatestTermLeads(t *testing.T) {
	w, old, a, _ := cluster(t)
	standby := w.add("center-2")
	served := map[*member]int{}
	for _, center := range []*member{old, standby} {
		user.Serve(center.Registry(), func(_ *user.Turn, req *clusterpb.GSCS_PARTY_REQ) (*clusterpb.CSGS_PARTY_ACK, error) {
			served[center]++
			return req.NewAck(), nil
		})
	}
	orders := 0
	user.Serve(a.Registry(), func(_ *user.Turn, req *clusterpb.CSGS_STATE_REQ) (*clusterpb.GSCS_STATE_ACK, error) {
		orders++
		return req.NewAck(), nil
	})
	a.script = func(_ *state, t *user.Turn, _ string) error {
		_, err := user.Ask(t, builtin.Center(), &clusterpb.GSCS_PARTY_REQ{})
		return err
	}
	old.Registry().Every(100*time.Millisecond, func(t *user.Turn) error {
		_, err := user.Ask(t, user.Server("a"), &clusterpb.CSGS_STATE_REQ{})
		return err
	})
	c := a.login(1)
	w.pass(time.Second)
	obeyed := orders

	// The old leader has not heard of this, and still believes in its lease.
	standby.Cluster.Lead(2, w.now.Add(time.Hour))
	old.frozen = true
	w.settle()
	old.cfg.Deliveries[0].Take()
	old.frozen = false
	c.say("ask")
	w.pass(5 * time.Second)
	c.expect("2:ok")
	if obeyed == 0 || orders != obeyed || served[old] != 0 || served[standby] != 1 || old.Cluster.Term() != 0 {
		t.Errorf("orders: %d, then %d; served by the old %d, by the new %d; old term %d", obeyed, orders, served[old], served[standby], old.Cluster.Term())
	}
}

func TestAHeldPlaceIsForOnePlayerAndRunsOut(t *testing.T) {
	w, m := alone(t, func(c *engine.Config) { c.Capacity = 2 })
	if !m.Seats.Hold(1, time.Second) || !m.Seats.Hold(2, time.Second) || m.Seats.Hold(3, time.Second) {
		t.Fatal("two places did not make two holds")
	}
	stranger := m.dial()
	stranger.send(&pb.CLGS_LOGIN_REQ{Name: "p3"})
	stranger.expect("1:SERVER_FULL")
	m.login(1)
	w.pass(time.Second)
	m.login(3)
}

func TestSendAllReachesEachCrowdAndEachPlayerOnce(t *testing.T) {
	_, _, a, b := cluster(t)
	a.script = func(_ *state, t *user.Turn, text string) error {
		if text == "send" {
			return user.SendAll(t, said("hi"), user.Channel("red"), user.Channel("blue"))
		}
		t.Join(text)
		return nil
	}
	b.script = a.script
	sender, red, blue, both := a.login(1), b.login(2), b.login(3), b.login(4)
	red.say("red")
	blue.say("blue")
	both.say("red", "blue")
	a.w.settle()
	sender.say("send")
	red.expect("2:ok push0:hi")
	blue.expect("2:ok push0:hi")
	both.expect("2:ok 3:ok push0:hi")
}

func TestABroadcastThatAServerRefusesIsReported(t *testing.T) {
	_, _, a, _ := cluster(t)
	user.Listen(a.Registry(), func(*user.Turn, *clusterpb.GSGS_FLAGS_NOT) error { return nil }) // b has no handler
	a.script = func(_ *state, t *user.Turn, _ string) error {
		return user.Send(t, user.AllServers(), &clusterpb.GSGS_FLAGS_NOT{})
	}
	c := a.login(1)
	c.say("send")
	c.expect("2:UNAVAILABLE")
}

func TestNoLetterLeavesForAnIDThatNoServerHas(t *testing.T) {
	w, _, a, _ := cluster(t)
	a.script = func(_ *state, t *user.Turn, id string) error {
		user.Post(t, id, &clusterpb.GSGS_FLAGS_NOT{})
		return user.Send(t, user.Server(id), &clusterpb.GSGS_FLAGS_NOT{})
	}
	c := a.login(1)
	c.say(strings.Repeat("x", 5000), "b/"+strings.Repeat("x", 5000))
	a.Step(w.now)
	if letters := a.cfg.Messages.Take(); len(letters) != 0 {
		t.Errorf("a letter left for %.20s", letters[0].To)
	}
	c.expect("2:UNAVAILABLE 3:UNAVAILABLE")
}
