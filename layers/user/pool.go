package user

import (
	"fmt"
	"runtime/debug"
)

// A Pool bounds work that would stall the loop, such as hashing a password or
// calling a web service.
type Pool struct {
	free       int
	maxWaiting int
	waiting    []*Turn
}

// NewPool returns a pool that runs so many functions at once, and lets so many
// more wait. It belongs to one layer.
func NewPool(workers, waiting int) *Pool { return &Pool{free: workers, maxWaiting: waiting} }

// Offload runs fn on a goroutine of its own and parks the turn until it returns,
// or fails with BUSY. fn must touch neither the turn nor any feature's state.
func Offload[R any](t *Turn, pool *Pool, fn func() (R, error)) (result R, err error) {
	err = pool.Do(t, func() error {
		result, err = aside(t, fn)
		return err
	})
	return result, err
}

func aside[R any](t *Turn, fn func() (R, error)) (result R, err error) {
	l := t.layer
	if t.conn != nil && t.conn.closed {
		return result, errGone // nobody is left to use the result
	}
	var outcome struct {
		result R
		err    error
	}
	go func() {
		defer l.tasks.PutReserved(func() { l.wake(t) })
		defer func() {
			if cause := recover(); cause != nil {
				outcome.err = fmt.Errorf("offloaded work panicked: %v\n%s", cause, debug.Stack())
			}
		}()
		outcome.result, outcome.err = fn()
	}()
	t.park(forOffload, "")
	return outcome.result, outcome.err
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
		p.waiting = append(p.waiting, t)
		t.park("a place in a pool", "")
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
	l.wake(p.waiting[0])
	p.waiting[0], p.waiting = nil, p.waiting[1:]
}
