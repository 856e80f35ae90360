package placement

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/layers/user"
)

// A loginQueue is the logins that wait for a place, first come first served. A connection
// gets in only after it has proved whose it is, and each account has one place.
//
// A waiter whose connection has dropped keeps its place for a while. Meanwhile it
// holds up nobody, and positions do not count it.
type loginQueue struct {
	limit   int
	waiting []*waiter
	present int
}

// A waiter is one login in the queue. The queue's fields belong to the first shard.
type waiter struct {
	player   int64
	resuming bool // it waits with a RESUME, and not with a LOGIN
	standing
	keepUntil time.Time // zero unless it is absent
	called    bool      // it has been called, and has not answered yet

	// These belong to the shard on which its turn waits.
	shard  *engine.Shard
	signal user.Signal
	woken  bool
}

type standing struct {
	position int  // from 1; 0 if the waiter is absent, or no longer in the queue
	byResume bool // a RESUME has taken over its place
}

// call wakes the waiter's turn, so that it looks at its standing.
func (w *waiter) call() {
	if !w.called {
		w.called = true
		w.shard.First().Hand(w.shard, func() {
			w.woken = true
			w.signal.Raise()
		})
	}
}

func (w *waiter) answerCall() standing {
	w.called = false
	return w.standing
}

func (w *waiter) absent() bool { return !w.keepUntil.IsZero() }

// join adds a player to the queue. A player who already has a place gets it back, but a resume does not
// take it from a new login that is waiting there.
func (q *loginQueue) join(w *waiter, now time.Time) error {
	q.waiting = slices.DeleteFunc(q.waiting, func(other *waiter) bool { return other.absent() && now.After(other.keepUntil) })
	switch i := slices.IndexFunc(q.waiting, func(other *waiter) bool { return other.player == w.player }); {
	case i >= 0 && w.resuming && !q.waiting[i].resuming && !q.waiting[i].absent():
		return errReplaced
	case i >= 0:
		q.waiting[i].standing = standing{byResume: w.resuming}
		q.waiting[i].call()
		q.waiting[i] = w
	case q.present >= q.limit:
		return errFull
	default:
		// The queue holds up to twice its limit, to leave room for absent waiters. Beyond that, the last
		// absent waiter loses its place.
		if len(q.waiting) >= 2*q.limit {
			q.dropLastAbsent()
		}
		q.waiting = append(q.waiting, w)
	}
	q.renumber()
	return nil
}

func (q *loginQueue) dropLastAbsent() {
	for i, w := range slices.Backward(q.waiting) {
		if w.absent() {
			q.waiting = slices.Delete(q.waiting, i, i+1)
			return
		}
	}
}

// leave ends a wait. Unless keepUntil is zero, the place is kept until then.
func (q *loginQueue) leave(w *waiter, keepUntil time.Time) {
	w.position, w.keepUntil = 0, keepUntil
	if !w.absent() {
		q.waiting = slices.DeleteFunc(q.waiting, func(other *waiter) bool { return other == w })
	}
	q.renumber()
}

func (q *loginQueue) renumber() {
	q.present = 0
	for _, w := range q.waiting {
		if !w.absent() {
			q.present++
			w.position = q.present
		}
	}
}
