package user

import (
	"context"
	"fmt"
	"runtime/debug"
)

// maxAbandoned bounds the functions of one pool that still run after their turns have given up on them.
const maxAbandoned = 1024

// A Pool bounds work that would stall the loop, such as hashing a password or
// calling a web service.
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

// NewPool returns a pool that runs so many functions at once, and lets so many
// more wait. It belongs to one layer.
func NewPool(workers, waiting int) *Pool { return &Pool{free: workers, maxWaiting: waiting} }

// Offload runs fn on a goroutine of its own and parks the turn until it returns,
// or fails with BUSY. fn must touch neither the turn nor any feature's state.
//
// After the user.offload_timeout setting, Offload fails with an error that is
// [context.DeadlineExceeded], and fn's result is dropped whenever it comes. The turns
// that wait for the same pool then get BUSY, as what fn depends on is probably stuck.
func Offload[R any](t *Turn, pool *Pool, fn func() (R, error)) (result R, err error) {
	var finished R // fn's goroutine owns it until it has ended
	err = pool.Do(t, func() error {
		ended, err := pool.aside(t, func() (err error) {
			finished, err = fn()
			return err
		})
		if ended {
			result = finished
		}
		return err
	})
	return result, err
}

// aside parks t until fn has ended on its own goroutine, or until time is up.
func (p *Pool) aside(t *Turn, fn func() error) (ended bool, err error) {
	l := t.layer
	switch {
	case t.conn != nil && t.conn.closed:
		return false, errGone // nobody is left to use the result
	case p.abandoned >= maxAbandoned:
		return false, errPoolFull
	}
	var deadline *timer
	overdue := false
	if l.cfg.OffloadTimeout > 0 {
		deadline = l.after(l.cfg.OffloadTimeout, func() {
			overdue = true
			p.abandoned++
			p.turnAway(l)
			l.wake(t)
		})
	}
	var failure error
	go func() {
		defer l.tasks.PutReserved(func() {
			if l.timers.stop(deadline); overdue {
				p.abandoned--
			} else {
				l.wake(t)
			}
		})
		defer func() {
			if cause := recover(); cause != nil {
				failure = fmt.Errorf("offloaded work panicked: %v\n%s", cause, debug.Stack())
			}
		}()
		failure = fn()
	}()
	if t.park(forOffload, ""); overdue {
		return false, fmt.Errorf("offloaded work did not end within user.offload_timeout (%v): %w", l.cfg.OffloadTimeout, context.DeadlineExceeded)
	}
	return true, failure
}

const forOffload = "offloaded work"

// Offloading reports whether a turn waits for [Offload], so that a fake clock can wait too.
func (l *Layer) Offloading() bool {
	for co := range l.active {
		if co.turn != nil && co.wait.what == forOffload {
			return true
		}
	}
	return false
}

// Do runs fn within the turn, once the pool has room, or fails with BUSY. A pool of
// one worker is an actor's mailbox: its turns run one at a time, also across waits.
func (p *Pool) Do(t *Turn, fn func() error) error {
	t.mustWait()
	if !p.acquire(t) {
		t.layer.stats.Shed++
		return errPoolFull
	}
	defer p.release(t.layer)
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

func (p *Pool) release(l *Layer) {
	if len(p.waiting) == 0 {
		p.free++
		return
	}
	p.waiting[0].admitted = true
	l.wake(p.waiting[0].turn)
	p.waiting[0], p.waiting = nil, p.waiting[1:]
}

// turnAway fails every turn that waits.
func (p *Pool) turnAway(l *Layer) {
	for _, w := range p.waiting {
		l.wake(w.turn)
	}
	p.waiting = nil
}
