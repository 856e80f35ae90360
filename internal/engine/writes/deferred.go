package writes

import (
	"reflect"
	"slices"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// These limit one player's deferred calls, and the bytes of their arguments.
const (
	maxSaves     = 8192
	maxSaveBytes = 4 << 20
)

// A Save is one deferred call.
type Save struct {
	Routine   string
	Statement queue.Statement
	Scan      func(queue.Rows) error
	Bytes     int
	Key       queue.WriteKey

	Subject  any  // if not nil, a later save of the same routine and subject replaces it
	Separate bool // the player's other writes need not wait for it
	Resent   bool // an earlier run of its request may have stored it
	Doubtful bool // an earlier try may have stored it
	Tries    Tries
}

// Deferred holds a player's deferred calls, in the order made.
type Deferred struct {
	Saves []*Save
	bytes int
}

// Add appends a call. It reports false if there is no room for it.
func (d *Deferred) Add(s *Save) bool {
	if !s.Separate && (len(d.Saves) >= maxSaves || d.bytes >= maxSaveBytes) {
		return false
	}
	if s.Subject != nil {
		if i := slices.IndexFunc(d.Saves, func(old *Save) bool { return old.Subject == s.Subject && old.Routine == s.Routine }); i >= 0 {
			d.Remove(d.Saves[i])
		}
	}
	d.Saves, d.bytes = append(d.Saves, s), d.bytes+s.Bytes
	return true
}

// Remove drops a call, if it still waits.
func (d *Deferred) Remove(s *Save) {
	if i := slices.Index(d.Saves, s); i >= 0 {
		d.Saves, d.bytes = slices.Delete(d.Saves, i, i+1), d.bytes-s.Bytes
	}
	if len(d.Saves) == 0 && cap(d.Saves) > 4 {
		d.Saves = nil
	}
}

// Urgent reports whether the calls have reached a quarter of a limit. They are then saved at once,
// so only an outage reaches the limit itself.
func (d *Deferred) Urgent() bool { return len(d.Saves) >= maxSaves/4 || d.bytes >= maxSaveBytes/4 }

// Ordered returns the calls that must be made before the player's next other write.
func (d *Deferred) Ordered() (ordered []*Save) {
	for _, s := range d.Saves {
		if !s.Separate {
			ordered = append(ordered, s)
		}
	}
	return ordered
}

// A Retry is what the tries at one piece of work share, besides their [Notes].
type Retry struct {
	// Repeated is how many calls the current try has deferred so far.
	Repeated int
	Tries    Tries
	Stalled  bool // the current try has found the database away

	deferred []queue.Statement // by all the tries
}

// Repeats records a call that the current try defers, and reports whether an earlier try has deferred it too.
func (r *Retry) Repeats(s queue.Statement) bool {
	i := slices.IndexFunc(r.deferred[r.Repeated:], func(earlier queue.Statement) bool { return reflect.DeepEqual(earlier, s) })
	if i >= 0 {
		r.deferred = slices.Delete(r.deferred, r.Repeated+i, r.Repeated+i+1)
	}
	r.deferred = slices.Insert(r.deferred, r.Repeated, s)
	r.Repeated++
	return i >= 0
}
