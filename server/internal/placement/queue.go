package placement

import "slices"

// A loginQueue is the logins that wait for a place, first come first served. Only
// guests who have proved who they are get in, once for each account.
type loginQueue struct {
	limit   int
	waiting []*waiter
}

type waiter struct {
	player int64
	index  int // in waiting, or -1
}

// join returns nil if the queue is full.
func (q *loginQueue) join(player int64) *waiter {
	w := &waiter{player: player, index: slices.IndexFunc(q.waiting, func(w *waiter) bool { return w.player == player })}
	switch {
	case w.index >= 0:
		q.waiting[w.index].index = -1
		q.waiting[w.index] = w
	case len(q.waiting) < q.limit:
		w.index = len(q.waiting)
		q.waiting = append(q.waiting, w)
	default:
		return nil
	}
	return w
}

func (q *loginQueue) leave(w *waiter) {
	if w.index >= 0 {
		q.waiting = slices.Delete(q.waiting, w.index, w.index+1)
		for _, behind := range q.waiting[w.index:] {
			behind.index--
		}
	}
}
