package engine

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/lamina-mmo/lamina/internal/engine/sched"
)

// maxAbandoned bounds the functions of one pool that still run after their turns have given up on them.
const maxAbandoned = 1024

const forOffload = "offloaded work"

// A Pool bounds how many turns do something at once. user.Pool is defined as this type.
type Pool struct {
	free       int
	maxWaiting int
	waiting    []*waiter
	abandoned  int
}

// A waiter is a turn that is parked until the pool admits it or turns it away.
type waiter struct {
	turn     *Turn
	admitted bool
}

// NewPool returns a pool that admits so many turns at once, and lets so many more wait.
func NewPool(workers, waiting int) *Pool { return &Pool{free: workers, maxWaiting: waiting} }

// Offload runs fn on a goroutine of its own, once the pool has room, and parks the turn until it returns.
func Offload[R any](t *Turn, pool *Pool, fn func() (R, error)) (result R, err error) {
	err = pool.Do(t, func() (err error) {
		result, err = runAside(t, pool, fn)
		return err
	})
	return result, err
}

// runAside parks t until fn has ended on its own goroutine, or until time is up.
func runAside[R any](t *Turn, p *Pool, fn func() (R, error)) (none R, _ error) {
	s := t.shard
	switch {
	case t.conn != nil && t.conn.closed:
		return none, errGone // nobody is left to use the result
	case p.abandoned >= maxAbandoned:
		return none, errPoolFull
	}
	var deadline *sched.Timer
	overdue := false
	if s.cfg.OffloadTimeout > 0 {
		deadline = s.clock.After(s.cfg.OffloadTimeout, func() {
			overdue = true
			p.abandoned++
			p.turnAway()
			t.wake()
		})
	}
	var result R // fn's goroutine owns it and failure until it has ended
	var failure error
	go func() {
		defer s.tasks.PutReserved(func() {
			s.clock.Stop(deadline)
			if overdue {
				p.abandoned--
			} else {
				t.wake()
			}
		})
		defer func() {
			if cause := recover(); cause != nil {
				failure = fmt.Errorf("offloaded work panicked: %v\n%s", cause, debug.Stack())
			}
		}()
		result, failure = fn()
	}()
	t.park(forOffload, "")
	if overdue {
		return none, fmt.Errorf("offloaded work did not end within user.offload_timeout (%v): %w", s.cfg.OffloadTimeout, context.DeadlineExceeded)
	}
	return result, failure
}

// Offloading reports whether a turn waits for [Offload], so that a fake clock can wait too.
func (s *Shard) Offloading() bool {
	for _, wait := range s.sched.Parked {
		if wait.What == forOffload {
			return true
		}
	}
	return false
}

// Do runs fn within the turn, once the pool has room, or fails with BUSY.
func (p *Pool) Do(t *Turn, fn func() error) error {
	t.mustWait()
	if !p.acquire(t) {
		t.shard.stats.Shed++
		return errPoolFull
	}
	defer p.release()
	return fn()
}

func (p *Pool) acquire(t *Turn) bool {
	switch {
	case p.free > 0:
		p.free--
	case len(p.waiting) < p.maxWaiting:
		w := &waiter{turn: t}
		p.waiting = append(p.waiting, w)
		t.park("a place in a pool", "")
		return w.admitted
	default:
		return false
	}
	return true
}

func (p *Pool) release() {
	if len(p.waiting) == 0 {
		p.free++
		return
	}
	p.waiting[0].admitted = true
	p.waiting[0].turn.wake()
	p.waiting[0], p.waiting = nil, p.waiting[1:]
}

// turnAway fails every turn that waits.
func (p *Pool) turnAway() {
	for _, w := range p.waiting {
		w.turn.wake()
	}
	p.waiting = nil
}
