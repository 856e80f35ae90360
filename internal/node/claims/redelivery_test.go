package claims_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
)

// strand has an actor acknowledge some messages, and then fail and find the database away.
func (w *world) strand(orders ...string) *ct.Player {
	w.Panics = true
	ann := w.Login("Ann")
	w.askLater(w.LocalServer, "a", "sleep panic")
	for _, order := range orders {
		ct.Call(ann, &gamepb.CLGS_SELL_REQ{Item: order, Count: 1})
	}
	w.away = true
	w.Advance(2 * time.Second)
	w.events = nil
	return ann
}

func TestMessagesThatWaitForAReloadKeepTheirOrder(t *testing.T) {
	w := start(t, 1, nil)
	ann := w.strand(strings.Fields("1 2 3 4 5 6 7 8")...)
	w.away = false
	ct.Call(ann, &gamepb.CLGS_SELL_REQ{Item: "9", Count: 1})
	w.Advance(10 * time.Second)
	w.want("the events", w.events, "[load a 1 2 3 4 5 6 7 8 9]")
}

func TestMessagesThatComeDuringASlowReloadKeepTheirOrder(t *testing.T) {
	w := start(t, 1, nil)
	w.strand("1", "2")
	w.away, w.onLoad = false, func(t *user.Turn, _ *counter) { user.Sleep(t, 2*time.Second) }
	for _, order := range strings.Fields("3 4 5 6 7 8") {
		_ = w.Do(func(t *user.Turn) error {
			user.Notify(t, w.kinds[t.Shard()].At("a"), &clusterpb.GSGS_WHISPER_NOT{Text: order})
			return nil
		})
		w.Advance(130 * time.Millisecond)
	}
	w.Advance(10 * time.Second)
	w.want("the events", w.events, "[load a 1 2 3 4 5 6 7 8]")
}

func TestMessagesThatCameDuringTheLoadAreNotOvertakenIfTheActorFails(t *testing.T) {
	w := start(t, 1, nil)
	w.Panics = true
	notify := func(orders ...string) {
		_ = w.Do(func(t *user.Turn) error {
			for _, order := range orders {
				user.Notify(t, w.kinds[t.Shard()].At("a"), &clusterpb.GSGS_WHISPER_NOT{Text: order})
			}
			return nil
		})
	}
	notify("sleep panic", "1")
	w.Advance(500 * time.Millisecond)
	notify("2")
	w.Advance(5 * time.Second)
	w.wantEvents("load a", "load a", "1", "2")
}

func TestAMessageWhoseSenderHasGivenUpDuringTheLoadDoesNotRun(t *testing.T) {
	w := start(t, 1, nil)
	w.onLoad = func(t *user.Turn, _ *counter) { user.Sleep(t, 20*time.Second) }
	err := w.Do(func(t *user.Turn) error {
		return user.Send(t, w.kinds[t.Shard()].At("a").Within(time.Second), &clusterpb.GSGS_WHISPER_NOT{Text: "late"})
	})
	w.want("the refusal", packets.CodeOf(err), packets.Unavailable)
	w.Advance(30 * time.Second)
	w.wantEvents("load a")
}

func TestAMessageThatTheNextOwnerCannotHandleHoldsUpNoOthers(t *testing.T) {
	w := start(t, 1, func(w *world, counters *user.Actor[string, counter]) {
		if len(w.kinds) == 1 {
			user.ReceiveOn(counters, func(*counter, *user.Turn, *clusterpb.GSGS_SOCIAL_NOT) error { return nil })
		}
	})
	w.Panics = true
	w.askLater(w.LocalServer, "a", "sleep panic")
	_ = w.Do(func(t *user.Turn) error {
		user.Notify(t, w.kinds[t.Shard()].At("a"), &clusterpb.GSGS_SOCIAL_NOT{})
		user.Notify(t, w.kinds[t.Shard()].At("a"), &clusterpb.GSGS_WHISPER_NOT{Text: "add"})
		return nil
	})
	w.away = true
	w.Advance(2 * time.Second)
	w.AddServer()
	w.Shard.Clock().After(2*time.Second, func() { w.away = false })
	w.want("the exit", w.TryStop(), "stopped with 1 unsaved: counter a")
	w.want("the rows", w.stored(), 1)
}

func TestMessagesKeepTheirOrderIfTheActorFailsAgain(t *testing.T) {
	w := start(t, 1, nil)
	w.strand("1", "panic", "2", "add panic", "3", "4")
	w.away = false
	w.Advance(10 * time.Second)
	w.want("the events", slices.DeleteFunc(w.events, func(e string) bool { return e == "load a" }), "[1 2 3 4]")
	w.want("the rows", w.stored(), 1)
}

func TestAStopDeliversTheMessagesThatWaitForAReload(t *testing.T) {
	for _, linked := range []bool{true, false} {
		w := start(t, 1, nil)
		w.strand("add", "add", "add")
		if !linked {
			w.Shard.Cluster.Receive(queue.Delivery{Event: queue.Closed})
		}
		w.Shard.Clock().After(2*time.Second, func() { w.away = false })
		w.Stop()
		w.want("the rows", w.stored(), 3)
	}
}

func TestAStopUnloadsAnActorThatNeverStopsSending(t *testing.T) {
	w := start(t, 1, func(w *world, counters *user.Actor[string, counter]) {
		saving(w, counters)
		nowhere := user.NewActor[string, counter](w.registry, "nowhere", func(t *user.Turn, _ string) (*counter, error) {
			user.Sleep(t, 2*time.Second) // so each message is on its way for longer than a tick
			return nil, packets.Errorf(packets.NotFound, "no such actor")
		})
		user.ReceiveOn(nowhere, func(*counter, *user.Turn, *clusterpb.GSGS_WHISPER_NOT) error { return nil })
		counters.OnTick(time.Second, func(_ *counter, t *user.Turn) error {
			user.Notify(t, nowhere.At(t.Now().String()), &clusterpb.GSGS_WHISPER_NOT{})
			return nil
		})
	})
	w.ask(w.LocalServer, "a", "")
	w.Advance(2 * time.Second)
	w.Stop()
	w.wantEvents("load a", "unload-a")
}

func TestTimersGoOnAfterTheShardHasLostItsClaims(t *testing.T) {
	w := start(t, 1, nil)
	w.onLoad = func(t *user.Turn, _ *counter) {
		w.kinds[t.Shard()].After(t, 10*time.Second, func(c *counter, t *user.Turn) error { return w.obey(c, t, "timer") })
	}
	w.ask(w.LocalServer, "a", "")
	w.Exec(t, `UPDATE lamina.shard_leases SET revoked = true`)
	w.Advance(15 * time.Second)
	w.wantEvents("load a", "load a", "timer")
}

func TestARequestThatIsTooLargeToForwardIsRefused(t *testing.T) {
	w := start(t, 1, nil)
	ct.Refused(w.Login("Ann"), packets.BadRequest, &gamepb.CLGS_BUY_REQ{Item: strings.Repeat(" ", 600<<10)})
}
