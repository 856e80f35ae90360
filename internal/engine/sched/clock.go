package sched

import (
	"container/heap"
	"time"
)

// A Clock is a loop's time and its timers. It moves only when it is set, so a test can drive it.
type Clock struct {
	started, now time.Time
	timers       timerHeap
}

// A Timer is a function that the loop calls at a given time.
type Timer struct {
	At     time.Time
	Period time.Duration // of the task that the timer repeats, or 0; see [Clock.NextAmong]
	fn     func()
	index  int // in the heap, or -1
}

// NewClock returns a clock that reads now.
func NewClock(now time.Time) *Clock { return &Clock{started: now, now: now} }

// Set moves the clock. It fires no timer.
func (c *Clock) Set(now time.Time) { c.now = now }

// Now returns the time that was last set.
func (c *Clock) Now() time.Time { return c.now }

// Started returns the clock's first reading.
func (c *Clock) Started() time.Time { return c.started }

// Uptime returns the time since the first reading.
func (c *Clock) Uptime() time.Duration { return c.now.Sub(c.started) }

// After calls fn once d has passed.
func (c *Clock) After(d time.Duration, fn func()) *Timer {
	t := &Timer{At: c.now.Add(d), fn: fn}
	heap.Push(&c.timers, t)
	return t
}

// Repeat calls fn after each pause. Calls that a stall has missed are not made up.
func (c *Clock) Repeat(pause time.Duration, fn func()) {
	c.After(pause, func() {
		fn()
		c.Repeat(pause, fn)
	}).Period = pause
}

// Stop cancels t, which may be nil, and reports whether it had yet to fire.
func (c *Clock) Stop(t *Timer) bool {
	if t == nil || t.index < 0 {
		return false
	}
	heap.Remove(&c.timers, t.index)
	return true
}

// Next returns when the soonest timer is due. There must be one.
func (c *Clock) Next() time.Time { return c.timers[0].At }

// NextAmong returns when the soonest timer is due, or limit if that is sooner. It ignores
// timers that repeat in less than stride, so that a fake clock can leap over them.
func (c *Clock) NextAmong(stride time.Duration, limit time.Time) time.Time {
	for _, t := range c.timers {
		if (t.Period == 0 || t.Period >= stride) && t.At.Before(limit) {
			limit = t.At
		}
	}
	return limit
}

// FireNext fires the soonest timer if it is due, and reports whether it was.
func (c *Clock) FireNext() bool {
	if c.Next().After(c.now) {
		return false
	}
	heap.Pop(&c.timers).(*Timer).fn()
	return true
}

type timerHeap []*Timer

func (h *timerHeap) Len() int           { return len(*h) }
func (h *timerHeap) Less(i, j int) bool { return (*h)[i].At.Before((*h)[j].At) }

func (h *timerHeap) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (h *timerHeap) Push(x any) {
	t := x.(*Timer)
	t.index = len(*h)
	*h = append(*h, t)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.index = nil, (*h)[:last], -1
	return t
}
