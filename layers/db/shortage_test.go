package db_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/packets"
)

const endConnections = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"

func TestAFullDiskIsReportedOnce(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip(err)
	}
	t.Parallel()
	postgres := pgtest.Private(t)
	d := setUp(t, postgres.URL(), 200)
	// Two empty tables get files that cannot grow.
	var files []string
	conn := d.connect()
	for _, table := range []string{"lamina.receipts", "lamina.space_probe"} {
		var file string
		if err := conn.QueryRow(t.Context(), "SELECT pg_relation_filepath($1)", table).Scan(&file); err != nil {
			t.Fatal(err)
		}
		file = postgres.DataDir() + "/" + file
		if files = append(files, file); os.Rename(file, file+".kept") != nil || os.Symlink("/dev/full", file) != nil {
			t.Fatal("cannot replace", file)
		}
	}
	_ = conn.Close(context.Background())

	r := d.start()
	var writes []*call
	for player := int64(1); player <= 200; player++ {
		writes = append(writes, earn(player, 1, 1))
	}
	r.send(writes...)
	for _, c := range writes {
		c.wantCode(packets.Unavailable)
	}
	r.awaitTrouble("the database's disk is full")
	r.do(newCall(noKey, "gold", 1)).want(1000)
	d.want("SELECT lamina.has_space()::int", 0)
	if lines := r.log.count(`"warn"`) + r.log.count(`"error"`); lines > 20 {
		t.Errorf("the log has %d lines", lines)
	}

	for _, file := range files {
		if err := os.Rename(file+".kept", file); err != nil {
			t.Fatal(err)
		}
	}
	d.exec(endConnections) // They have the old files open.
	r.awaitTrouble("")
	r.do(earn(1, 1, 1)).want(1001)
}

func TestAReservedConnectionOutlastsAShortage(t *testing.T) {
	d := newDatabase(t)
	role := fmt.Sprintf("scarce_%d", rand.Uint32())
	d.exec(fmt.Sprintf(`CREATE ROLE %s LOGIN IN ROLE pg_read_all_data, pg_write_all_data`, role))
	limit := func(n int) { d.exec(fmt.Sprintf("ALTER ROLE %s CONNECTION LIMIT %d", role, n)) }
	r := d.start(func(c *db.Config) { c.URL, c.Reserved = c.URL+"&user="+role, []string{"public.update_hp"} })
	d.waitFor(fmt.Sprintf("SELECT count(*) FROM pg_stat_activity WHERE usename = '%s'", role), 2)

	limit(0)
	waiting := earn(1, 1, 1)
	r.send(waiting)
	r.awaitTrouble("the database has no connections left")
	r.do(newCall(noKey, "update_hp", 2, 1)).want(101)
	limit(-1)
	r.awaitTrouble("")

	// Now it loses those that it had.
	limit(0)
	d.exec(endConnections)
	r.awaitTrouble("the database has no connections left")
	limit(-1)
	r.awaitTrouble("")
	r.settled(func() *call { return earn(1, 1, 1) }).want(1001)
}

func TestPruningCostsTheSameThroughoutABackup(t *testing.T) {
	d := newDatabase(t)
	d.exec(`INSERT INTO lamina.receipts
		SELECT 1, 1, n, 0, n, now() - interval '2 hours' + n * interval '1 ms', '', '' FROM generate_series(1, 30000) n`)
	endBackup := d.hold("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM purses")
	conn := d.connect()
	defer func() { _ = conn.Close(context.Background()) }()
	// prune returns how many index entries a step reads. The counter may hold those of earlier steps.
	prune := func(want int64) int64 {
		const read = "pg_stat_get_xact_tuples_returned('lamina.receipts_stored_at'::regclass)"
		var before, pruned, after int64
		err := conn.QueryRow(t.Context(), "SELECT "+read+", lamina.prune_receipts(3600000, 1000), "+read).Scan(&before, &pruned, &after)
		if err != nil || pruned != want {
			t.Fatalf("pruned %d, %v; want %d", pruned, err, want)
		}
		return after - before
	}
	for range 30 {
		if read := prune(1000); read > 2500 {
			t.Fatalf("a step read %d entries", read)
		}
	}
	// One that is behind the scan goes once no snapshot is held.
	d.exec("INSERT INTO lamina.receipts VALUES (2, 1, 1, 0, 1, now() - interval '3 hours', '', '')")
	endBackup()
	d.waitFor("SELECT lamina.prune_receipts(3600000, 1000)", 1)
}

