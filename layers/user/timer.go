package user

import (
	"container/heap"
	"fmt"
	"slices"
	"time"
)

// maxTimers bounds the timers of one player.
const maxTimers = 1024

// A Timer is a turn that a player has coming. It ends with the player's stay on
// this server, and when its feature's state is loaded again.
type Timer struct {
	layer   *Layer
	player  *player
	feature *feature
	due     *timer
}

// After runs fn as a turn of t's player once d has passed. A player can have
// 1,024 timers.
func (f *Feature[S]) After(t *Turn, d time.Duration, fn func(*S, *Turn) error) *Timer {
	l, p := t.layer, t.mustPlayer()
	if len(p.timers) >= maxTimers {
		panic(fmt.Sprintf("user: a player can have at most %d timers", maxTimers))
	}
	timer := &Timer{layer: l, player: p, feature: &f.feature}
	p.timers = append(p.timers, timer)
	// Never 0: a timer that sets itself again must let the step end.
	timer.due = l.after(max(d, 1), func() {
		if p.phase > playing {
			return
		}
		l.post(&p.mailbox, &job{seq: noSeq, handler: chore("timer of "+f.name, &f.feature, func(t *Turn) error {
			if !timer.Stop() {
				return nil // stopped while it waited in the mailbox
			}
			return fn(f.Of(t), t)
		})})
	})
	return timer
}

// Stop cancels the timer, which may be nil, and reports whether it had yet to run.
func (t *Timer) Stop() bool {
	if t == nil {
		return false
	}
	i := slices.Index(t.player.timers, t)
	if i < 0 {
		return false
	}
	t.player.timers = slices.Delete(t.player.timers, i, i+1)
	t.layer.timers.stop(t.due)
	return true
}

// stopTimers stops p's timers of feature f, or all of them if f is nil.
func (l *Layer) stopTimers(p *player, f *feature) {
	for _, t := range slices.Clone(p.timers) {
		if f == nil || t.feature == f {
			t.Stop()
		}
	}
}

// Sleep parks the turn for d. Its player's other turns wait as long, so prefer
// [Feature.After].
func Sleep(t *Turn, d time.Duration) {
	t.mustWait()
	t.layer.after(max(d, 1), func() { t.layer.wake(t) })
	t.park("the end of a sleep", "")
}

// A timer is a function that the loop calls at a given time.
type timer struct {
	at     time.Time
	fn     func()
	index  int           // in the heap, or -1
	period time.Duration // of the task that it repeats, or 0
}

func (l *Layer) after(d time.Duration, fn func()) *timer {
	t := &timer{at: l.now.Add(d), fn: fn}
	heap.Push(&l.timers, t)
	return t
}

// repeat calls fn after each pause. Runs that a stall has missed are not made up.
func (l *Layer) repeat(pause time.Duration, fn func()) {
	l.after(pause, func() {
		fn()
		l.repeat(pause, fn)
	}).period = pause
}

// NextTimer returns when the next timer is due, or limit if that is sooner. It passes over tasks
// that repeat in less than stride, so that a fake clock can leap.
func (l *Layer) NextTimer(stride time.Duration, limit time.Time) time.Time {
	for _, t := range l.timers {
		if (t.period == 0 || t.period >= stride) && t.at.Before(limit) {
			limit = t.at
		}
	}
	return limit
}

// timers is a heap, soonest first. The layer's own repeats keep it from being empty.
type timers []*timer

// stop cancels t, which may be nil, and reports whether it had yet to fire.
func (h *timers) stop(t *timer) bool {
	if t == nil || t.index < 0 {
		return false
	}
	heap.Remove(h, t.index)
	return true
}

func (h *timers) next() time.Time { return (*h)[0].at }

// fireNext fires the soonest timer if it is due, and reports whether it was.
func (h *timers) fireNext(now time.Time) bool {
	if h.next().After(now) {
		return false
	}
	heap.Pop(h).(*timer).fn()
	return true
}

func (h *timers) Len() int           { return len(*h) }
func (h *timers) Less(i, j int) bool { return (*h)[i].at.Before((*h)[j].at) }

func (h *timers) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (h *timers) Push(x any) {
	t := x.(*timer)
	t.index = len(*h)
	*h = append(*h, t)
}

func (h *timers) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.index = nil, (*h)[:last], -1
	return t
}
