package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/calendar"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// The pause after a failed attempt doubles from firstPause up to longestPause. So maxAttempts take about two hours.
	maxAttempts  = 15
	firstPause   = time.Second
	longestPause = 30 * time.Minute
	// actorTime is how long an actor may take over a job.
	actorTime = 10 * time.Minute
)

// A Result says how an attempt has ended.
type Result struct {
	Err       error
	RefusedAt int64 // the position of the write whose refusal has failed the attempt, or 0
	Permanent bool  // the job is not to be tried again
}

// ResultOf returns the result of an attempt whose last part has returned err.
func ResultOf(attempt *engine.JobAttempt, err error) (r Result) {
	r.RefusedAt, r.Err = attempt.Result(err)
	r.Permanent = errors.Is(r.Err, engine.ErrJobChanged)
	return r
}

// run makes one attempt at a job, and records its result.
func (r *Runner) run(t *engine.Turn, k *Kind, job *procs.TakeJobsRow, lease int64) error {
	began := t.Now()
	var result Result
	switch {
	case job.Skipped:
	case job.Attempts > maxAttempts:
		result = Result{Err: errors.New("its server stopped during the last attempt"), Permanent: true}
	default:
		result = k.Attempt(t, job)
	}
	now := job.TakenAt.Add(t.Now().Sub(began)) // by the clock that makes jobs due
	for {
		end, outcome := endOf(job, result, now)
		end.LeaseID = lease
		var newCalendar string
		var err error
		t.Retry(pollEvery, func() bool {
			newCalendar, err = engine.Await(t, end)
			return writes.Transient(err) && !r.shard.Stats().Stopping
		})
		if newCalendar != "" {
			job.Calendar = newCalendar
			continue
		}
		if result.Err != nil {
			logFailure(t, job, result.Err, outcome == "failed")
		}
		r.metrics.attempts.WithLabelValues(k.Name, outcome).Inc()
		return err
	}
}

// endOf returns the call that records an attempt's result, and the outcome as metrics name it.
func endOf(job *procs.TakeJobsRow, result Result, now time.Time) (end procs.EndJobAttempt, outcome string) {
	end = procs.EndJobAttempt{ID: job.ID, RefusedAt: result.RefusedAt, RetryAt: procs.Infinity, Calendar: job.Calendar, Next: nextRun(job)}
	if result.Err == nil {
		return end, "done"
	}
	end.Error = describe(result.Err)
	retryAt := now.Add(min(firstPause<<min(job.Attempts-1, maxAttempts), longestPause))
	if result.Permanent || job.Attempts >= maxAttempts || !retryAt.Before(end.Next) {
		return end, "failed"
	}
	end.RetryAt = retryAt
	return end, "retried"
}

// nextRun returns when a job that repeats runs next, or infinity. One run stands for all that were due when it
// began. So if more have come due since then, the time is in the past, and the next run stands for those.
func nextRun(job *procs.TakeJobsRow) time.Time {
	covered := job.Begun
	if job.Skipped {
		covered = job.Scheduled
	}
	// The stored calendar counts, because a newer version of the game may have changed it.
	if times, err := calendar.Parse(job.Calendar); err == nil {
		if next := times.Next(covered); !next.IsZero() {
			return next
		}
	}
	return procs.Infinity
}

func logFailure(t *engine.Turn, job *procs.TakeJobsRow, err error, givenUp bool) {
	if givenUp {
		t.Log().Error().Err(err).Int64("job", job.ID).Msg("a job has failed, and is kept for an operator")
	} else {
		t.Log().Warn().Err(err).Int64("job", job.ID).Int32("attempt", job.Attempts).Msg("a job has failed, and will be tried again")
	}
}

// addGameKinds adds the kinds that the game has registered with the runner's shard.
func addGameKinds(r *Runner) {
	byActors := map[*engine.ActorKind]map[string]*engine.JobKind{}
	for _, k := range r.shard.Jobs.Kinds {
		attempt := func(t *engine.Turn, job *procs.TakeJobsRow) Result { return attemptHere(t, k, requestFor(k, job)) }
		if k.Actors != nil {
			attempt = func(t *engine.Turn, job *procs.TakeJobsRow) Result { return attemptOnActor(t, k, job) }
			if byActors[k.Actors] == nil {
				byActors[k.Actors] = map[string]*engine.JobKind{}
				serveJobs(k.Actors, byActors[k.Actors])
			}
			byActors[k.Actors][k.Name] = k
		}
		r.Add(&Kind{Name: k.Name, Calendar: k.Calendar, Attempt: attempt})
	}
}

func requestFor(k *engine.JobKind, job *procs.TakeJobsRow) *clusterpb.GSGS_JOB_REQ {
	return &clusterpb.GSGS_JOB_REQ{
		Id: job.ID, Kind: k.Name, Args: []byte(job.Args), ScheduledUs: job.Scheduled.UnixMicro(), Refusals: job.Refusals, Receipts: job.Receipts,
	}
}

func attemptHere(t *engine.Turn, k *engine.JobKind, job *clusterpb.GSGS_JOB_REQ) Result {
	attempt := engine.NewJobAttempt(job.Id, job.Refusals, job.Receipts)
	return ResultOf(attempt, attempt.Do(t, func(t *engine.Turn) error { return k.Run(t, job.Args, time.UnixMicro(job.ScheduledUs)) }))
}

func attemptOnActor(t *engine.Turn, k *engine.JobKind, job *procs.TakeJobsRow) Result {
	to := k.Actors.At(job.ActorKey)
	to.Longest = actorTime
	ack, err := engine.Ask(t, to, requestFor(k, job))
	if err == nil && ack.Error != "" {
		err = errors.New(ack.Error)
	}
	return Result{Err: err, RefusedAt: ack.GetRefusedAt(), Permanent: ack.GetPermanent()}
}

// serveJobs lets the actors of one kind run the given kinds of job.
func serveJobs(actors *engine.ActorKind, kinds map[string]*engine.JobKind) {
	run := func(t *engine.Turn, p packets.Packet) (packets.Packet, error) {
		job := p.(*clusterpb.GSGS_JOB_REQ)
		if kinds[job.Kind] == nil {
			return nil, packets.Errorf(packets.Unavailable, "the actor's server runs a version of the game that lacks this job")
		}
		result := attemptHere(t, kinds[job.Kind], job)
		ack := &clusterpb.GSGS_JOB_ACK{RefusedAt: result.RefusedAt, Permanent: result.Permanent}
		if result.Err != nil {
			ack.Error = describe(result.Err)
		}
		return ack, nil
	}
	actors.Handle(engine.HandlerOf[clusterpb.GSGS_JOB_REQ](engine.Handler{Run: run}, packets.REQ, packets.GSGS))
}

// describe returns an error as text that is never empty, and that the database can store.
func describe(err error) string {
	text := strings.ToValidUTF8(strings.ReplaceAll(fmt.Sprintf("%.2000s", err), "\x00", "?"), "?")
	return cmp.Or(text, "an error without a message")
}
