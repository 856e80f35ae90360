package db

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/packets"
)

// batchBudget is how long the calls of a shared transaction may be expected to take. The transaction
// starts new round trips for that long, plus the network delay of two round trips. The calls that it
// has not reached by then go into another batch.
const batchBudget = 50 * time.Millisecond

// If a round trip takes longer than distant, an extra trip for each refusal would cost more than all
// the calls together. So up to maxShielded calls are shielded: if they fail, they are undone within
// the same trip. The number is limited because each of them may also wait for a lock until its
// timeout.
const (
	distant     = 2 * time.Millisecond
	maxShielded = 12
)

// A transaction is one attempt at a batch. It usually takes two round trips:
//
//	BEGIN; guard_writes; limit_transaction; SAVEPOINT s0; call; SAVEPOINT s1; call ...
//	store_receipts; COMMIT
//
// A call that fails ends its round trip, and the next one starts by rolling
// back to its savepoint. Calls that are not expected to fail share the savepoint
// before them; if one does, all since that savepoint go into another batch. No call
// is answered before the commit, since even a refusal may rest on what a neighbour
// wrote. Reads have batches of their own.
type transaction struct {
	*worker
	batch *batch
	ctx   context.Context

	jobs     []*job  // those that could be encoded; the step of jobs[i] is calls[i]
	guarded  []*job  // the writes and barriers
	steps    []*step // for the next round trip
	began    *step   // the first reading of the clock in the last round trip
	next     int     // the first of jobs that has yet to run
	outcomes []outcome
}

// An outcome becomes a job's answer if the transaction commits.
type outcome struct {
	job      *job
	err      error
	receipt  bool
	result   result
	replayed *mark // the receipt, if it is an earlier one
}

func (t *transaction) run() {
	t.bindCalls()
	if len(t.jobs) == 0 {
		return
	}
	if err := t.runCalls(); err != nil {
		t.abort(err)
	}
	if !t.conn.broken() && t.conn.inTransaction() {
		_, _ = t.conn.send(t.ctx, &t.control.rollback) // If it fails, the connection is replaced.
	}
	if t.jobs[0].isolated && !t.conn.broken() {
		_, err := t.conn.send(t.ctx, t.control.cleanUp...)
		t.conn.outdated = t.conn.outdated || err != nil
	}
	for i := range t.jobs {
		t.calls[i].result = nil
	}
}

// bindCalls prepares and encodes each call before the transaction begins, where
// a failure harms no other.
func (t *transaction) bindCalls() {
	for _, j := range t.batch.jobs {
		var err error
		if j.kind != barrier {
			err = t.conn.bind(t.ctx, &t.calls[len(t.jobs)], j.call.Statement)
		}
		switch {
		case t.conn.broken() || t.ctx.Err() != nil:
			t.jobs = nil
			t.abort(err)
			return
		case err != nil:
			t.fail(t.batch, j, err)
			continue
		case j.kind != read:
			t.guarded = append(t.guarded, j)
		}
		t.jobs = append(t.jobs, j)
	}
}

// runCalls runs and commits the jobs. Its error is one that no call is to blame for.
func (t *transaction) runCalls() error {
	if err := t.begin(); err != nil {
		return err
	}
	end := time.Now().Add(batchBudget + 2*t.conn.trips.least())
	for first := true; t.next < len(t.jobs) && (first || t.batch.alone || time.Now().Before(end)); first = false {
		trip := t.plan()
		sent := time.Now()
		done, err := t.conn.send(t.ctx, t.steps...)
		took := time.Since(sent)
		if t.conn.broken() {
			return err
		}
		if first && len(t.guarded) > 0 && done > guardStep {
			if passed, err := t.applyVerdicts(); err != nil {
				return err
			} else if !passed {
				return t.confirmReplays()
			}
		}
		t.steps = t.steps[:0]
		if err := t.review(trip, done, err, took); err != nil {
			return err
		}
	}
	return t.commit()
}

// guardStep is the guard's place in the first round trip.
const guardStep = 1

func (t *transaction) begin() error {
	t.steps = append(make([]*step, 0, 2*len(t.jobs)+4), &t.control.begin)
	t.outcomes = make([]outcome, 0, len(t.jobs))
	if len(t.guarded) == 0 {
		t.steps[0] = &t.control.beginReads
	} else {
		if err := t.conn.bind(t.ctx, &t.control.guard, guardOf(t.guarded, t.batch.alone, t.batch.uptime.floor)); err != nil {
			return err
		}
		t.steps = append(t.steps, &t.control.guard)
	}
	if !t.batch.alone {
		t.steps = append(t.steps, &t.control.limit)
	}
	return nil
}

