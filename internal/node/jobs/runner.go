// Package jobs takes the jobs that are due from the database, runs them, and records how they end.
// migrations/sql/0016_jobs.sql says how they take effect once. Each shard has a [Runner], which works in that shard's turns.
package jobs

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/calendar"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/sched"
	"github.com/lamina-mmo/lamina/internal/node/claims"
)

const (
	// pollEvery is how late a job can be that a procedure or another server has created for the near future.
	pollEvery    = 500 * time.Millisecond
	reportEvery  = 20 * time.Second
	longestAlarm = 365 * 24 * time.Hour
	// maxRunning bounds the jobs of one kind that one shard runs at once.
	maxRunning = 64
	// stopGrace is how long a stop waits for jobs that are running. Other servers run those again that it cuts short.
	stopGrace = 5 * time.Second
)

// A Kind is a sort of job that a runner takes.
type Kind struct {
	Name     string
	Calendar *calendar.Calendar // nil unless it repeats
	// Attempt makes one attempt at a job.
	Attempt func(*engine.Turn, *procs.TakeJobsRow) Result

	running  int
	takenAt  time.Time // when this runner last took some
	declared bool      // this runner has made sure that the database has its calendar
}

// A Runner runs jobs on one shard.
type Runner struct {
	shard     *engine.Shard
	lease     *claims.Lease
	metrics   *Metrics
	fakeClock bool

	kinds              map[string]*Kind
	running            map[int64]struct{}
	alarm              *sched.Timer // for when the next job is due
	polling, pollAgain bool
	stoppingAt         time.Time
	cutShort           bool // a stop has given up waiting for jobs
}

// Register gives a shard a runner for the kinds of job that the game has registered with it. With fakeClock,
// jobs are due by the shard's clock, and otherwise by the database's.
func Register(s *engine.Shard, lease *claims.Lease, metrics *Metrics, fakeClock bool) *Runner {
	r := &Runner{shard: s, lease: lease, metrics: metrics, fakeClock: fakeClock, kinds: map[string]*Kind{}, running: map[int64]struct{}{}}
	s.Jobs.Store = r
	s.DelayStop(r.delaysStop)
	s.Clock().Repeat(pollEvery, r.poke)
	if s == s.First() {
		s.Registry().Every(reportEvery, r.reportUnknown)
	}
	addGameKinds(r)
	return r
}

// Add has the runner take jobs of a kind from now on, in place of any kind with that name.
func (r *Runner) Add(k *Kind) {
	r.kinds[k.Name] = k
	r.metrics.add(k.Name)
	r.poke()
}

// Remove has the runner take no more jobs of a kind.
func (r *Runner) Remove(name string) { delete(r.kinds, name) }

// Create stores a job.
func (r *Runner) Create(t *engine.Turn, kind, actorKey string, due time.Time, args []byte) (int64, error) {
	defer r.poke()
	return engine.Await(t, procs.CreateJob{Kind: kind, Due: due, Args: new(json.RawMessage(args)), ActorKey: &actorKey})
}

// Cancel cancels a job.
func (r *Runner) Cancel(t *engine.Turn, id int64) (bool, error) {
	return engine.Await(t, procs.CancelJob{JobID: id})
}

// poke has the runner look for jobs, as soon as its current poll has ended.
func (r *Runner) poke() {
	r.pollAgain = true
	if r.polling || len(r.kinds) == 0 || r.shard.Starting() {
		return
	}
	r.polling = true
	r.shard.Spawn("jobs", func(t *engine.Turn) (err error) {
		defer func() { r.polling = false }()
		for r.pollAgain && err == nil && !r.shard.Stats().Stopping {
			r.pollAgain = false
			err = r.poll(t)
		}
		return err
	})
}

// poll starts the jobs that are due, and sets the alarm for the next.
func (r *Runner) poll(t *engine.Turn) error {
	rows, err := engine.Await(t, procs.PollJobs{
		Kinds: slices.Sorted(maps.Keys(r.kinds)), Now: r.now(), LeaseID: r.lease.ID(), Running: r.runningIDs(), Heard: r.shard.Cluster.Incarnations(),
	})
	wait := longestAlarm.Seconds()
	for _, row := range rows {
		k := r.kinds[row.Kind]
		if k == nil || err != nil {
			continue
		}
		r.metrics.polled(row)
		switch {
		case k.Calendar != nil && (row.Calendar == "" || !k.declared) && r.declare(t, k, row):
		case row.DueInSeconds <= 0 || row.Abandoned:
			err = r.take(t, k)
		default:
			wait = min(wait, row.DueInSeconds)
		}
	}
	clock := r.shard.Clock()
	clock.Stop(r.alarm)
	r.alarm = clock.After(time.Duration(math.Ceil(wait*float64(time.Second))), r.poke)
	return err
}

