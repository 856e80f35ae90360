package jobs_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/gametest"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server"
)

// The tests take turns, as each sets what the next servers register.
var register func(*user.Registry)

func TestMain(m *testing.M) {
	gametest.Main(m, server.Game{Name: "jobs", Register: func(r *user.Registry) { register(r) }})
}

// A world has one kind of job, whose attempts it records.
type world struct {
	*ct.Local
	t        *testing.T
	job      *user.Job[string]
	attempts []time.Time
	shard    string // of the latest attempt
}

func start(t *testing.T, run func(w *world, t *user.Turn, text string) error, settings ...string) *world {
	w := &world{t: t}
	register = func(r *user.Registry) {
		w.job = user.NewJob(r, "test", func(t *user.Turn, text string) error {
			w.attempts, w.shard = append(w.attempts, t.Now()), t.Shard()
			return run(w, t, text)
		})
	}
	w.Local = ct.StartLocal(t, ct.Options{Set: settings})
	w.Exec(t, `CREATE TABLE notes (text text)`)
	return w
}

func note(_ *world, t *user.Turn, text string) error {
	_, err := user.Await(t, ct.SQL(`INSERT INTO notes VALUES ($1)`, text))
	return err
}

func (w *world) create(after time.Duration, text string) (id int64) {
	w.t.Helper()
	err := w.Do(func(t *user.Turn) (err error) {
		id, err = w.job.Create(t, t.Now().Add(after), text)
		return err
	})
	if err != nil {
		w.t.Fatal(err)
	}
	return id
}

// advanceToHalfPast keeps a test clear of the full hour, since the fake clock starts at the real time.
func (w *world) advanceToHalfPast() {
	w.Advance(w.Now().Truncate(time.Hour).Add(90 * time.Minute).Sub(w.Now()))
}

