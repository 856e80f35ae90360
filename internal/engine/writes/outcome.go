// Package writes keeps the account of a turn's writes: the keys under which the database stores their
// receipts, how each has ended, and the deferred writes that wait. It makes no call itself. Its values
// belong to the loop of the shard that runs the turn.
//
// A plain refusal tells a client that nothing was stored. The [Log] of a turn lets the engine keep that
// true, whatever a handler returns.
package writes

import (
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// An Outcome is how one write has ended, here or on another server.
type Outcome struct {
	Stored   bool // it is committed
	Refused  bool // its procedure has refused it, and a receipt says so
	Unknown  bool // it may be committed, now or later
	Replayed bool // an earlier run has made it, so its result may be out of date
	Reused   bool // a different request has a receipt under the same seq
}

// OutcomeOf returns the outcome of a call that the database layer has answered.
func OutcomeOf(call *queue.Call) Outcome {
	switch code := packets.CodeOf(call.Err); {
	case call.Err == nil:
		return Outcome{Stored: true, Replayed: call.Replayed}
	case code == packets.OutcomeUnknown || code == packets.StaleSeq:
		return Outcome{Unknown: true}
	case code == packets.SeqReused:
		return Outcome{Reused: true}
	case !call.Replayed && (code == "" || code == packets.Busy || code == packets.Unavailable || code == packets.Replaced):
		return Outcome{}
	}
	return Outcome{Refused: true, Replayed: call.Replayed}
}

// A Log sums up a turn's writes so far. A write's position is its number within the turn, from 1.
type Log struct {
	Outcome           // each field is set if it is set for any of the writes
	Deferred    bool  // the turn has deferred a write, which is made even if the turn fails
	LastRefused bool  // its procedure has refused the latest write
	OldRefusal  bool  // that refusal was read from an earlier run's receipt
	Count       int64 // the position of the latest write
	// Notes describes the writes that have failed, or were made within a retry. It is nil in most turns.
	Notes *Notes
}

// Notes holds what a retry needs to know of the earlier tries at each write, by position.
type Notes []note

type note struct {
	refusals int64
	unknown  bool            // a try ended with an unknown outcome, and no later try has resolved it
	made     queue.Statement // the call that is or may be stored
}

// NotesOf returns the notes of earlier tries that were refused at the given positions.
func NotesOf(refusals []int64) *Notes {
	var l Log
	for _, position := range refusals {
		l.setNote(position, note{refusals: l.noteAt(position).refusals + 1})
	}
	return l.Notes
}

func (l *Log) noteAt(position int64) note {
	if l.Notes == nil || position > int64(len(*l.Notes)) {
		return note{}
	}
	return (*l.Notes)[position-1]
}

func (l *Log) setNote(position int64, n note) {
	if l.Notes == nil {
		l.Notes = new(Notes)
	}
	*l.Notes = append(*l.Notes, make([]note, max(0, position-int64(len(*l.Notes))))...)
	(*l.Notes)[position-1] = n
}

// NextKey counts a write, and returns its key. cause is the key of whatever caused the turn.
func (l *Log) NextKey(cause queue.WriteKey) queue.WriteKey {
	l.Count, l.LastRefused = l.Count+1, false
	cause.Index = ChildIndex(cause.Index, l.Count)
	// A refusal has a receipt too, so a retry of a refused write needs a new key.
	if refusals := l.noteAt(l.Count).refusals; refusals > 0 {
		cause.Index = ChildIndex(cause.Index, -refusals)
	}
	return cause
}

// Conflicts reports whether an earlier try has made another call than s at the latest position.
func (l *Log) Conflicts(s queue.Statement) bool {
	earlier := l.noteAt(l.Count).made
	return earlier != nil && !reflect.DeepEqual(earlier, s)
}

// Add records the outcome of the latest write. made is its call, if a retry may make it again.
func (l *Log) Add(o Outcome, made queue.Statement) {
	l.Outcome = Outcome{
		Stored: l.Stored || o.Stored, Refused: l.Refused || o.Refused, Unknown: l.Unknown || o.Unknown,
		Replayed: l.Replayed || o.Replayed, Reused: l.Reused || o.Reused,
	}
	n := l.noteAt(l.Count)
	switch {
	case o.Unknown:
		n.unknown, n.made = true, made
	case o.Stored && (made != nil || n.unknown):
		n.unknown, n.made = false, made
	case o.Refused && !o.Stored:
		n, l.LastRefused, l.OldRefusal = note{refusals: n.refusals + 1}, true, o.Replayed
	default:
		return
	}
	l.setNote(l.Count, n)
}

// InDoubt reports whether the outcome of one of the writes is still unknown.
func (l *Log) InDoubt() bool {
	return l.Notes != nil && slices.ContainsFunc(*l.Notes, func(n note) bool { return n.unknown })
}

// Transient reports whether what has failed with err may succeed if it is tried again.
func Transient(err error) bool {
	code := packets.CodeOf(err)
	return code == packets.Busy || code == packets.Unavailable || code == packets.OutcomeUnknown
}

// A call is given up after maxSlowTries tries that each kept PostgreSQL busy for slowTry and then failed.
const (
	slowTry      = time.Second
	maxSlowTries = 12
)

// Tries tracks a call that is retried because it must not be lost.
type Tries struct{ slow int }

// GiveUp is called after a try has failed with a transient error. It returns a permanent error if the
// call itself is at fault, because waiting for an outage to end would then not help.
func (r *Tries) GiveUp(call *queue.Call) error {
	if call.Cost >= slowTry {
		r.slow++
	}
	if r.slow >= maxSlowTries || call.Replayed && packets.CodeOf(call.Err) == packets.OutcomeUnknown {
		return errors.New("the call cannot succeed: " + call.Err.Error())
	}
	return nil
}
