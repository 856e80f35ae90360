package db_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lamina-mmo/lamina/internal/harness/cutproxy"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

func TestAResendGetsTheFirstOutcome(t *testing.T) {
	d := newDatabase(t)
	first, second := d.start(), d.start()
	first.do(earn(1, 1, 5)).want(1005).wantReplayed(false)
	first.do(earn(1, 2, -2000)).wantCode("NOT_ENOUGH_GOLD").wantReplayed(false)
	first.do(earn(1, 3, 5000)).want(6005)

	second.do(earn(1, 1, 5)).want(1005).wantReplayed(true)
	refused := second.do(earn(1, 2, -2000)).wantCode("NOT_ENOUGH_GOLD").wantReplayed(true)
	if got := packets.RefusalOf(refused.Err).Message; got != "995 short" {
		t.Errorf("the replayed refusal says %q", got)
	}
	second.do(newCall(key(1, 1), "update_hp", 1, 5)).wantCode(packets.OutcomeUnknown)
	d.want("SELECT gold + hp FROM purses WHERE player_id = 1", 6105)
}

func TestAReceiptBelongsToOneRequest(t *testing.T) {
	d := newDatabase(t)
	r := d.start()
	request := func(body byte, seq, index int64) *call {
		c := earn(1, seq, int64(body))
		c.Key.Request[15], c.Key.Index = body, index
		return r.do(c)
	}
	request(1, 7, -5).want(1001)
	for _, index := range []int64{-5, 0, math.MinInt64, math.MaxInt64} {
		request(200, 7, index).wantCode(packets.SeqReused)
	}
	request(1, 7, -5).want(1001).wantReplayed(true)
	request(1, 7, 1).want(1002).wantReplayed(false)

	// An earlier release stored no digest, so nobody can tell whose receipt this is.
	d.exec("UPDATE lamina.receipts SET request = NULL")
	request(1, 7, 1).wantCode(packets.StaleSeq)
	request(1, 7, 2).wantCode(packets.StaleSeq)
	request(1, 8, 1).want(1003)
}

func TestAReceiptThatCannotBeReadIsNoPlainFailure(t *testing.T) {
	r := newDatabase(t).start()
	r.do(earn(1, 1, 5)).want(1005)
	r.do(scanning(earn(1, 1, 5), func(queue.Rows) error { return errors.New("unreadable") })).wantCode(packets.OutcomeUnknown)
}

func TestAReplayHasEveryRowAndNull(t *testing.T) {
	r := newDatabase(t).start()
	for range 2 {
		var got string
		c := newCall(key(1, 1), "samples", 2)
		c.Scan = func(rows queue.Rows) error {
			for got = ""; rows.Next(); {
				var n int
				var word []byte
				var numbers []int64
				if err := rows.Scan(&n, &word, &numbers); err != nil {
					return err
				}
				got += fmt.Sprintf("%d %q %v %v %v;", n, word, word == nil, numbers, numbers == nil)
			}
			return rows.Err()
		}
		if r.do(c).want(0); got != `1 "xx" false [1] false;2 "" false [] false;3 "" true [] true;` {
			t.Errorf("got %s", got)
		}
	}
}

func TestOneKeySentManyTimesAtOnceRunsOnce(t *testing.T) {
	d := newDatabase(t)
	rigs := []*rig{d.start(), d.start()}
	var calls []*call
	for player := int64(1); player <= 20; player++ {
		for i := range 4 {
			calls = append(calls, earn(player, 1, 1))
			rigs[i%2].send(calls[len(calls)-1])
		}
	}
	ran := 0
	for _, c := range calls {
		if !c.want(1001).Replayed {
			ran++
		}
	}
	if ran != 20 {
		t.Errorf("%d calls say that they ran, want 20", ran)
	}
	d.want("SELECT sum(gold - 1000) FROM purses", 20)
}

