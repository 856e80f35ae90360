// Package sched runs tasks as coroutines of one goroutine, and keeps that goroutine's timers.
// It knows nothing of players or packets. Everything in it belongs to one shard's loop.
package sched

import (
	"iter"
	"time"
)

// maxIdleCoroutines bounds the stacks that are kept after a burst.
const maxIdleCoroutines = 128

// A Scheduler decides which task runs. No task starts inside another: it is made
// ready, and runs when the loop has control again. Set the three functions before using it.
type Scheduler[T any] struct {
	// Run does a task's work, during which the task may park.
	Run func(T)
	// Ended follows Run, unless the scheduler has closed meanwhile. It may wake the same task again.
	Ended func(T)
	// Refill is called while no task is ready. It reports false if it has no more work to offer.
	Refill func() bool

	ready   []*Task[T]
	next    int // the first ready task that has not been taken
	current *Task[T]

	parked int
	idle   []*coroutine[T]
	active map[*coroutine[T]]struct{} // all that exist, so that Close can end them
	closed bool
}

// A Task is one piece of work. Value is what the scheduler's functions are given.
type Task[T any] struct {
	Value T
	co    *coroutine[T] // nil until it starts, and for a task that cannot park
}

// A Wait says why a task is parked. Its two strings exist beforehand, so parking allocates nothing.
type Wait struct {
	What  string // such as "the database"
	Which string // which one, if there are several
	Since time.Duration
}

// A coroutine runs one task after another. It switches back to the loop only when
// a task parks or no new one is ready, and the Go scheduler has no part in that.
type coroutine[T any] struct {
	task   *Task[T] // nil once the task has returned
	wait   Wait
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
}

// CanPark reports whether the task runs on a coroutine.
func (t *Task[T]) CanPark() bool { return t.co != nil }

// Wake makes a new or parked task ready.
func (s *Scheduler[T]) Wake(t *Task[T]) { s.ready = append(s.ready, t) }

// IsRunning reports whether t has the loop at this instant.
func (s *Scheduler[T]) IsRunning(t *Task[T]) bool { return s.current == t }

// Park gives control back to the loop until the running task is woken, which must happen exactly once.
// If the scheduler closes first, Park panics in order to unwind the task.
func (s *Scheduler[T]) Park(why Wait) {
	co := s.current.co
	co.wait = why
	s.parked++
	resumed := co.yield(struct{}{})
	s.parked--
	if !resumed {
		panic("sched: the scheduler has closed")
	}
}

// ParkedCount returns how many tasks are parked.
func (s *Scheduler[T]) ParkedCount() int { return s.parked }

// Parked yields the tasks that are parked, in no order.
func (s *Scheduler[T]) Parked(yield func(T, Wait) bool) {
	for co := range s.active {
		if co.task != nil && co.task != s.current && !yield(co.task.Value, co.wait) {
			return
		}
	}
}

// RunReady runs tasks until each has returned or is parked, and Refill has no more.
func (s *Scheduler[T]) RunReady() {
	for t := s.peek(); t != nil; t = s.peek() {
		s.take()
		if t.co == nil {
			t.co = s.coroutine()
			t.co.task = t
		}
		co := t.co
		s.current = t
		co.resume()
		s.current = nil
		if co.task == nil {
			s.release(co)
		}
	}
}

// RunNow runs a task on the caller's own stack, so it cannot park. Ended is not called.
func (s *Scheduler[T]) RunNow(t *Task[T]) {
	s.current = t
	s.Run(t.Value)
	s.current = nil
}

// peek returns the task that is to run next, or nil.
func (s *Scheduler[T]) peek() *Task[T] {
	for s.next == len(s.ready) {
		s.ready, s.next = s.ready[:0], 0
		if !s.Refill() {
			return nil
		}
	}
	return s.ready[s.next]
}

func (s *Scheduler[T]) take() {
	s.ready[s.next] = nil
	s.next++
}

// runTasks runs co's task, and then the ready tasks that have not started yet.
func (s *Scheduler[T]) runTasks(co *coroutine[T]) {
	for t := co.task; ; {
		s.Run(t.Value)
		co.task, t.co, s.current = nil, nil, nil
		if s.closed {
			return
		}
		s.Ended(t.Value)
		t = s.peek()
		if t == nil || t.co != nil {
			return
		}
		s.take()
		co.task, t.co, s.current = t, co, t
	}
}

func (s *Scheduler[T]) coroutine() *coroutine[T] {
	if n := len(s.idle); n > 0 {
		co := s.idle[n-1]
		s.idle = s.idle[:n-1]
		return co
	}
	co := new(coroutine[T])
	co.resume, co.stop = iter.Pull(func(yield func(struct{}) bool) {
		co.yield = yield
		for more := true; more; more = yield(struct{}{}) {
			s.runTasks(co)
		}
	})
	if s.active == nil {
		s.active = map[*coroutine[T]]struct{}{}
	}
	s.active[co] = struct{}{}
	return co
}

func (s *Scheduler[T]) release(co *coroutine[T]) {
	if len(s.idle) < maxIdleCoroutines {
		s.idle = append(s.idle, co)
		return
	}
	delete(s.active, co)
	co.stop()
}

// Close unwinds every parked task, and ends the coroutines.
func (s *Scheduler[T]) Close() {
	s.closed = true
	for co := range s.active {
		s.current = co.task
		co.stop()
	}
	s.active, s.idle, s.current = nil, nil, nil
}

// Closed reports whether Close has been called.
func (s *Scheduler[T]) Closed() bool { return s.closed }
