package user

import (
	"reflect"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// Retry calls try until it returns false, with a pause between the tries. In any turn, a write that an
// earlier try has stored is not made again: it returns its first result. A write that failed, or that
// its procedure refused, runs again. A call that an earlier try has given to [SaveLater] is made once.
//
// Writes are matched by their order within a try. A write fails if an earlier try has stored a
// different write at the same position, so work out the arguments before the first try.
func Retry(t *Turn, pause time.Duration, try func() (again bool)) {
	if t.retry == nil {
		t.retry = new(retry)
		defer func() { t.retry = nil }()
	}
	for writes, repeated := t.writes, t.retry.repeated; try(); t.writes, t.retry.repeated = writes, repeated {
		Sleep(t, pause)
	}
}

// A retry is what the tries at one piece of work share, besides the turn's notes.
type retry struct {
	// putOff holds the calls that the tries have deferred. repeated is how many of them the current try
	// has deferred so far.
	putOff   []queue.Statement
	repeated int

	tries   tries
	stalled bool // the present try has found the database away
}

// repeats records a call that the current try defers, and reports whether an earlier try has deferred it too.
func (r *retry) repeats(s queue.Statement) bool {
	i := slices.IndexFunc(r.putOff[r.repeated:], func(earlier queue.Statement) bool { return reflect.DeepEqual(earlier, s) })
	if i >= 0 {
		r.putOff = slices.Delete(r.putOff, r.repeated+i, r.repeated+i+1)
	}
	r.putOff = slices.Insert(r.putOff, r.repeated, s)
	r.repeated++
	return i >= 0
}

// An Errand is work for one player that is retried in separate turns, so that the player can play
// between the tries. Its writes take effect once, as they do within [Retry].
type Errand struct {
	retry
	number, messages int64
	notes            *[]note
}

// Try makes one try at an errand, in a turn that no request has caused.
// It reports whether the try found the database away, so that a later one may succeed.
func (l *Layer) Try(t *Turn, e *Errand, try func()) (stalled bool) {
	retry, writes := t.retry, t.writes
	swap := func() {
		t.number, e.number = e.number, t.number
		t.messages, e.messages = e.messages, t.messages
		t.notes, e.notes = e.notes, t.notes
	}
	swap()
	defer func() {
		swap()
		t.retry, t.writes = retry, writes
	}()
	t.retry, t.writes, e.repeated, e.stalled = &e.retry, 0, 0, false
	try()
	return e.stalled
}
