package engine

import "context"

// This file has the ways in which work gets from one goroutine to another shard's loop.

// Do runs fn as a turn of no player, and waits for its result. It is the one way in for
// goroutines that are no shard's loop. If ctx ends before the turn starts, fn is not run.
func Do[R any](ctx context.Context, s *Shard, fn func(*Turn) (R, error)) (R, error) {
	var result, none R
	done := make(chan error, 1)
	queued := s.tasks.Put(func() {
		s.Spawn("task", func(t *Turn) error {
			err := errInternal // stands if fn panics
			defer func() { done <- err }()
			if ended := ctx.Err(); ended != nil {
				err = ended // the caller has given up, and may try again
				return nil
			}
			if attempt, ok := ctx.Value(jobKey{}).(*JobAttempt); ok {
				err = attempt.Do(t, func(t *Turn) (err error) {
					result, err = fn(t)
					return err
				})
				return nil
			}
			result, err = fn(t)
			return nil
		})
	})
	if !queued {
		return none, errTasksFull
	}
	select {
	case err := <-done:
		return result, err
	case <-s.closed:
		return none, errAbandoned
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Aside runs fn on a goroutine of its own, and parks the turn until it has returned. Unlike
// [Offload] it sets no limits, so the caller must bound both the number of calls and their time.
func (t *Turn) Aside(fn func()) {
	t.mustWait()
	go func() {
		defer t.shard.tasks.PutReserved(t.wake)
		fn()
	}()
	t.park(forOffload, "")
}

// On runs fn on the loop of a shard of this node, and parks the turn until it has.
// fn may touch only what that shard owns. On the turn's own shard it is a plain call.
func On[R any](t *Turn, other *Shard, fn func() R) (result R) {
	s := t.shard
	if other == s {
		return fn()
	}
	t.mustWait()
	s.Hand(other, func() {
		answer := fn()
		other.Hand(s, func() {
			result = answer
			t.wake()
		})
	})
	t.park("another shard", other.ID())
	return result
}

// Hand is [On] without the wait. Functions for one shard run in the order given.
func (s *Shard) Hand(other *Shard, fn func()) {
	if other == s {
		fn()
	} else {
		other.tasks.PutReserved(fn) // each stands for a turn, a login or a logout, so their number is bounded
	}
}

// Gather is [On] for each of the node's shards in turn.
func Gather[R any](t *Turn, fn func(*Shard) R) []R {
	results := make([]R, len(t.shard.shards))
	for i, shard := range t.shard.shards {
		results[i] = On(t, shard, func() R { return fn(shard) })
	}
	return results
}
