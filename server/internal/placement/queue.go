package placement

import (
	"slices"
	"time"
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

type waiter struct {
	player    int64
	resuming  bool      // it waits with a RESUME, and not with a LOGIN
	byResume  bool      // a RESUME has taken over its place
	position  int       // from 1; 0 if it is absent, or no longer in the queue
	keepUntil time.Time // zero unless it is absent
}

func (w *waiter) absent() bool { return !w.keepUntil.IsZero() }

// join adds a player to the queue. A player who already has a place gets it back, but a resume does not
// take it from a new login that is waiting there.
func (q *loginQueue) join(player int64, resuming bool, now time.Time) (*waiter, error) {
	q.waiting = slices.DeleteFunc(q.waiting, func(w *waiter) bool { return w.absent() && now.After(w.keepUntil) })
	w := &waiter{player: player, resuming: resuming}
	switch i := slices.IndexFunc(q.waiting, func(w *waiter) bool { return w.player == player }); {
	case i >= 0 && resuming && !q.waiting[i].resuming && !q.waiting[i].absent():
		return nil, errReplaced
	case i >= 0:
		q.waiting[i].position, q.waiting[i].byResume = 0, resuming
		q.waiting[i] = w
	case q.present >= q.limit:
		return nil, errFull
	default:
		// The queue holds up to twice its limit, to leave room for absent waiters. Beyond that, the last
		// absent waiter loses its place.
		if len(q.waiting) >= 2*q.limit {
			q.dropLastAbsent()
		}
		q.waiting = append(q.waiting, w)
	}
	q.renumber()
	return w, nil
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
