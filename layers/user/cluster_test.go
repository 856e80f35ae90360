package user_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// whispering sends "NAME TEXT" to that player, or with "*" to all.
func whispering(_ *state, t *user.Turn, text string) error {
	to, text, _ := strings.Cut(text, " ")
	if to == "*" {
		user.Notify(t, user.Everyone(), said(text))
		return nil
	}
	return user.Send(t, user.Named(to), said(text))
}

func cluster(t tester) (w *world, center, a, b *member) {
	w = newWorld(t)
	center, a, b = w.add("center"), w.add("a"), w.add("b")
	a.script, b.script = whispering, whispering
	center.Cluster.Lead(1, w.now.Add(time.Hour))
	w.pass(2 * time.Second)
	return w, center, a, b
}

func TestAPlayerIsReachedWhereverItIs(t *testing.T) {
	w, _, a, b := cluster(t)
	one, two := a.login(1), b.login(2)
	one.say("P2 far", "p3 nobody", "* all")
	one.expect("2:ok 3:NOT_FOUND 4:ok push0:all")
	two.expect("push1:far push0:all")

	two.drop()
	w.pass(time.Minute)
	two = a.login(2)
	one.say("p2 near")
	two.expect("push1:near")
}

func TestWithTheLinkDownOnlyLocalPlayersAreReached(t *testing.T) {
	w, _, a, b := cluster(t)
	one, two := a.login(1), a.login(2)
	b.login(3)
	a.cfg.Deliveries[0].Put(queue.Delivery{Event: queue.Closed})
	w.pass(2 * time.Second)
	one.say("p3 far", "p2 near")
	one.expect("2:UNAVAILABLE 3:ok")
	two.expect("push1:near")
}

func TestAMessageThatWasGivenUpOnDoesNotArriveLate(t *testing.T) {
	w, _, a, b := cluster(t)
	one, two := a.login(1), b.login(2)
	b.frozen = true
	one.say("p2 late")
	w.pass(10 * time.Second)
	if heard := one.take(); len(heard) != 1 || heard[0] == "2:ok" {
		t.Errorf("the sender heard %q", heard)
	}
	b.frozen = false
	two.expect("")
}

func TestMessagesAndRequestsTakeEffectOnceOverALossyLink(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w, center, a, b := cluster(t)
		served := map[int64]int{}
		user.Serve(center.Registry(), func(t *user.Turn, req *clusterpb.GSCS_PARTY_REQ) (*clusterpb.CSGS_PARTY_ACK, error) {
			served[req.PartyId]++
			user.Sleep(t, 300*time.Millisecond)
			return req.NewAck(), nil
		})
		a.script = func(s *state, t *user.Turn, text string) error {
			n, _ := strconv.ParseInt(strings.TrimPrefix(text, "p2 "), 10, 64)
			if _, err := user.Ask(t, builtin.Center(), &clusterpb.GSCS_PARTY_REQ{PartyId: n}); err != nil {
				return err
			}
			return whispering(s, t, text)
		}
		one, two := a.login(1), b.login(2)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		w.copies = func() int { return []int{0, 1, 1, 2}[random.IntN(4)] }

		acknowledged := 0
		for n := 1; n <= 6; n++ {
			one.say(fmt.Sprint("p2 ", n))
			var answer []string
			for range 400 {
				if answer = one.take(); len(answer) > 0 {
					break
				}
				w.pass(50 * time.Millisecond)
			}
			heard := two.take()
			if len(answer) != 1 || len(heard) > 1 || served[int64(n)] > 1 {
				t.Fatalf("message %d: answers %q, arrivals %q, served %d times", n, answer, heard, served[int64(n)])
			}
			if strings.HasSuffix(answer[0], packets.OutcomeUnknown) {
				one = a.login(1) // the player is to be loaded again, which would need a database
			}
			if strings.HasSuffix(answer[0], ":ok") {
				acknowledged++
				if len(heard) != 1 || !strings.HasSuffix(heard[0], fmt.Sprint(":", n)) || served[int64(n)] != 1 {
					t.Fatalf("message %d was acknowledged: arrivals %q, served %d times", n, heard, served[int64(n)])
				}
			}
		}
		if acknowledged == 0 {
			t.Fatalf("nothing got through")
		}
	})
}