// A span is the steps of one call within a round trip, without its savepoint.
type span struct {
	from, to      int
	before, after *step // readings of the clock, if the call is timed
}

// plan adds the calls that have yet to run to the next round trip. They are timed
// by PostgreSQL's own clock, which the distance to the database does not affect.
func (t *transaction) plan() []span {
	trip := make([]span, 0, len(t.jobs)-t.next)
	savepoint, shields := -1, 0
	if len(t.guarded) > 0 && !t.batch.alone && t.conn.trips.least() > distant {
		shields = maxShielded
	}
	t.began = nil
	for i := t.next; i < len(t.jobs); i++ {
		j := t.jobs[i]
		if j.kind == barrier {
			trip = append(trip, span{from: len(t.steps), to: len(t.steps)})
			continue
		}
		if savepoint < 0 || !j.reliable {
			savepoint, t.steps = i, append(t.steps, &t.control.savepoint[i])
		}
		var s span
		if j.timed {
			s.before, s.after = &t.control.clock[2*i], &t.control.clock[2*i+1]
			t.began, t.steps = cmp.Or(t.began, s.before), append(t.steps, s.before)
		}
		s.from = len(t.steps)
		j.savepoint, t.steps = savepoint, append(t.steps, &t.calls[i])
		if t.batch.alone { // So that a deferred constraint's error is the call's own.
			t.steps = append(t.steps, &t.control.checkDeferred)
		}
		if t.calls[i].shielded = shields > 0 && j.refusing && savepoint == i && i < len(t.jobs)-1; t.calls[i].shielded {
			t.shield(i)
			savepoint, shields = -1, shields-1
		}
		if j.timed {
			t.steps = append(t.steps, s.after)
		}
		s.to = len(t.steps)
		trip = append(trip, s)
		if j.isolated {
			t.steps = append(t.steps, t.control.reset...)
		}
	}
	// Reads need no receipt and nothing undone, so the commit can go along.
	if len(t.guarded) == 0 {
		t.steps = append(t.steps, &t.control.commit)
	}
	return trip
}

// shield adds steps that undo the call at place i if it fails, and otherwise change nothing. The first
// step is skipped if the call has failed. If it runs, it sets a savepoint that hides the call's own
// savepoint, which has the same name.
func (t *transaction) shield(i int) {
	t.steps = append(t.steps, &t.control.savepoint[i], &t.control.resumeAt[i], &t.control.release[i])
}

// review goes through the calls of a round trip, of whose steps the first done
// succeeded and the next met err. It stops at the first call that has to be
// undone; the calls after that one are undone with it, and run again.
func (t *transaction) review(trip []span, done int, err error, took time.Duration) error {
	for _, s := range trip {
		if done < s.from {
			return err
		}
		i, j := t.next, t.jobs[t.next]
		t.next++
		if j.kind == barrier {
			t.outcomes = append(t.outcomes, outcome{job: j})
			continue
		}
		j.attempt = t.measure(s, done, took)
		if failure := t.calls[i].failure; failure != nil { // It has been undone already, and the calls after it stand.
			j.attempt.undone = t.judge(j, errorResult(serverError(failure)), failure)
			t.next = i + 1
			continue
		}
		result, failure := t.calls[i].result, error(nil)
		if done < s.to {
			result, failure = errorResult(serverError(err)), err
		}
		if j.attempt.undone = t.judge(j, result, failure); j.attempt.undone && t.conn.inTransaction() {
			t.undo(i)
			return nil
		}
	}
	return err
}

// undo has the next round trip start by rolling the call at place i back.
func (t *transaction) undo(i int) {
	first := t.jobs[i].savepoint
	t.steps = append(t.steps, &t.control.rollbackTo[first])
	if first < i {
		// Others are undone with it, and its refusal may rest on what they wrote.
		t.outcomes = slices.DeleteFunc(t.outcomes, func(o outcome) bool { return slices.Contains(t.jobs[first:i+1], o.job) })
		t.next = len(t.jobs)
	}
}

