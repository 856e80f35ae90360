package scripts

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/jobs"
)

// declareTimeout bounds the wait for a loop that is blocked or has stopped.
const declareTimeout = 2 * time.Second

var errNoSchedule = errors.New("the script on this server no longer has the schedule")

// A jobRun asks a script's goroutine to run one of its cluster schedules.
type jobRun struct {
	schedule string
	attempt  *engine.JobAttempt
	done     chan error
}

// declareJobs makes each of a script's cluster schedules a kind of job, in place of those that it had before.
func (s *script) declareJobs(ctx context.Context, before, now []*schedule) {
	kindOf := func(sch *schedule) string { return strings.ToValidUTF8("lua "+s.name+" "+sch.name, "?") }
	waiting, cancel := context.WithTimeout(context.Background(), declareTimeout)
	defer cancel()
	_, err := engine.Do(waiting, s.folder.shard, func(*engine.Turn) (any, error) {
		for _, sch := range before {
			s.folder.jobs.Remove(kindOf(sch))
		}
		for _, sch := range now {
			if sch.clusterWide {
				attempt := func(t *engine.Turn, job *procs.TakeJobsRow) jobs.Result { return s.attemptJob(ctx, t, sch.name, job) }
				s.folder.jobs.Add(&jobs.Kind{Name: kindOf(sch), Calendar: sch.times, Attempt: attempt})
			}
		}
		return nil, nil
	})
	if err != nil && ctx.Err() == nil {
		s.log.Error().Err(err).Msg("cannot declare the script's cluster schedules; reload it")
	}
}

// attemptJob runs in a turn. The writes of the functions that Lua calls count as the job's, so they take
// effect once if its server dies and another runs it again.
func (s *script) attemptJob(ctx context.Context, t *engine.Turn, schedule string, job *procs.TakeJobsRow) jobs.Result {
	run, err := jobRun{schedule, engine.NewJobAttempt(job.ID, job.Refusals, job.Receipts), make(chan error, 1)}, errNoSchedule
	t.Aside(func() {
		select {
		case s.runs <- run:
			err = <-run.done
		case <-ctx.Done():
		}
	})
	if err == nil {
		return jobs.Result{}
	}
	// Much of what Lua can do is no write, such as an announcement. So a run that has begun is retried only by an operator.
	result := jobs.ResultOf(run.attempt, err)
	result.Permanent = !errors.Is(err, errNoSchedule)
	return result
}

func (s *script) runJob(ctx context.Context, run jobRun) error {
	sch := s.current.schedule(run.schedule)
	if sch == nil || !sch.clusterWide {
		return errNoSchedule
	}
	return s.fire(run.attempt.Context(ctx), sch)
}