func TestADistantDatabaseBatchesAndCostsAsANearOne(t *testing.T) {
	t.Parallel()
	d := setUp(t, pgtest.URL(t), 200)
	d.exec(`CREATE FUNCTION refuse_slowly() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.03); RETURN earn(1, -5000); END'`)
	link, url := d.wire()
	const oneWay = 15 * time.Millisecond
	link.Delay(oneWay)
	r := d.start(func(c *db.Config) { c.URL = url })
	eventually(t, "200 calls in few commits", func() bool {
		var calls []*call
		for range 200 {
			calls = append(calls, newCall(noKey, "transaction_id"))
		}
		r.send(calls...)
		commits := map[int64]bool{}
		for _, c := range calls {
			commits[c.wait().value] = true
		}
		return len(commits) <= 10
	})

	seq := int64(0)
	eventually(t, "each call to be charged for its own work", func() bool {
		seq++
		cheap, dear := earn(1, seq, 0), newCall(key(2, seq), "earn_slowly", 2, 0.01)
		refused := newCall(key(3, seq), "refuse_slowly")
		r.send(dear, cheap, refused)
		return cheap.wait().Cost > 0 && cheap.Cost < time.Millisecond && refused.wait().Cost > 20*time.Millisecond &&
			dear.wait().Cost >= 10*time.Millisecond && dear.Cost < 2*oneWay
	})

	// A wait for somebody else's lock is not charged.
	unlock := d.hold("SELECT FROM purses WHERE player_id = 1 FOR UPDATE")
	blocked := earn(1, seq+1, 0)
	r.send(blocked)
	d.waitForBlocked(1)
	unlock()
	if blocked.want(1000); blocked.Cost > 100*time.Millisecond {
		t.Errorf("the blocked call cost %v", blocked.Cost)
	}
}

func TestRefusalsCostADistantDatabaseNoRoundTrips(t *testing.T) {
	t.Parallel()
	d := setUp(t, pgtest.URL(t), 24)
	d.exec(`CREATE FUNCTION earn_or_refuse(player bigint, refuse boolean) RETURNS bigint LANGUAGE sql AS
		'SELECT earn(player, 1); SELECT earn(player, -5000) WHERE refuse; SELECT txid_current()'`)
	link, url := d.wire()
	link.Delay(15 * time.Millisecond)
	r := d.start(func(c *db.Config) { c.URL, c.Workers = url, 1 })
	var seq, earned int64
	// round has every other player refused, and returns in how many commits the rest were stored.
	round := func(meanwhile func()) int {
		seq++
		var calls []*call
		for player := int64(1); player <= 24; player++ {
			calls = append(calls, newCall(key(player, seq), "earn_or_refuse", player, player%2 == 1))
		}
		r.send(calls...)
		meanwhile()
		commits := map[int64]bool{}
		for i, c := range calls {
			if refused := c.wait().Err != nil; refused != (i%2 == 0) {
				t.Fatalf("call %d gave %v", i, c.Err)
			} else if !refused {
				commits[c.value] = true
				earned++
			}
		}
		return len(commits)
	}
	eventually(t, "twelve refusals to fit in two batches", func() bool { return round(func() {}) <= 2 })

	// A call that waits for a lock in vain is undone in the same way, and runs again.
	unlock := d.hold("SELECT FROM purses WHERE player_id = 4 FOR UPDATE")
	round(func() {
		d.waitFor(fmt.Sprint("SELECT count(*) FROM lamina.receipts WHERE seq = ", seq), 23)
		unlock()
	})
	d.want("SELECT sum(gold - 1000) FROM purses", earned)
}
