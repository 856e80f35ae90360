package user

import "iter"

// maxIdleCoroutines bounds the stacks that are kept after a burst.
const maxIdleCoroutines = 256

// The scheduler decides which turn runs. No turn starts inside another: it is
// made ready, and runs when the loop has control again.
type scheduler struct {
	ready   []*Turn
	current *Turn
	instant Turn // reused by immediate handlers

	idle   []*coroutine
	active map[*coroutine]struct{} // all that exist, so that Close can end them
	closed bool
}

// A coroutine runs one turn after another. Switching to it and back costs about
// as much as an uncontended lock, and the Go scheduler has no part in it.
type coroutine struct {
	turn   *Turn // nil once the turn has returned
	wait   wait  // of the turn, while it is parked
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
}

func (s *scheduler) coroutine() *coroutine {
	if n := len(s.idle); n > 0 {
		co := s.idle[n-1]
		s.idle = s.idle[:n-1]
		return co
	}
	co := new(coroutine)
	co.resume, co.stop = iter.Pull(func(yield func(struct{}) bool) {
		co.yield = yield
		for more := true; more; more = yield(struct{}{}) {
			co.turn.run()
			co.turn = nil
		}
	})
	if s.active == nil {
		s.active = map[*coroutine]struct{}{}
	}
	s.active[co] = struct{}{}
	return co
}

func (s *scheduler) release(co *coroutine) {
	if len(s.idle) < maxIdleCoroutines {
		s.idle = append(s.idle, co)
		return
	}
	delete(s.active, co)
	co.stop()
}

// parked returns the number of turns that have started and not returned.
func (s *scheduler) parked() int { return len(s.active) - len(s.idle) }

// wake makes a new or parked turn ready.
func (s *scheduler) wake(t *Turn) { s.ready = append(s.ready, t) }

// mustWait panics unless t may park. Call it before arranging to be woken.
func (t *Turn) mustWait() {
	t.mustRun()
	if t.co == nil {
		panic("user: a handler that runs outside the mailbox cannot wait")
	}
}

// park gives control back to the loop until t is woken, exactly once. An
// operator is told what it waits for, and which one, if there are several.
func (t *Turn) park(what, which string) {
	t.yieldLoop()
	if t.co.wait = (wait{what, which, t.layer.watch.mark}); t.player.traced() {
		t.player.noteJob("parked", &t.job, t.co.wait.String())
	}
	if !t.co.yield(struct{}{}) {
		panic("user: the layer has closed") // unwinds the handler
	}
	t.takeLoop("woken")
}

// spawn starts a turn of no player.
func (l *Layer) spawn(name string, fn func(*Turn) error) {
	l.wake(&Turn{layer: l, job: job{handler: chore(name, nil, fn), seq: noSeq}})
}

// runReady runs turns until each has returned or is parked.
func (l *Layer) runReady() {
	for {
		for i := 0; i < len(l.ready); i++ {
			t := l.ready[i]
			l.ready[i] = nil
			l.resume(t)
		}
		l.ready = l.ready[:0]
		if !l.readOwnLetters() {
			return
		}
	}
}

func (l *Layer) resume(t *Turn) {
	if t.co == nil {
		t.co = l.coroutine()
		t.co.turn = t
	}
	l.current = t
	t.co.resume()
	l.current = nil
	if t.co.turn != nil {
		return // parked
	}
	l.release(t.co)
	t.co = nil
	if t.mailbox != nil {
		l.turnEnded(t.mailbox)
	}
}

// runNow runs an immediate handler on the loop's own stack.
func (l *Layer) runNow(t Turn) {
	l.instant, l.instant.layer = t, l
	l.current = &l.instant
	l.instant.run()
	l.current = nil
}

func (s *scheduler) abandonTurns() {
	s.closed = true
	for co := range s.active {
		s.current = co.turn
		co.stop()
	}
	s.active, s.idle, s.current = nil, nil, nil
}
