package network

import (
	"context"
	"time"

	"github.com/panjf2000/gnet/v2"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// wake asks for a round of work. Any goroutine may call it.
func (l *loop) wake() {
	if l.wakes.Add(1) == 1 {
		l.post(l.round)
	}
}

// OnTick is the one callback that gnet runs on another goroutine.
func (l *loop) OnTick() (time.Duration, gnet.Action) {
	l.tickDue.CompareAndSwap(0, int64(queue.Clock()))
	l.wake()
	return l.tick, gnet.None
}

// work is one round of everything that the loop does besides reading its sockets.
func (l *loop) work() {
	answered := l.wakes.Load()
	defer func() {
		// gnet reads no socket until it runs out of tasks, so a steady stream of
		// output could starve input. Posting from another goroutine lets it run out first.
		if l.wakes.Add(-answered) > 0 {
			go l.post(l.round)
		}
	}()
	defer l.meter.endRound(l.meter.startRound())
	l.followLimits()
	if l.quicTasks != nil {
		for _, task := range l.quicTasks.Take() {
			l.runQUICTask(task)
		}
	}
	l.depart()
	if due := l.tickDue.Swap(0); due != 0 {
		l.noteLag(queue.Clock() - time.Duration(due))
		l.sweep()
	}
}

// noteLag tells the user layer how long a socket waits to be read. gnet gets to a round only after the sockets
// that were ready before it, so a tick waits about as long. A running mean keeps one pause from counting for much.
func (l *loop) noteLag(wait time.Duration) {
	l.outputs.SetLag((3*l.outputs.Lag() + min(wait, maxTick)) / 4)
}

// task wraps f so that it can be posted. gnet recovers no panic, so the task does.
func (l *loop) task(f func()) gnet.Runnable {
	return gnet.RunnableFunc(func(context.Context) error {
		defer l.survive(nil)
		f()
		return nil
	})
}

// post has the loop's goroutine run a task. It reports false if that cannot be,
// in which case the loop has no connections.
func (l *loop) post(task gnet.Runnable) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.events != nil && l.events.Execute(context.Background(), task) == nil
}

// attach runs at the first connection, as only a connection reveals gnet's loop.
func (l *loop) attach(events gnet.EventLoop) {
	l.lastTick = time.Now()
	l.mu.Lock()
	l.events = events
	l.mu.Unlock()
	l.post(l.round) // for the wakes so far
}
