// Package placement decides whether a player gets a place on this server. It
// runs in the user layer's turns.
package placement

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	lookPause   = 100 * time.Millisecond
	noticePause = time.Second
)

var (
	errFull     = packets.Errorf(packets.ServerFull, "the server and its login queue are full")
	errReplaced = packets.Errorf(packets.Replaced, "a later login of this account has taken over its place in the queue")
)

// A Queue is the logins that wait for a place, first come first served. Only
// guests who have proved who they are get in, once for each account.
type Queue struct {
	layer   *user.Layer
	limit   int
	waiting []*waiter
}

type waiter struct {
	player int64
	index  int // in waiting, or -1
}

// NewQueue returns a queue for at most limit logins.
func NewQueue(l *user.Layer, limit int) *Queue { return &Queue{layer: l, limit: limit} }

// Len returns how many logins wait.
func (q *Queue) Len() int { return len(q.waiting) }

// Admit parks a guest's turn until it holds a place for the player.
func (q *Queue) Admit(t *user.Turn, player int64) error {
	if reserved, err := q.layer.Reserve(t, player, q.Len() == 0); reserved || err != nil {
		return err
	}
	w := q.join(player)
	if w == nil {
		return errFull
	}
	defer q.leave(w)
	var told int
	var toldAt time.Time
	for w.index >= 0 {
		if reserved, err := q.layer.Reserve(t, player, w.index < q.layer.Room()); reserved || err != nil {
			return err
		}
		if position := w.index + 1; position != told && t.Now().Sub(toldAt) >= noticePause {
			q.layer.Tell(t, &pb.GSCL_QUEUE_NOT{Position: uint32(position)})
			told, toldAt = position, t.Now()
		}
		user.Sleep(t, lookPause)
	}
	return errReplaced
}

func (q *Queue) join(player int64) *waiter {
	w := &waiter{player: player, index: slices.IndexFunc(q.waiting, func(w *waiter) bool { return w.player == player })}
	switch {
	case w.index >= 0:
		q.waiting[w.index].index = -1
		q.waiting[w.index] = w
	case q.Len() < q.limit:
		w.index = q.Len()
		q.waiting = append(q.waiting, w)
	default:
		return nil
	}
	return w
}

func (q *Queue) leave(w *waiter) {
	if w.index >= 0 {
		q.waiting = slices.Delete(q.waiting, w.index, w.index+1)
		for _, behind := range q.waiting[w.index:] {
			behind.index--
		}
	}
}