// measure returns what a round trip shows about one call's speed. done is how many of its steps succeeded.
func (t *transaction) measure(s span, done int, took time.Duration) attempt {
	a := attempt{ran: true}
	switch {
	case s.before == nil:
		a.suspect = took-t.conn.trips.least() > 2*batchBudget
	case done >= s.to:
		a.took = max(time.Microsecond, s.after.result.instant()-s.before.result.instant())
	default:
		earlier := s.before.result.instant() - t.began.result.instant()
		a.atMost = max(time.Microsecond, took-t.conn.trips.least()-earlier)
	}
	return a
}

// judge scans a call's result, and reports whether the call has to be undone.
func (t *transaction) judge(j *job, result result, failure error) (undo bool) {
	err := j.scan(result, t.conn.conn.TypeMap())
	stands := err == nil || packets.RefusalOf(err) != nil
	if j.kind == read && faultOf(failure) == readOnly {
		err, failure = fmt.Errorf("%s is declared STABLE or IMMUTABLE, but it writes: %w", j.routine.name, failure), nil
	}
	if !stands && faultOf(failure) != noFault {
		j.attempt.fault = faultOf(failure)
		t.fail(t.batch, j, failure)
		t.next = len(t.jobs) // The others have waited long enough.
		return true
	}
	t.outcomes = append(t.outcomes, outcome{job: j, err: err, receipt: stands && j.kind == write, result: result})
	j.attempt.refused = err != nil && stands
	return err != nil
}

func (t *transaction) commit() error {
	last := -1 // the index of the last outcome that gets a receipt
	relies := false
	for i, o := range t.outcomes {
		if o.receipt {
			last = i
		}
		relies = relies || o.replayed != nil || o.job.kind == barrier
	}
	if last >= 0 {
		if err := t.conn.bind(t.ctx, &t.control.receipts, receiptsOf(t.outcomes)); err != nil {
			return err
		}
		t.steps = append(t.steps, &t.control.receipts)
	} else if relies { // on earlier commits, which the standby may lack
		t.steps = append(t.steps, &t.control.replicate)
	}
	if t.conn.inTransaction() {
		if err := t.ctx.Err(); err != nil {
			return err // Unsent, so there is no doubt.
		}
		t.steps = append(t.steps, &t.control.commit)
		if done, err := t.conn.send(t.ctx, t.steps...); done < len(t.steps) {
			t.commitFailed(done == len(t.steps)-1)
			return err
		}
	}
	if !t.remember(last) {
		hangUp(t.conn.conn)
		t.commitFailed(true)
		return t.ctx.Err()
	}
	for _, o := range t.outcomes {
		o.job.answer(o.err)
	}
	return nil
}

// remember tells the watcher about the receipts that are about to be acknowledged. The new receipts
// commit together, so the one at index last represents them all. It reports false if the watcher may
// already have moved on to another server.
func (t *transaction) remember(last int) bool {
	var marks []mark
	if last >= 0 {
		j := t.outcomes[last].job
		storedAt, _ := procs.StoreReceipts{}.Scan(t.control.receipts.result.rows(t.conn.conn.TypeMap())) // It is never NULL.
		marks = append(marks, mark{j.key, j.id, storedAt})
	}
	for _, o := range t.outcomes {
		if o.replayed != nil {
			marks = append(marks, *o.replayed)
		}
	}
	return len(marks) == 0 || t.watcher.witness.remember(t.batch.uptime, marks)
}

func (t *transaction) commitFailed(atCommit bool) {
	for _, o := range t.outcomes {
		if t.conn.broken() && o.receipt {
			// Running the key again settles it: the guard waits for this
			// transaction to end, and then finds its receipt or none.
			o.job.doubted = time.Now()
		} else if !t.conn.broken() && atCommit && o.job.kind == write {
			o.job.alone = true // One of them broke a deferred constraint.
		}
	}
}

// abort deals with the jobs of a transaction that failed as a whole.
func (t *transaction) abort(err error) {
	if t.ctx.Err() != nil {
		return // The database is down, and the dispatcher answers.
	}
	t.conn.outdated = t.conn.outdated || faultOf(err) == outdated
	for _, j := range t.batch.jobs {
		switch {
		case j.done:
		case faultOf(err) == readOnly, faultOf(err) == rewound, t.batch.alone && !t.conn.broken():
			t.fail(t.batch, j, err)
		default:
			j.retry()
		}
	}
	if t.conn.broken() {
		event := t.config.Log.Warn().Str("packet", t.batch.jobs[0].routine.req).Int("calls", len(t.batch.jobs))
		event.Err(oneLine{err}).Msg("a database connection broke")
	}
}
