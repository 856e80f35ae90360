package user

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/calendar"
	"github.com/lamina-mmo/lamina/internal/engine"
)

// A Job is a kind of work that is done later, such as ending an auction. Each job is a row in the database, with
// arguments A as JSON of at most 16 KiB. So it survives any crash, and a procedure can create one in its own
// transaction with lamina.create_job.
//
// A job runs as a turn of no player, on any server that has its kind. If it fails, it is tried again with growing
// pauses, and after 15 attempts it is kept for an operator. Its writes take effect once over all its attempts.
// They are matched by their order, so each attempt must make the same writes. An attempt that makes another write in the
// place of a stored one, or that returns nil before it has reached the stored ones, fails the job for good.
type Job[A any] struct{ name string }

// NewJob adds a kind of job. The name is stored with each job, so keep it from one version of a game to the next.
func NewJob[A any](r *Registry, name string, run func(t *Turn, args A) error) *Job[A] {
	r.inner().AddJobKind(&engine.JobKind{Name: name, Run: decoding(run)})
	return &Job[A]{name}
}

// Create stores a job that is due at the given time, and returns its id. It is one of the turn's writes.
func (j *Job[A]) Create(t *Turn, due time.Time, args A) (id int64, err error) {
	return createJob(t, j.name, "", due, args)
}

// An ActorJob is a [Job] that runs in the mailbox of an actor.
type ActorJob[K Key, A any] struct{ name string }

// NewJobOn is [NewJob] for a job that runs as a turn of an actor, which is loaded if need be. A later
// attempt finds the state as the earlier attempt's writes have left it. So do not let the writes depend on what they change.
func NewJobOn[K Key, S, A any](a *Actor[K, S], name string, run func(state *S, t *Turn, args A) error) *ActorJob[K, A] {
	a.registry.inner().AddJobKind(&engine.JobKind{Name: name, Actors: &a.kind, Run: decoding(func(t *Turn, args A) error {
		return run(a.stateOf(t.inner()), t, args)
	})})
	return &ActorJob[K, A]{name}
}

// Create stores a job for the actor with this key, and returns its id. It is one of the turn's writes.
func (j *ActorJob[K, A]) Create(t *Turn, key K, due time.Time, args A) (id int64, err error) {
	return createJob(t, j.name, fmt.Sprint(key), due, args)
}

// NewCalendarJob adds a [Job] that repeats, and runs on one server each time. when is an interval such as "10m",
// or a cron line such as "CRON_TZ=Asia/Seoul 0 5 * * MON", which is in UTC unless it names a zone. run is given the
// time for which it was scheduled.
//
// If runs are missed while no server is up, one is made up. A run that fails is retried until the next is due.
func NewCalendarJob(r *Registry, name, when string, run func(t *Turn, scheduled time.Time) error) {
	times, err := calendar.Parse(when)
	if err != nil {
		panic(fmt.Sprintf("user: the job %q: %v", name, err))
	}
	r.inner().AddJobKind(&engine.JobKind{Name: name, Calendar: times, Run: func(t *engine.Turn, _ []byte, scheduled time.Time) error {
		return run((*Turn)(t), scheduled)
	}})
}

// CancelJob cancels a job, and reports whether it could. It cannot once the job's first attempt has begun.
// It is one of the turn's writes.
func CancelJob(t *Turn, id int64) (bool, error) {
	return t.inner().Shard().Jobs.Store.Cancel(t.inner(), id)
}

func createJob(t *Turn, kind, actorKey string, due time.Time, args any) (int64, error) {
	text, err := json.Marshal(args)
	if err != nil {
		return 0, fmt.Errorf("the arguments of the job %q: %w", kind, err)
	}
	return t.inner().Shard().Jobs.Store.Create(t.inner(), kind, actorKey, due, text)
}

func decoding[A any](run func(*Turn, A) error) func(*engine.Turn, []byte, time.Time) error {
	return func(t *engine.Turn, text []byte, _ time.Time) error {
		var args A
		if err := json.Unmarshal(text, &args); err != nil {
			return fmt.Errorf("reading the job's arguments: %w", err)
		}
		return run((*Turn)(t), args)
	}
}