func TestAnOldEpochIsRefused(t *testing.T) {
	d := newDatabase(t)
	r := d.start()
	r.do(earn(1, 1, 5)).want(1005)

	commitLogin := d.hold("SELECT log_in(1)")
	late := earn(1, 2, 5)
	r.send(late)
	d.waitForBlocked(1)
	r.do(earn(2, 1, 5)).want(1005)
	commitLogin()
	late.wantCode(packets.Replaced)

	r.do(earn(1, 1, 5)).want(1005).wantReplayed(true)
	r.do(earn(999, 1, 5)).wantCode(packets.Replaced)
	resumed := earn(1, 2, 5)
	resumed.Key.Epoch = 2
	r.do(resumed).want(1010)
}

func TestALoginSeesEveryWriteThatItDoesNotFence(t *testing.T) {
	d := newDatabase(t)
	var calls []*call
	for player := int64(1); player <= 10; player++ {
		calls = append(calls, newCall(noKey, "log_in", player), earn(player, 1, 1))
	}
	d.startWith(calls)
	for i := 0; i < len(calls); i += 2 {
		if write := calls[i+1].wait(); write.Err == nil {
			calls[i].want(1)
		} else {
			write.wantCode(packets.Replaced)
			calls[i].want(0)
		}
	}
}

func TestABarrierWaitsForThePlayersWrites(t *testing.T) {
	d := newDatabase(t)
	here, elsewhere := d.start(), d.start()
	open := d.closeGate()
	write, near, far := newCall(key(1, 1), "earn_at_gate", 1), barrier(1), barrier(1)
	far.Key.Epoch = 99
	here.send(write, near)
	d.waitForBlocked(1)
	elsewhere.send(far)
	d.waitForBlocked(2)
	here.do(barrier(2)).want(0)
	near.wantPending()
	far.wantPending()
	open()
	far.want(0)
	d.want("SELECT gold(1)", 1001)
	near.want(0)
	d.want("SELECT count(*) FROM lamina.receipts", 1)
}

func TestALostCommitIsSettled(t *testing.T) {
	d := newDatabase(t)
	proxy := d.proxy()
	r := d.start(through(proxy), func(c *db.Config) { c.IdleTransactionTimeout = time.Second })
	for i, cut := range []cutproxy.Cut{cutproxy.AfterCommit, cutproxy.BeforeCommit} {
		seq := int64(i + 1)
		sprung := proxy.CutOnce(cut, "public.earn")
		r.do(earn(1, seq, 1)).want(1000 + seq).wantReplayed(false)
		<-sprung
		sprung = proxy.CutOnce(cut, "public.earn")
		r.do(newCall(noKey, "earn", 2, 1)).want(1000 + seq).wantReplayed(false)
		<-sprung
		sprung = proxy.CutOnce(cut, "public.earn")
		r.do(earn(3, seq, -2000)).wantCode("NOT_ENOUGH_GOLD").wantReplayed(false)
		<-sprung
	}
	d.want("SELECT sum(gold - 1000) FROM purses", 4)
}

func TestACommitThatCannotBeSettledSaysSo(t *testing.T) {
	d := newDatabase(t)
	proxy := d.proxy()
	r := d.start(through(proxy))
	proxy.CutOnce(cutproxy.AfterCommitForGood, "public.earn")
	doubtful, behind := earn(1, 1, 5), earn(1, 2, 7)
	r.send(doubtful, behind)
	doubtful.wantCode(packets.OutcomeUnknown)
	behind.wantCode(packets.Unavailable)

	proxy.SetDown(false)
	eventually(t, "the database to be back", r.Available)
	r.do(earn(1, 1, 5)).want(1005).wantReplayed(true)
	d.want("SELECT gold(1)", 1005)
}

