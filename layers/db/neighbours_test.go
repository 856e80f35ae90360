package db_test

import (
	"database/sql/driver"
	"errors"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// among runs odd, a call of player 1, in the middle of a batch whose other calls must succeed.
func among(d database, odd *call, changes ...func(*db.Config)) *rig {
	d.t.Helper()
	before := d.number("SELECT gold(2)")
	others := []*call{earn(2, before, 1), earn(3, before, 1), earn(4, before, 1), earn(5, before, 1)}
	r := d.startWith([]*call{others[0], others[1], odd, others[2], others[3]}, changes...)
	for _, c := range others {
		c.want(before + 1)
	}
	d.want("SELECT sum(gold) FROM purses WHERE player_id BETWEEN 2 AND 5", 4*(before+1))
	return r
}

func scanning(c *call, scan func(queue.Rows) error) *call {
	c.Scan = scan
	return c
}

type badArgument struct{}

func (badArgument) Value() (driver.Value, error) { return nil, errors.New("argument amount: no") }

func TestCallsShareCommits(t *testing.T) {
	d := newDatabase(t)
	r := d.start()
	eventually(t, "200 calls in few commits", func() bool {
		var calls []*call
		for range 200 {
			calls = append(calls, newCall(noKey, "transaction_id"))
		}
		r.send(calls...)
		commits := map[int64]int{}
		for _, c := range calls {
			if commits[c.wait().value]++; commits[c.value] > 96 {
				t.Fatalf("more than 96 calls gave %d, %v", c.value, c.Err)
			}
		}
		return len(commits) <= 10
	})
}

func TestAFailureCostsOnlyItsCall(t *testing.T) {
	d := newDatabase(t)
	for text, odd := range map[string]*call{
		"as asked":             newCall(key(1, 1), "earn_then_raise", 1, "22012", 1000),
		"does not exist":       newCall(key(1, 1), "missing"),
		"argument 2, a []bool": newCall(key(1, 1), "earn", 1, []bool{true}),
		"argument amount: no":  newCall(key(1, 1), "earn", 1, badArgument{}),
		"invalid byte":         newCall(key(1, 1), "claim", "a\x00b"),
		"larger than 16 MiB":   newCall(key(1, 1), "samples", 17<<20),
		"may not be negative":  newCall(key(-1, 1), "earn", 1, 1),
		"unreadable":           scanning(earn(1, 1, 1), func(queue.Rows) error { return errors.New("unreadable") }),
		"panicked: oh no":      scanning(earn(1, 1, 1), func(queue.Rows) error { panic("oh no") }),
		"cannot scan NULL":     newCall(noKey, "gold", 999),
	} {
		r := among(d, odd)
		odd.wantFailure(text)
		r.Stop()
	}
	d.want("SELECT gold(1)", 1000)
	d.want("SELECT count(*) FROM lamina.receipts WHERE player_id <= 1", 0)
}

// Once a routine is known to be quick its calls go in one pipeline, so those
// after a rejected one have already run.
func TestARefusalInMidPipelineUndoesOnlyItself(t *testing.T) {
	d := newDatabase(t)
	r := d.start()
	notFound := func(queue.Rows) error { return packets.Errorf(packets.NotFound, "") }
	for seq := int64(1); seq <= 10; seq++ {
		calls := []*call{
			earn(1, seq, 1), scanning(earn(2, seq, 1), notFound), earn(3, seq, 1),
			earn(4, seq, -5000), earn(5, seq, 1), newCall(noKey, "gold", 2),
		}
		r.send(calls...)
		calls[0].want(1000 + seq)
		calls[1].wantCode(packets.NotFound)
		calls[2].want(1000 + seq)
		calls[3].wantCode("NOT_ENOUGH_GOLD")
		calls[4].want(1000 + seq)
		calls[5].want(1000)
	}
	d.want("SELECT sum(gold - 1000) FROM purses", 30)
	d.want("SELECT count(*) FROM lamina.receipts", 50)
}

func TestAFailedReadSparesOtherReads(t *testing.T) {
	r := newDatabase(t).start()
	for range 5 {
		calls := []*call{
			newCall(noKey, "gold", 1), newCall(noKey, "gold", 999), newCall(noKey, "gold", 2),
			newCall(noKey, "gold", "one"), newCall(noKey, "gold", 3),
		}
		r.send(calls...)
		calls[1].wantFailure("NULL")
		calls[3].wantFailure("invalid input")
		for i := 0; i < len(calls); i += 2 {
			calls[i].want(1000)
		}
	}
}

func TestADeferredConstraintFailsOnlyItsCall(t *testing.T) {
	d := newDatabase(t)
	d.exec("SELECT claim('king')")
	odd := newCall(key(1, 1), "claim", "king")
	among(d, odd)
	odd.wantFailure("23505")
}

func TestACallThatKillsItsConnectionFailsAlone(t *testing.T) {
	d := newDatabase(t)
	odd := newCall(key(1, 1), "earn_then_die", 1)
	among(d, odd)
	odd.wantCode(packets.Unavailable)
	d.want("SELECT gold(1)", 1000)
}

func TestABlockedCallHoldsNobodyUp(t *testing.T) {
	d := newDatabase(t)
	open := d.closeGate()
	odd := newCall(key(1, 1), "earn_at_gate", 1)
	r := among(d, odd)
	// More than there are connections.
	var blocked []*call
	for player := int64(10); player < 40; player++ {
		blocked = append(blocked, newCall(key(player, 1), "earn_at_gate", player))
	}
	r.send(blocked...)
	r.do(earn(6, 1, 1)).want(1001)
	odd.wantPending()
	open()
	for _, c := range append(blocked, odd) {
		c.want(1001)
	}
}

func TestTimeoutsGiveUnavailable(t *testing.T) {
	d := newDatabase(t)
	d.closeGate()
	for packet, odd := range map[string]*call{
		"DB_EARN_SLOWLY_REQ":  newCall(key(1, 1), "earn_slowly", 1, 31337.0),
		"DB_EARN_AT_GATE_REQ": newCall(key(1, 1), "earn_at_gate", 1),
	} {
		r := among(d, odd, func(c *db.Config) { c.StatementTimeout, c.LockTimeout = time.Second, 500*time.Millisecond })
		odd.wantCode(packets.Unavailable)
		if !r.log.has(`"level":"warn","packet":"`+packet) || r.log.has("31337") {
			t.Errorf("the log should name %s and no argument", packet)
		}
	}
	d.want("SELECT gold(1)", 1000)
}

func TestManySlowSavesAllGetThrough(t *testing.T) {
	d := newDatabase(t)
	var saves []*call
	for player := int64(1); player <= 100; player++ {
		saves = append(saves, newCall(key(player, queue.NoSeq), "earn_slowly", player, 0.2))
	}
	r := d.startWith(saves)
	r.do(earn(101, 1, 1)).want(1001)
	saves[99].wantPending()
	for _, c := range saves {
		c.want(1001)
	}
}

func TestConflictsAreRetried(t *testing.T) {
	d := newDatabase(t)
	r := d.start()
	for i, state := range []string{"40001", "40P01"} {
		d.exec("SELECT setval('tries', 1, false)")
		r.do(newCall(key(1, int64(i)), "earn_then_raise", 1, state, 4)).want(1001 + int64(i))
	}
	r.do(newCall(key(1, 2), "earn_then_raise", 1, "40001", 1000)).wantCode(packets.Unavailable)

	there, back := newCall(key(2, 1), "transfer", 1, 2, 3, 0.3), newCall(key(3, 1), "transfer", 2, 3, 2, 0.3)
	r.send(there, back)
	if err := errors.Join(there.wait().Err, back.wait().Err); err != nil {
		t.Errorf("opposite transfers failed: %v", err)
	}
	d.want("SELECT count(*) FROM transfers", 2)
	d.want("SELECT sum(abs(gold - 1000)) FROM purses", 2)
}

func TestAChangedResultTypeIsPreparedAgain(t *testing.T) {
	d := newDatabase(t)
	r := d.start()
	r.do(newCall(key(1, 1), "update_hp", 1, 1)).want(101)
	d.exec(`DROP FUNCTION update_hp;
		CREATE FUNCTION update_hp(player bigint, delta int) RETURNS bigint LANGUAGE sql AS 'SELECT 7'`)
	r.do(newCall(key(1, 2), "update_hp", 1, 1)).want(7)
	r.do(newCall(key(1, 1), "update_hp", 1, 1)).want(101).wantReplayed(true)
}

func TestARefusalAfterALongRunOfSuccessesCostsOnlyItsCall(t *testing.T) {
	const players, rounds = 60, 45
	d := setUp(t, pgtest.URL(t), players)
	r := d.start()
	var earned [players + 1]int64
	for seq := int64(1); seq <= rounds; seq++ {
		var calls []*call
		for player := int64(1); player <= players; player++ {
			calls = append(calls, earn(player, seq, 1))
		}
		refused := -1
		if seq%15 == 0 { // by now the calls share savepoints
			refused = int(seq)
			calls[refused] = earn(seq+1, seq, -1e6)
		}
		r.send(calls...)
		for i, c := range calls {
			if i == refused {
				c.wantCode("NOT_ENOUGH_GOLD")
				continue
			}
			earned[i]++
			c.want(1000 + earned[i])
		}
	}
	d.want("SELECT sum(gold - 1000)::bigint FROM purses", players*rounds-3)
	d.want("SELECT count(*) FROM lamina.receipts", players*rounds)
}

func TestReadsAreNotChargedForTheirWaitForALockedTable(t *testing.T) {
	d := newDatabase(t)
	r := d.start()
	r.do(newCall(noKey, "gold", 1)).want(1000)
	// After a few timeouts the routine counts as slow, and the later calls run alone from the start.
	for range 6 {
		unlock := d.hold("LOCK TABLE purses")
		c := newCall(noKey, "gold", 1)
		r.send(c)
		d.waitForBlocked(1)
		unlock()
		if c.want(1000); c.Cost > 100*time.Millisecond {
			t.Fatalf("a read that waited for the lock cost %v", c.Cost)
		}
	}
}