func TestASilentCenterIsToldFromOneThatTookTheRequest(t *testing.T) {
	w, center, a, _ := cluster(t)
	user.Serve(center.Registry(), func(t *user.Turn, req *clusterpb.GSCS_PARTY_REQ) (*clusterpb.CSGS_PARTY_ACK, error) {
		user.Sleep(t, time.Second)
		return req.NewAck(), nil
	})
	a.script = func(_ *state, t *user.Turn, _ string) error {
		_, err := user.Ask(t, builtin.Center(), &clusterpb.GSCS_PARTY_REQ{})
		return err
	}
	first, second := a.login(1), a.login(2)
	first.say("taken")
	w.settle()
	center.frozen = true
	w.pass(20 * time.Second)
	second.say("never sent")
	first.expect("2:OUTCOME_UNKNOWN")
	second.expect("2:UNAVAILABLE")

	center.frozen = false
	w.pass(time.Second)
	second.say("recovered")
	w.pass(2 * time.Second)
	second.expect("3:ok")
}

func TestARequestThatMayHaveRunIsNoPlainRefusal(t *testing.T) {
	w, _, a, b := cluster(t)
	user.Serve(b.Registry(), func(_ *user.Turn, req *clusterpb.GSGS_HOLD_REQ) (*clusterpb.GSGS_HOLD_ACK, error) {
		return req.NewAck(), nil
	})
	a.script = func(_ *state, t *user.Turn, text string) error {
		to := user.Server("b")
		if text == "read" {
			to = to.ReadOnly()
		}
		_, err := user.Ask(t, to, &clusterpb.GSGS_HOLD_REQ{})
		return err
	}
	writer, reader := a.login(1), a.login(2)
	b.frozen = true // to the asker, that looks as if it had run the request and died
	writer.say("write")
	reader.say("read")
	w.pass(5 * time.Second)
	writer.expect("2:OUTCOME_UNKNOWN")
	reader.expect("2:UNAVAILABLE")
}

func TestANewLeadersRefusalDoesNotDenyWhatTheOldOneMayHaveDone(t *testing.T) {
	w, old, a, _ := cluster(t)
	standby := w.add("center-2")
	user.Serve(standby.Registry(), func(*user.Turn, *clusterpb.GSCS_PARTY_REQ) (*clusterpb.CSGS_PARTY_ACK, error) {
		return nil, packets.Errorf("NO", "")
	})
	a.script = func(_ *state, t *user.Turn, _ string) error {
		_, err := user.Ask(t, builtin.Center(), &clusterpb.GSCS_PARTY_REQ{})
		return err
	}
	first, second := a.login(1), a.login(2)
	old.frozen = true
	first.say("goes to both")
	w.pass(time.Second)
	standby.Cluster.Lead(2, w.now.Add(time.Hour))
	w.pass(time.Second)
	second.say("goes to the new leader alone")
	first.expect("2:OUTCOME_UNKNOWN")
	second.expect("2:NO")
}

func TestAMemberStopsBesideAnOlderOneOfAnotherRelease(t *testing.T) {
	w := newWorld(t)
	w.now = time.Now()
	m := w.add("a")
	heartbeat, _ := (&clusterpb.Envelope{Kind: clusterpb.Envelope_HEARTBEAT, From: "b", SentMs: 60000}).MarshalVT()
	m.cfg.Deliveries[0].Put(queue.Delivery{Event: queue.Received, Data: heartbeat})
	if err := m.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "b runs another release") {
		t.Errorf("stopped with %v", err)
	}
}
