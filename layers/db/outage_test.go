package db_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/cutproxy"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

func TestBrokenConnectionsAreReplacedUnseen(t *testing.T) {
	d := newDatabase(t)
	proxy := d.proxy()
	r := d.start(through(proxy))
	for seq := int64(1); seq <= 4; seq += 2 {
		r.do(earn(1, seq, 1)).want(1000 + seq)
		d.exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'rig' AND datname = current_database()")
		r.do(earn(1, seq+1, 1)).want(1001 + seq)
		proxy.CutAll()
	}
}

func TestAServerFrozenInMidPipelineLosesItsLocks(t *testing.T) {
	d := newDatabase(t)
	proxy := d.proxy()
	frozen := d.start(through(proxy), func(c *db.Config) { c.StatementTimeout, c.IdleTransactionTimeout = time.Second, time.Second })
	stalled := proxy.CutOnce(cutproxy.StallAtCommit, "public.earn")
	write := earn(1, 1, 5)
	frozen.send(write)
	<-stalled
	frozen.Stop() // The proxy keeps the backend waiting.
	write.wantCode(packets.OutcomeUnknown)

	healthy := d.start()
	healthy.do(newCall(key(2, 1), "earn", 1, 1)).want(1001)
	eventually(t, "the log line", func() bool { return healthy.log.has("frozen process") })
}

func TestAServerFrozenBetweenRoundTripsLosesItsLocks(t *testing.T) {
	d := newDatabase(t)
	r := d.start(func(c *db.Config) { c.IdleTransactionTimeout = 500 * time.Millisecond })
	frozen, thaw := make(chan struct{}), make(chan struct{})
	freeze := sync.OnceFunc(func() {
		close(frozen)
		<-thaw
	})
	write := earn(1, 1, 5)
	write.Scan = func(rows queue.Rows) error {
		freeze()
		return write.scan(rows)
	}
	r.send(write)
	<-frozen
	d.want("SELECT earn(1, 1)", 1001)
	close(thaw)
	write.want(1006)
}

func TestCallsGetByWithFewerConnections(t *testing.T) {
	d := newDatabase(t)
	role := fmt.Sprintf("scarce_%d", rand.Uint32())
	d.exec(fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD 'secret' CONNECTION LIMIT 3 IN ROLE pg_read_all_data, pg_write_all_data`, role))
	proxy := d.proxy()
	var calls []*call
	for player := int64(1); player <= 10; player++ {
		calls = append(calls, newCall(key(player, 1), "earn_slowly", player, 0.11))
	}
	d.startWith(calls, func(c *db.Config) { c.URL = proxy.URL() + "&password=secret&user=" + role })
	for _, c := range calls {
		c.want(1001)
	}
}

// traffic sends transfers among ten purses, and notes what it was told of each.
type traffic struct {
	stop     atomic.Bool
	running  sync.WaitGroup
	acked    atomic.Int64
	mu       sync.Mutex
	answered map[string][]string // the ids of transfers by code, "" for success
}

func (f *traffic) send(r *rig, player int64) {
	for seq := int64(1); !f.stop.Load(); seq++ {
		id := player<<32 | seq
		c := newCall(key(player, seq), "transfer", id, 1+rand.Int64N(10), 1+rand.Int64N(10), 0.0)
		r.send(c)
		<-c.answered
		code := packets.CodeOf(c.Err)
		if c.Err == nil {
			f.acked.Add(1)
		} else if time.Sleep(20 * time.Millisecond); code == "" {
			r.t.Errorf("a transfer failed with %v", c.Err)
		}
		f.mu.Lock()
		f.answered[code] = append(f.answered[code], fmt.Sprint(id))
		f.mu.Unlock()
	}
}

func TestTransfersSurviveAKillAndAFreeze(t *testing.T) {
	t.Parallel()
	postgres := pgtest.Private(t)
	d := setUp(t, postgres.URL(), 40)
	rigs := []*rig{d.start(), d.start()}
	f := &traffic{answered: map[string][]string{}}
	finish := func() {
		f.stop.Store(true)
		f.running.Wait()
	}
	defer finish()
	for player := range int64(40) {
		f.running.Go(func() { f.send(rigs[player%2], player+1) })
	}
	flows := func() {
		goal := f.acked.Load() + 100
		eventually(t, "transfers to flow", func() bool { return f.acked.Load() > goal && rigs[0].Available() && rigs[1].Available() })
	}
	for _, fault := range [][2]func(){{postgres.Kill, postgres.Restart}, {postgres.Freeze, postgres.Thaw}} {
		flows()
		fault[0]()
		eventually(t, "the outage to be seen", func() bool { return !rigs[0].Available() })
		rigs[0].do(newCall(noKey, "gold", 1)).wantCode(packets.Unavailable)
		fault[1]()
	}
	flows()
	finish()

	stored := func(code string) string {
		return fmt.Sprintf("SELECT count(*) FROM transfers WHERE id = ANY ('{%s}')", strings.Join(f.answered[code], ","))
	}
	d.want("SELECT sum(gold - 1000) FROM purses", 0)
	d.want("SELECT count(*) - count(DISTINCT id) FROM transfers", 0)
	d.want(stored(""), f.acked.Load())
	d.want(stored(packets.Unavailable), 0)
}

func TestStopAnswersEveryCallWithTheDatabaseFrozen(t *testing.T) {
	t.Parallel()
	postgres := pgtest.Private(t)
	r := setUp(t, postgres.URL(), 100).start()
	r.do(earn(1, 0, 1)).want(1001)
	postgres.Freeze()
	defer postgres.Thaw()

	// The layer takes only what it has room for, so the queue fills.
	var calls []*call
	for seq := int64(1); ; seq++ {
		c := earn(1+seq%100, seq, 1)
		if c.t, c.Reply = t, r.replies; !r.calls.Put(&c.Call) {
			break
		}
		calls = append(calls, c)
	}
	r.Stop()
	for _, c := range calls {
		c.wantCode(packets.Unavailable)
	}
	if r.Available() || r.calls.Put(&earn(1, 1, 1).Call) {
		t.Error("a stopped layer offers to take calls")
	}
}