func TestPruningLeavesAFloor(t *testing.T) {
	d := newDatabase(t)
	r := d.start()
	r.do(earn(1, 4, 1)).want(1001)
	r.do(earn(1, queue.NoSeq, 1)).want(1002)
	r.do(earn(2, 9, 1)).want(1001)
	r.do(earn(3, 9, 1)).want(1001)
	d.exec(`UPDATE lamina.logins SET epoch = 2, login = 2 WHERE player_id = 2;
		INSERT INTO lamina.receipts SELECT 4, 1, n / 2, n % 2, n, now(), '', '' FROM generate_series(0, 4999) n`)
	d.want("SELECT (lamina.receipt_seqs(4, 1) = ARRAY(SELECT generate_series(1476::bigint, 2499)))::int", 1)
	d.want("SELECT (lamina.receipt_seqs(1, 1) = '{4}' AND lamina.receipt_seqs(1, 2) = '{}')::int", 1)
	d.exec("UPDATE lamina.receipts SET stored_at = now() - interval '2 hours'")
	r.do(earn(1, 5, 1)).want(1003)

	unlock := d.hold("SELECT FROM lamina.logins WHERE player_id = 3 FOR UPDATE")
	d.start() // A layer prunes when it starts.
	d.waitFor("SELECT count(*) FROM lamina.receipts", 2)
	unlock()
	d.want("SELECT (array_agg(pruned_seq ORDER BY player_id) = '{4,-1,-1,2499}')::int FROM lamina.logins WHERE player_id <= 4", 1)
	r.do(earn(1, 4, 1)).wantCode(packets.StaleSeq)
	r.do(earn(1, 5, 1)).want(1003).wantReplayed(true)
	r.do(earn(3, 9, 1)).want(1001).wantReplayed(true)
	r.do(earn(1, queue.NoSeq, 1)).want(1004)
}

func TestAResendNeverRunsWhileItsReceiptIsPruned(t *testing.T) {
	d := newDatabase(t)
	r := d.start(func(c *db.Config) { c.KeepReceipts = time.Millisecond })
	for seq := int64(1); seq <= 3; seq++ {
		r.do(earn(1, seq, 1)).want(1000 + seq)
		for deadline := time.Now().Add(patience); ; {
			resend := r.do(earn(1, seq, 1))
			if resend.Err != nil || time.Now().After(deadline) {
				resend.wantCode(packets.StaleSeq)
				break
			}
			resend.want(1000 + seq)
		}
	}
	d.want("SELECT gold(1)", 1003)
}

// Whatever mix of writes, refusals, resends and cut commits comes at once, each
// player's answers are those of running its requests once each, in order.
func TestAnswersMatchASerialModel(t *testing.T) {
	d := newDatabase(t)
	proxy := d.proxy()
	r := d.start(through(proxy))
	type request struct{ amount, after int64 }
	spent, history := map[int64]int64{}, map[int64][]request{}
	rapid.Check(t, func(rt *rapid.T) {
		if cut := rapid.IntRange(0, 15).Draw(rt, "cut"); cut >= 14 {
			proxy.CutOnce(cutproxy.Cut(cut-13), "public.earn")
		}
		wants := map[*call]int64{}
		for range rapid.IntRange(1, 12).Draw(rt, "calls") {
			player := rapid.Int64Range(1, 8).Draw(rt, "player")
			seq := max(0, len(history[player])-rapid.IntRange(0, 1).Draw(rt, "resend"))
			if seq == len(history[player]) {
				amount := rapid.SampledFrom([]int64{-5000, -600, 300}).Draw(rt, "amount")
				after := 1000 - spent[player] + amount
				if history[player] = append(history[player], request{amount, after}); after >= 0 {
					spent[player] -= amount
				}
			}
			c := earn(player, int64(seq), history[player][seq].amount)
			wants[c] = history[player][seq].after
			r.send(c)
		}
		for c, after := range wants {
			if after >= 0 {
				c.want(after)
			} else if c.wait(); c.Err == nil || !strings.HasSuffix(c.Err.Error(), fmt.Sprintf(": %d short", -after)) {
				rt.Errorf("%v gave %v, want %d short", c.Statement, c.Err, -after)
			}
		}
	})
}
