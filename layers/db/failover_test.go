package db_test

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// A pair is a primary and its standby. Players 1 to 5 have the resume token "token".
type pair struct {
	primary, standby *pgtest.Server
	old, promoted    database
}

func newPair(t *testing.T, synchronous bool) pair {
	t.Parallel()
	p := pair{primary: pgtest.Private(t)}
	p.old = setUp(t, p.primary.URL(), 5)
	p.old.giveTokens()
	p.standby = p.primary.Standby()
	p.promoted = database{t, p.standby.URL()}
	if synchronous {
		p.primary.Set("synchronous_standby_names", "*")
		p.old.waitFor("SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync'", 1)
	}
	return p
}

func (p pair) both(c *db.Config) { c.URL = pgtest.Hosts(p.old.t, p.old.url, p.promoted.url) }

// catchUp waits until the standby has all that the primary has now.
func (p pair) catchUp() {
	position := p.old.number("SELECT (pg_current_wal_lsn() - '0/0')::bigint")
	p.promoted.waitFor(fmt.Sprintf("SELECT (pg_last_wal_replay_lsn() - '0/0' >= %d)::int", position), 1)
}

// failOver promotes a standby that was halted, with no more than it had then.
func (p pair) failOver() {
	p.primary.Kill()
	p.standby.Restart()
	p.standby.Promote()
}

func (d database) giveTokens() {
	d.exec("UPDATE lamina.logins SET token_hash = 'token', token_expires = now() + interval '1 hour'")
}

const liveTokens = "SELECT count(*) FROM lamina.logins l, lamina.find_token(l.player_id, 'token')"

// settled sends a call until the database gives its own answer.
func (r *rig) settled(next func() *call) (c *call) {
	r.t.Helper()
	eventually(r.t, "an answer from the database", func() bool {
		c = r.do(next())
		code := packets.CodeOf(c.Err)
		return code != packets.Unavailable && code != packets.OutcomeUnknown
	})
	return c
}

func (r *rig) awaitTrouble(want string) {
	r.t.Helper()
	eventually(r.t, fmt.Sprintf("the trouble to be %q", want), func() bool { return r.Trouble() == want })
}

func framework(statement queue.Statement) *call {
	c := newCall(noKey, "")
	c.Statement = statement
	return c
}

func (r *rig) logIn(player, seenEpoch int64) (epoch int64) {
	r.t.Helper()
	c := r.settled(func() *call {
		return framework(procs.BeginLogin{PlayerID: player, SeenEpoch: seenEpoch, ServerID: "here"})
	})
	if c.Err != nil {
		r.t.Fatal(c.Err)
	}
	return c.value
}

func earnUnder(epoch, player, seq int64) *call {
	c := earn(player, seq, 1)
	c.Key.Epoch, c.Key.Login = epoch, epoch
	return c
}

func TestNothingIsAcknowledgedWithoutTheSynchronousStandby(t *testing.T) {
	p := newPair(t, true)
	r := p.old.start(p.both)
	r.do(earn(1, 1, 5)).want(1005)

	p.standby.Halt()
	write := earn(1, 2, 5)
	r.send(write)
	// Each cancel leaves a commit that is visible on the primary alone.
	eventually(t, "an answer", func() bool {
		p.primary.CancelReplicationWaits()
		select {
		case <-write.answered:
			return true
		default:
			return false
		}
	})
	write.wantCode(packets.OutcomeUnknown)
	p.old.want("SELECT gold(1)", 1010)
	r.awaitTrouble("the database confirms no commits, as it waits for its synchronous standby")

	// All that was acknowledged is on the standby, so sessions and resends go on.
	p.failOver()
	p.standby.Set("synchronous_standby_names", "")
	r.settled(func() *call { return earn(1, 1, 5) }).want(1005).wantReplayed(true)
	r.do(earn(1, 2, 5)).want(1010).wantReplayed(false)
	p.promoted.want(liveTokens, 5)
}

func TestAReceiptCountsOnlyOnceItIsReplicated(t *testing.T) {
	p := newPair(t, true)
	r := p.old.start()
	r.do(earn(1, 1, 5)).want(1005)
	p.standby.Halt()
	resend, wait := earn(1, 1, 5), barrier(2)
	r.send(resend, wait)
	r.awaitTrouble("the database confirms no commits, as it waits for its synchronous standby")
	resend.wantCode(packets.OutcomeUnknown)
	wait.wantCode(packets.Unavailable)
	p.standby.Restart()
	r.settled(func() *call { return earn(1, 1, 5) }).want(1005).wantReplayed(true)
}

func TestALossyFailoverVoidsEverySession(t *testing.T) {
	p := newPair(t, false)
	r := p.old.start(p.both)
	p.catchUp()
	p.standby.Halt()
	lostEpoch := r.logIn(1, 1)
	p.old.exec("SELECT add_player('lost')")
	r.do(earnUnder(1, 6, 1)).want(1001)
	r.do(earn(2, 1, 5)).want(1005)
	p.failOver()

	// The first write to arrive is already refused.
	r.settled(func() *call { return earn(2, 2, 5) }).wantCode(packets.Replaced)
	p.promoted.want(liveTokens, 0)
	p.promoted.want("SELECT count(*) FROM lamina.overtaken_logins('{2}', '{1}') WHERE voided", 1)
	p.promoted.want("SELECT lamina.hold_lease('second', 0, 3600, true)", 0) // The lost history may have a leader.
	epoch := r.logIn(1, 1)
	r.do(earnUnder(lostEpoch, 1, 1)).wantCode(packets.Replaced)
	r.do(earnUnder(epoch, 1, 1)).want(1001)
	if !r.log.has("gone back in time") {
		t.Error("the log does not tell of it")
	}

	// Even if the lost account's id and epoch come again, its session is void.
	p.promoted.exec("SELECT setval('lamina.players_id_seq', 5); SELECT add_player('stranger')")
	r.do(earnUnder(1, 6, 2)).wantCode(packets.Replaced)

	// The former primary comes back, and is first in the URL.
	p.primary.Restart()
	p.standby.Restart()
	r.settled(func() *call { return earnUnder(epoch, 1, 2) }).want(1002)
	p.promoted.want("SELECT gold(1)", 1002)
	p.promoted.start(p.both).do(earnUnder(epoch, 1, 3)).want(1003) // Nor is a process misled that starts now.
	p.promoted.want("SELECT gold(1)", 1003)
}