// declare stores the next run of a job that repeats, and reports whether it has tried to.
func (r *Runner) declare(t *engine.Turn, k *Kind, stored procs.PollJobsRow) bool {
	// If the calendar has changed, a run that is overdue is made up only if the new calendar has missed one too.
	from := t.Now()
	if stored.Scheduled.Before(from) {
		from = stored.Scheduled.Add(-time.Microsecond)
	}
	declaration := procs.DeclareJob{Kind: k.Name, Calendar: k.Calendar.Text, Next: procs.Infinity, Now: r.now()}
	if next := k.Calendar.Next(from); !next.IsZero() {
		declaration.Next, declaration.Once = next, k.Calendar.Next(next).IsZero()
	} else if stored.Calendar == "" {
		return false
	}
	_, err := engine.Await(t, declaration)
	r.pollAgain = r.pollAgain || err == nil && !k.declared
	k.declared = err == nil
	return true
}

func (r *Runner) take(t *engine.Turn, k *Kind) error {
	// Jobs are taken in batches, unless those that are running are slow to make room for one.
	if k.running >= maxRunning || k.running > maxRunning/2 && t.Now().Sub(k.takenAt) < pollEvery {
		return nil
	}
	k.takenAt = t.Now()
	defer r.lease.Hold()() // or a server that is not active could end its lease under the call
	lease, err := r.lease.Get(t)
	if err != nil {
		return err
	}
	taken, err := engine.Await(t, procs.TakeJobs{
		Kind: k.Name, Most: int32(maxRunning - k.running), Now: r.now(), LeaseID: lease, Running: r.runningIDs(), Heard: r.shard.Cluster.Incarnations(),
	})
	slices.SortFunc(taken, func(a, b procs.TakeJobsRow) int { return a.Scheduled.Compare(b.Scheduled) })
	for _, job := range taken {
		k.running++
		r.running[job.ID] = struct{}{}
		release := r.lease.Hold()
		r.shard.Spawn("job "+k.Name, func(t *engine.Turn) error {
			defer func() {
				release()
				k.running--
				delete(r.running, job.ID)
				r.poke()
			}()
			return r.run(t, k, &job, lease)
		})
	}
	return err
}

// reportUnknown tells operators of jobs that no server takes, as when a procedure has misspelt their kind.
func (r *Runner) reportUnknown(t *engine.Turn) error {
	rows, err := engine.Await(t, procs.FindUnknownJobs{Kinds: slices.AppendSeq([]string{}, maps.Keys(r.kinds)), Now: r.now()})
	if err != nil {
		return err
	}
	late := 0.0
	for _, row := range rows {
		late = row.LateSeconds
		t.Log().Warn().Str("kind", row.Kind).Msg("a job is overdue, and this server has no handler for its kind")
	}
	r.metrics.late.WithLabelValues("(unknown)").Set(late)
	return nil
}

func (r *Runner) runningIDs() []int64 { return slices.AppendSeq([]int64{}, maps.Keys(r.running)) }

// now returns what tells the procedures the time.
func (r *Runner) now() time.Time {
	if r.fakeClock {
		return r.shard.Clock().Now()
	}
	return procs.NegativeInfinity
}

func (r *Runner) delaysStop() bool {
	if r.stoppingAt.IsZero() {
		r.stoppingAt = r.shard.Clock().Now()
	}
	if len(r.running) > 0 && !r.cutShort && r.shard.Clock().Now().Sub(r.stoppingAt) >= stopGrace {
		r.cutShort = true
		r.shard.Spawn("stop", func(t *engine.Turn) error {
			t.Log().Warn().Ints64("jobs", r.runningIDs()).Msg("the stop cuts jobs short, and the next server will run them again")
			return nil
		})
	}
	return len(r.running) > 0 && !r.cutShort
}