func (w *world) want(what string, got, wanted any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(wanted) {
		w.t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func (w *world) wantCount(from string, wanted int) {
	w.t.Helper()
	w.want(from, w.Int(w.t, `SELECT count(*) FROM `+from), wanted)
}

func TestAJobRunsAtItsTimeAndCostsNoWriteBefore(t *testing.T) {
	w := start(t, note)
	due := w.Now().Add(72 * time.Hour)
	w.create(72*time.Hour, "once")
	receipts := w.Int(t, `SELECT count(*) FROM lamina.receipts WHERE routine ~ 'job|_lease$' AND routine <> 'lamina.hold_lease'`)
	w.Advance(71 * time.Hour)
	w.wantCount(`lamina.receipts WHERE routine ~ 'job|_lease$' AND routine <> 'lamina.hold_lease'`, int(receipts))
	w.Advance(2 * time.Hour)
	if len(w.attempts) != 1 || w.attempts[0].Sub(due).Abs() > time.Millisecond {
		t.Errorf("it ran at %v, and was due at %v", w.attempts, due)
	}
	w.wantCount(`notes WHERE text = 'once'`, 1)
	w.wantCount(`lamina.jobs`, 0)
	w.wantCount(`lamina.receipts WHERE stored_at = 'infinity'`, 0)
}

func TestAJobIsCreatedAndCancelledWithItsTransaction(t *testing.T) {
	w := start(t, note)
	w.Exec(t, `BEGIN; SELECT lamina.create_job('test', now(), '"undone"'); ROLLBACK`)
	kept, cancelled := w.Int(t, `SELECT lamina.create_job('test', $1, '"kept"')`, w.Now().Add(time.Second)), w.create(time.Second, "cancelled")
	w.Exec(t, fmt.Sprintf(`BEGIN; SELECT lamina.cancel_job(%d); ROLLBACK`, kept))
	cancel := func(id int64) (done bool) {
		_ = w.Do(func(t *user.Turn) (err error) {
			done, err = user.CancelJob(t, id)
			return err
		})
		return done
	}
	w.want("cancelling", cancel(cancelled), true)
	w.Advance(time.Minute)
	w.wantCount(`notes`, 1)
	w.wantCount(`notes WHERE text = 'kept'`, 1)
	w.want("cancelling a job that has run", cancel(kept), false)
}

func TestAFailingJobIsRetriedWithGrowingPausesAndThenKept(t *testing.T) {
	broken := true
	w := start(t, func(w *world, t *user.Turn, text string) error {
		if err := note(w, t, text); err != nil || !broken {
			return err
		}
		return errors.New("broken\x00")
	})
	id := w.create(0, "once")
	w.Advance(3 * time.Hour)
	w.want("the attempts", len(w.attempts), 15)
	w.want("the first pauses", []time.Duration{w.attempts[1].Sub(w.attempts[0]).Round(time.Second), w.attempts[3].Sub(w.attempts[2]).Round(time.Second)}, "[1s 4s]")
	w.wantCount(`lamina.jobs WHERE state = 'failed' AND error = 'broken?'`, 1)

	w.want("a game's cancelling it now", w.Int(t, `SELECT lamina.cancel_job($1)::int`, id), 0)

	// However long the operator takes, the first attempt's write is not made again.
	w.Exec(t, `UPDATE lamina.receipts SET stored_at = stored_at - interval '30 days'; SELECT lamina.prune_receipts(1000, 100000)`)
	broken = false
	w.Exec(t, `SELECT lamina.retry_job($1)`, id)
	w.Advance(time.Second)
	w.wantCount(`lamina.jobs`, 0)
	w.wantCount(`notes`, 1)
}

// joinParty is a stub whose procedure refuses, as there is no such party.
var joinParty queue.Stub[procs.PartyChange] = procs.PartyJoin{PlayerID: 1, PartyID: 1, MaxSize: 2}

func TestAWriteThatItsProcedureRefusedIsMadeAnew(t *testing.T) {
	w := start(t, func(w *world, t *user.Turn, text string) error {
		if err := note(w, t, text); err != nil {
			return err
		}
		_, err := user.Await(t, joinParty)
		return err
	})
	w.Login("Ann")
	w.create(0, "once")
	w.Advance(3500 * time.Millisecond)
	w.wantCount(`lamina.jobs WHERE error LIKE '`+packets.NotFound+`%' AND attempts = 3`, 1)
	w.wantCount(`lamina.receipts WHERE routine = 'lamina.party_join'`, 3)
	w.wantCount(`notes`, 1)
}

func TestAJobWhoseServerDiesOrFreezesTakesEffectOnce(t *testing.T) {
	for _, freeze := range []bool{false, true} {
		w := start(t, func(w *world, t *user.Turn, _ string) error {
			drawn := fmt.Sprint(t.Rand().Int64())
			first := note(w, t, drawn)
			user.Sleep(t, time.Second)
			return errors.Join(first, note(w, t, drawn))
		})
		servers := []*ct.LocalServer{w.LocalServer, w.AddServer()}
		w.create(0, "")
		runner := servers[slices.IndexFunc(servers, func(s *ct.LocalServer) bool { return s.ID == w.shard })]
		if freeze {
			runner.Freeze()
		} else {
			runner.Kill()
		}
		w.Advance(6 * time.Second)
		w.want("the attempts", len(w.attempts), 2)
		w.wantCount(`lamina.jobs`, 0)
		if freeze { // It wakes so late that the job's receipts are gone.
			w.Exec(t, `DELETE FROM lamina.receipts WHERE routine = 'test.statement'`)
			runner.Thaw()
			w.Advance(2 * time.Second)
		}
		w.wantCount(`notes`, 2)
		w.wantCount(`(SELECT DISTINCT text FROM notes) n`, 1)
	}
}

func TestAnAttemptThatMakesAnotherWriteFailsForGood(t *testing.T) {
	w := start(t, func(w *world, t *user.Turn, _ string) error {
		if err := note(w, t, fmt.Sprint("attempt ", len(w.attempts))); err != nil || len(w.attempts) > 1 {
			return nil // The handler hides the error, and the job fails all the same.
		}
		return errors.New("broken")
	})
	w.create(0, "")
	w.Advance(time.Minute)
	w.want("the attempts", len(w.attempts), 2)
	w.wantCount(`lamina.jobs WHERE state = 'failed' AND error LIKE '%has not made the writes%'`, 1)
	w.wantCount(`notes`, 1)
}

func TestACalendarJobRunsOnOneServerAndAMissedRunIsMadeUpOnce(t *testing.T) {
	var runs []time.Time
	declare := func(when string) {
		register = func(r *user.Registry) {
			user.NewCalendarJob(r, "reset", when, func(_ *user.Turn, scheduled time.Time) error {
				runs = append(runs, scheduled)
				return nil
			})
		}
	}
	const week = 7 * 24 * time.Hour
	w := start(t, note)
	w.Stop()
	w.Advance(w.Now().Truncate(week).Add(week + 48*time.Hour).Sub(w.Now())) // to a Wednesday
	declare("CRON_TZ=Asia/Seoul 0 5 * * MON")
	one := w.AddServer()
	two := w.AddServer()
	w.Advance(2 * week)
	w.want("the runs in two weeks", len(runs), 2)
	w.want("the first", runs[0].UTC().Format("Mon 15:04"), "Sun 20:00")

	one.Stop()
	two.Stop()
	w.Advance(3 * week)
	w.AddServer()
	w.want("the runs after three missed ones", len(runs), 3)

	w.want("cancelling", w.Int(t, `SELECT lamina.drop_job(id)::int FROM lamina.jobs`), 1)
	w.Advance(2 * week)
	w.want("the runs after one is cancelled", len(runs), 4)

	w.advanceToHalfPast()
	declare("1h")
	w.AddServer()
	w.Advance(3 * time.Hour)
	w.want("the runs under a new calendar", len(runs), 7)
	w.wantCount(`lamina.jobs`, 1)
}

func TestAJobWaitsForAServerThatHasItsKind(t *testing.T) {
	w := start(t, note)
	w.Exec(t, `SELECT lamina.create_job('added', $1)`, w.Now())
	w.Advance(time.Minute)
	w.wantCount(`lamina.jobs WHERE attempts = 0`, 1)
	register = func(r *user.Registry) { user.NewJob(r, "added", func(*user.Turn, struct{}) error { return nil }) }
	w.AddServer()
	w.wantCount(`lamina.jobs`, 0)
}

func TestAnAttemptThatStopsShortOfTheStoredWritesFailsForGood(t *testing.T) {
	w := start(t, func(w *world, t *user.Turn, text string) error {
		if len(w.attempts) > 1 {
			return nil // as if the state showed that the job is done
		}
		return errors.Join(note(w, t, text), errors.New("broken before the second write"))
	})
	w.create(0, "")
	w.Advance(time.Minute)
	w.wantCount(`lamina.jobs WHERE state = 'failed' AND attempts = 2`, 1)
}

func TestARefusalStandsOnceAnAttemptHasGoneOnFromIt(t *testing.T) {
	w := start(t, func(w *world, t *user.Turn, _ string) error {
		_, _ = user.Await(t, joinParty)
		if len(w.attempts) == 2 {
			return errors.New("broken before the fallback")
		}
		if err := note(w, t, "fallback"); err != nil || len(w.attempts) > 1 {
			return err
		}
		return errors.New("broken after the fallback")
	})
	w.Login("Ann")
	w.create(0, "")
	w.Advance(time.Minute)
	w.wantCount(`lamina.jobs`, 0)
	w.wantCount(`lamina.receipts WHERE routine = 'lamina.party_join'`, 1)
}

// calendars starts no server, and returns a function that starts one with a calendar job.
func calendars(t *testing.T, run func(*user.Turn)) (*world, func(when string) *ct.LocalServer) {
	w := start(t, note)
	w.Stop()
	return w, func(when string) *ct.LocalServer {
		register = func(r *user.Registry) {
			user.NewCalendarJob(r, "event", when, func(t *user.Turn, _ time.Time) error {
				w.attempts = append(w.attempts, t.Now())
				run(t)
				return nil
			})
		}
		return w.AddServer()
	}
}

func TestAnOverdueRunIsNotMadeUnderACalendarThatHasMissedNone(t *testing.T) {
	w, serve := calendars(t, func(*user.Turn) {})
	in := func(d time.Duration) string { return w.Now().Add(d).Format(time.RFC3339) }
	serve(in(time.Hour)).Stop()
	w.Advance(48 * time.Hour)
	server := serve(in(time.Hour))
	w.Advance(time.Minute)
	w.want("the runs before the new time", len(w.attempts), 0)
	server.Stop()
	serve(in(-time.Hour))
	w.wantCount(`lamina.jobs`, 0)
}

func TestARunIsMadeUpAlsoIfTheClusterWentDownDuringTheOneBefore(t *testing.T) {
	w, serve := calendars(t, func(t *user.Turn) { user.Sleep(t, time.Minute) })
	w.advanceToHalfPast()
	server := serve("1h")
	w.Advance(w.Now().Truncate(time.Hour).Add(time.Hour + time.Second).Sub(w.Now()))
	server.Kill()
	w.Advance(3 * time.Hour)
	serve("1h")
	w.Advance(10 * time.Minute)
	w.want("the attempts: two at the first run, and one for those that were missed", len(w.attempts), 3)
}

func TestACalendarThatChangesDuringAnOldServersRunHolds(t *testing.T) {
	w, serve := calendars(t, func(t *user.Turn) { user.Sleep(t, time.Minute) })
	w.advanceToHalfPast()
	serve("1h")
	w.Advance(w.Now().Truncate(time.Hour).Add(time.Hour + time.Second).Sub(w.Now()))
	serve("10m").Freeze() // so that the old server is the first to look for the next run
	w.Advance(2 * time.Minute)
	w.wantCount(`lamina.jobs WHERE calendar = '10m' AND extract(minute FROM due AT TIME ZONE 'UTC') = 10`, 1)
}

func TestSlowJobsDoNotHoldUpOthersBelowTheLimit(t *testing.T) {
	w := start(t, func(_ *world, t *user.Turn, _ string) error {
		user.Sleep(t, time.Minute)
		return nil
	})
	for _, started := range []int{40, 64} {
		w.Exec(t, `SELECT lamina.create_job('test', $1, '""') FROM generate_series(1, 40)`, w.Now())
		w.Advance(2 * time.Second)
		w.want("the attempts", len(w.attempts), started)
	}
}