// The database has the layer's last probe, and lacks only a write after it.
func TestTheLossOfOneCommitIsNoticed(t *testing.T) {
	t.Parallel()
	postgres := pgtest.Private(t)
	d := setUp(t, postgres.URL(), 5)
	proxy := d.proxy()
	r := d.start(through(proxy))
	r.do(earn(1, 1, 5)).want(1005)
	d.hold("SELECT FROM lamina.witnesses FOR UPDATE") // No more probes commit.
	r.do(earn(1, 2, 5)).want(1010)
	proxy.SetDown(true)
	d.exec("DELETE FROM lamina.receipts WHERE seq = 2")
	postgres.Restart()
	proxy.SetDown(false)
	r.settled(func() *call { return earn(1, 3, 5) }).wantCode(packets.Replaced)
}

func TestARecoveryThatNobodyCanVouchForVoidsEverySession(t *testing.T) {
	p := newPair(t, false)
	before := p.old.start()
	before.do(earn(1, 1, 5)).want(1005)
	before.Stop()
	p.catchUp()
	p.standby.Promote()
	p.promoted.start().do(earn(1, 2, 5)).wantCode(packets.Replaced)
	p.promoted.want(liveTokens, 0)
}

func TestASwitchoverKeepsSessions(t *testing.T) {
	p := newPair(t, false)
	rigs := []*rig{p.old.start(p.both), p.old.start(p.both)}
	for i, r := range rigs {
		r.do(earn(int64(i+1), 1, 5)).want(1005)
	}
	p.old.start(p.both).Stop() // Nobody waits for the word of a process that has stopped cleanly.
	// The old primary stays up, and keeps its connections.
	p.primary.Set("default_transaction_read_only", "on")
	for _, r := range rigs {
		r.awaitTrouble("the database is read-only")
	}
	p.catchUp()
	p.standby.Promote()
	for i, r := range rigs {
		r.settled(func() *call { return earn(int64(i+1), 1, 5) }).want(1005).wantReplayed(true)
		r.do(earn(int64(i+1), 2, 5)).want(1010)
	}
	p.promoted.want(liveTokens, 5)
	p.promoted.want("SELECT count(*) FROM lamina.history WHERE deadline IS NULL", 1)
}

func TestAPrimaryOnAnEarlierTimelineIsUsedOnceTheOthersAreStandbys(t *testing.T) {
	p := newPair(t, false)
	p.catchUp()
	p.standby.Promote()
	r := p.promoted.start(p.both)
	r.do(earn(1, 1, 5)).want(1005)
	p.standby.Kill()
	r.awaitTrouble("the only database that takes writes is a former primary, which a failover has left behind")
	if err := os.WriteFile(p.standby.DataDir()+"/standby.signal", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	p.standby.Restart()
	r.settled(func() *call { return earn(1, 2, 5) }).wantCode(packets.Replaced)
}

func TestARestoreFromADumpVoidsEverySession(t *testing.T) {
	d := newDatabase(t)
	d.giveTokens()
	running := d.start(func(c *db.Config) { c.LockTimeout = time.Second })
	running.do(earn(1, 1, 5)).want(1005)
	file := t.TempDir() + "/dump"
	run := func(program string, args ...string) {
		if output, err := exec.Command(pgtest.Bin(t, program), args...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", program, err, output)
		}
	}
	run("pg_dump", "--format=custom", "--file", file, d.url)

	elsewhere := database{t, pgtest.URL(t)}
	run("pg_restore", "--dbname", elsewhere.url, file)
	elsewhere.want(liveTokens, 200)
	r := elsewhere.start()
	elsewhere.want(liveTokens, 0)
	r.do(earn(1, 2, 5)).wantCode(packets.Replaced)
	epoch := r.logIn(1, 1)
	r.Stop()
	elsewhere.start().do(earnUnder(epoch, 1, 1)).want(1006) // It happens only once.

	// In place, under connections that stay open. A deadlock with a probe ends the restore whole.
	eventually(t, "the restore", func() bool {
		return exec.Command(pgtest.Bin(t, "pg_restore"), "--clean", "--single-transaction", "--dbname", d.url, file).Run() == nil
	})
	running.settled(func() *call { return earn(1, 2, 5) }).wantCode(packets.Replaced)
}

func TestASilentFirstHostIsPassedOver(t *testing.T) {
	d := newDatabase(t)
	silent, url := d.wire()
	silent.Cut()
	r := d.start(func(c *db.Config) { c.URL = pgtest.Hosts(t, url, d.url) + "&connect_timeout=600&pool_max_conns=7" })
	r.do(earn(1, 1, 5)).want(1005)
}
