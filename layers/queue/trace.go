package queue

import (
	"slices"
	"sync"
	"time"
)

const (
	maxTraceEvents = 2000
	maxOutcome     = 64
)

// A TraceEvent is one thing that a layer did with a player's message. It has no
// place for a body, which may hold a secret.
type TraceEvent struct {
	At      time.Time // set by Note
	Layer   string
	Event   string
	Packet  string // empty if the layer knows only the id
	ID      uint16
	Seq     int64 // or NoSeq
	Outcome string
}

// A Trace keeps the latest 2,000 events of one player. The user layer makes it,
// and lends it to the others in a [Tap] or a [Call]. Any goroutine may use it.
type Trace struct {
	zero  time.Time // when clock read 0
	clock func() time.Duration

	mu     sync.Mutex
	ended  bool
	last   time.Time
	events []TraceEvent // a ring
	noted  int
	next   chan struct{} // nil unless a reader waits
}

// A Tap has a network loop note a connection's frames in Trace, or with nil stop that.
type Tap struct {
	Conn  ConnID
	Trace *Trace
}

// NewTrace returns a trace whose times run on from now, by clock.
func NewTrace(now time.Time, clock func() time.Duration) *Trace {
	return &Trace{zero: now.Add(-clock()).Round(0), clock: clock}
}

// Note adds an event, unless the trace has ended. No two get the same
// microsecond, so a reader can go on from the last time that it saw.
func (t *Trace) Note(e TraceEvent) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	e.At = t.zero.Add(t.clock()).Truncate(time.Microsecond)
	if !e.At.After(t.last) {
		e.At = t.last.Add(time.Microsecond)
	}
	e.Outcome = e.Outcome[:min(len(e.Outcome), maxOutcome)]
	if t.noted < maxTraceEvents {
		t.events = append(t.events, e)
	} else {
		t.events[t.noted%maxTraceEvents] = e
	}
	t.last = e.At
	t.noted++
	if t.next != nil {
		close(t.next)
		t.next = nil
	}
}

// Next returns a channel that the next event closes.
func (t *Trace) Next() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.next == nil {
		t.next = make(chan struct{})
	}
	return t.next
}

// End makes the trace take no more events.
func (t *Trace) End() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true
}

// Events returns the events that are kept and are later than after, oldest first.
func (t *Trace) Events(after time.Time) []TraceEvent {
	t.mu.Lock()
	defer t.mu.Unlock()
	oldest := t.noted % maxTraceEvents
	return slices.DeleteFunc(slices.Concat(t.events[oldest:], t.events[:oldest]), func(e TraceEvent) bool { return !e.At.After(after) })
}
