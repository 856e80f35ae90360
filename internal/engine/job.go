package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/calendar"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// A JobKind is a sort of job, with its types erased. Package internal/node/jobs runs them.
type JobKind struct {
	Name     string
	Calendar *calendar.Calendar // nil unless it repeats
	Actors   *ActorKind         // in whose mailboxes it runs, or nil
	Run      func(t *Turn, args []byte, scheduled time.Time) error
}

// JobStore is how the engine writes jobs. It may not import the database's stubs, so package internal/node/jobs implements it.
type JobStore interface {
	Create(t *Turn, kind, actorKey string, due time.Time, args []byte) (id int64, err error)
	Cancel(t *Turn, id int64) (bool, error)
}

// Jobs holds the kinds of job that a game has registered with one shard.
type Jobs struct {
	Kinds []*JobKind
	Store JobStore // set it before the loops start
}

// AddJobKind registers a kind of job.
func (r *Registry) AddJobKind(k *JobKind) {
	all := &r.shard.Jobs
	if !ValidKey(k.Name) || slices.ContainsFunc(all.Kinds, func(other *JobKind) bool { return other.Name == k.Name }) {
		panic(fmt.Sprintf("user: a kind of job needs a name of its own, of at most %d bytes, not %q", maxKeyBytes, k.Name))
	}
	all.Kinds = append(all.Kinds, k)
}

// ErrJobChanged fails a job for good. Replaying the earlier write would lose the new one, and making the new one might repeat the earlier.
var ErrJobChanged = errors.New("this attempt has not made the writes that an earlier one has stored, so check what the job has done, and cancel it")

// A JobAttempt is one try at a job. Whichever turns it spans, its writes have the keys that the job's earlier attempts had.
type JobAttempt struct {
	progress progress
	earlier  int64 // how many receipts of earlier attempts this one should come across
}

// NewJobAttempt returns an attempt at a job. refusals lists the positions of the writes whose refusal has failed an
// earlier attempt. receipts counts all the job's receipts, including those of the refusals.
func NewJobAttempt(id int64, refusals []int64, receipts int64) *JobAttempt {
	a := &JobAttempt{progress{number: queue.FirstJobNumber + id, detached: true}, receipts - int64(len(refusals))}
	a.progress.writes.Notes = writes.NotesOf(refusals)
	return a
}

// Do runs fn within the turn, as a part of the attempt.
func (a *JobAttempt) Do(t *Turn, fn func(*Turn) error) error {
	outer, returned := t.progress, false
	t.progress = a.progress
	err := t.contain(func(t *Turn) error {
		err := fn(t)
		returned = true
		return err
	})
	if !returned || t.mayDisagree(err != nil) {
		t.distrust(allFeatures, false)
	}
	a.progress, t.progress = t.progress, outer
	return err
}

// Result returns how the attempt has ended, given the error of its last part. If that error follows a
// procedure's refusal, refusedAt is the position of that write, which the next attempt should make anew.
func (a *JobAttempt) Result(err error) (refusedAt int64, _ error) {
	switch w := &a.progress.writes; {
	// An attempt that stops short of the stored writes may also have left out later ones that were never made.
	case w.Reused, err == nil && a.earlier > 0 && !w.Replayed && !w.InDoubt():
		return 0, ErrJobChanged
	case err == nil && w.InDoubt():
		return 0, packets.Errorf(packets.OutcomeUnknown, "the database has not confirmed one of its writes")
	// If an earlier attempt has gone on from this refusal to other writes, the refusal has to stand.
	case err != nil && w.LastRefused && (!w.OldRefusal || a.earlier <= w.Count):
		return w.Count, err
	}
	return 0, err
}

type jobKey struct{}

// Context returns a context under which [Do] runs its function as a part of the attempt.
func (a *JobAttempt) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, jobKey{}, a)
}
