package user

import "iter"

// maxIdleCoroutines bounds the stacks that are kept after a burst.
const maxIdleCoroutines = 128

// The scheduler decides which turn runs. No turn starts inside another: it is
// made ready, and runs when the loop has control again.
type scheduler struct {
	ready   []*Turn
	next    int // the first of them that has not been taken
	current *Turn
	instant Turn // reused by immediate handlers

	parked int // turns that wait
	idle   []*coroutine
	active map[*coroutine]struct{} // all that exist, so that Close can end them
	closed bool
}

// A coroutine runs one turn after another. It switches back to the loop only when
// one is parked or no new one is ready, and the Go scheduler has no part in that.
type coroutine struct {
	turn   *Turn // nil once the turn has returned
	wait   wait  // of the turn, while it is parked
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()
}

func (l *Layer) coroutine() *coroutine {
	s := &l.scheduler
	if n := len(s.idle); n > 0 {
		co := s.idle[n-1]
		s.idle = s.idle[:n-1]
		return co
	}
	co := new(coroutine)
	co.resume, co.stop = iter.Pull(func(yield func(struct{}) bool) {
		co.yield = yield
		for more := true; more; more = yield(struct{}{}) {
			l.runTurns(co)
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
	t.layer.digest(&t.job)
	t.yieldLoop()
	if t.co.wait = (wait{what, which, t.layer.watch.mark}); t.player.traced() {
		t.player.noteJob("parked", &t.job, t.co.wait.String())
	}
	t.layer.parked++
	resumed := t.co.yield(struct{}{})
	if t.layer.parked--; !resumed {
		panic("user: the layer has closed") // unwinds the handler
	}
	t.takeLoop("woken")
}

// spawn starts a turn of no player.
func (l *Layer) spawn(name string, fn func(*Turn) error) {
	l.wake(&Turn{layer: l, job: job{handler: chore(name, nil, fn), seq: noSeq}})
}

// runReady runs turns, and what else is at hand, until each has returned or is parked.
func (l *Layer) runReady() {
	for t := l.upNext(); t != nil; t = l.upNext() {
		l.take()
		if t.co == nil {
			t.co = l.coroutine()
			t.co.turn = t
		}
		co := t.co
		l.current = t
		co.resume()
		if l.current = nil; co.turn == nil {
			l.release(co)
		}
	}
}

// upNext returns the turn that is to run next, or nil. While none is ready, it
// opens our letters to ourselves, and then the frames in hand.
func (l *Layer) upNext() *Turn {
	for l.next == len(l.ready) {
		l.ready, l.next = l.ready[:0], 0
		if !l.readOwnLetters() && !l.nextFrame() {
			return nil
		}
	}
	return l.ready[l.next]
}

func (s *scheduler) take() {
	s.ready[s.next] = nil
	s.next++
}

// runTurns runs co's turn, and then those that are up next and have not started.
func (l *Layer) runTurns(co *coroutine) {
	for t := co.turn; ; {
		t.run()
		if co.turn, t.co, l.current = nil, nil, nil; l.closed {
			return
		}
		if t.mailbox != nil {
			l.turnEnded(t.mailbox)
		}
		if t = l.upNext(); t == nil || t.co != nil {
			return
		}
		l.take()
		co.turn, t.co, l.current = t, co, t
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
