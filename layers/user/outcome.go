package user

import (
	"slices"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// A plain refusal tells a client that nothing was stored. To keep that true whatever a
// handler returns, the layer notes how each of a turn's writes has ended.

// An outcome is how one write has ended, here or on another server.
type outcome struct {
	stored   bool // it is committed
	refused  bool // its procedure has refused it, and a receipt says so
	unknown  bool // it may be committed, now or later
	replayed bool // an earlier run has made it, so its result may be out of date
	reused   bool // a different request has a receipt under the same seq
}

// effects sums up the outcomes of a turn's writes so far.
type effects struct {
	outcome       // each field is set if it is set for any of the writes
	deferred bool // the turn has deferred a write, which is made even if the turn fails
	// Notes on the writes that have failed, or were made within Retry, by their places from 1.
	// It is nil in most turns. It is a pointer so that a Turn stays comparable.
	notes *[]note
}

// A note is what [Retry] needs to know of the earlier tries at one write.
type note struct {
	refusals int64
	unknown  bool            // a try ended with an unknown outcome, and no later try has resolved it
	made     queue.Statement // the call that is or may be stored
}

func (e *effects) noteAt(place int64) note {
	if e.notes == nil || place > int64(len(*e.notes)) {
		return note{}
	}
	return (*e.notes)[place-1]
}

func (e *effects) setNote(place int64, n note) {
	if e.notes == nil {
		e.notes = new([]note)
	}
	*e.notes = append(*e.notes, make([]note, max(0, place-int64(len(*e.notes))))...)
	(*e.notes)[place-1] = n
}

func outcomeOfCall(call *queue.Call) outcome {
	switch code := packets.CodeOf(call.Err); {
	case call.Err == nil:
		return outcome{stored: true, replayed: call.Replayed}
	case code == packets.OutcomeUnknown || code == packets.StaleSeq:
		return outcome{unknown: true}
	case code == packets.SeqReused:
		return outcome{reused: true}
	case !call.Replayed && (code == "" || code == packets.Busy || code == packets.Unavailable || code == packets.Replaced):
		return outcome{}
	}
	return outcome{refused: true, replayed: call.Replayed}
}

// noteWrite adds the outcome of the write at a place. made is its call, if Retry may make it again.
func (e *effects) noteWrite(place int64, o outcome, made queue.Statement) {
	e.outcome = outcome{
		stored: e.stored || o.stored, refused: e.refused || o.refused, unknown: e.unknown || o.unknown,
		replayed: e.replayed || o.replayed, reused: e.reused || o.reused,
	}
	n := e.noteAt(place)
	switch {
	case o.unknown:
		n.unknown, n.made = true, made
	case o.stored && (made != nil || n.unknown):
		n.unknown, n.made = false, made
	case o.refused && !o.stored:
		n = note{refusals: n.refusals + 1}
	default:
		return
	}
	e.setNote(place, n)
}

// inDoubt reports whether the outcome of one of the writes is still unknown.
func (e *effects) inDoubt() bool {
	return e.notes != nil && slices.ContainsFunc(*e.notes, func(n note) bool { return n.unknown })
}

// mayWrite fails if the turn must make no further write.
func (t *Turn) mayWrite() error {
	if t.reused {
		return errSeqReused
	}
	if t.served != nil {
		return t.served.mayWrite(t)
	}
	return nil
}

// truthful turns the handler's refusal into one that is true about what was stored. Either may be nil.
func (t *Turn) truthful(refusal *packets.Error) *packets.Error {
	switch {
	case t.reused:
		return errSeqReused
	case t.repeatsWrite() && !t.replayed && (refusal == nil || !admitsWrites(refusal)):
		// This run did not get as far as the first one's write, so its answer would deny what has happened.
		return errAnswerLost
	case refusal == nil || admitsWrites(refusal) || !t.answers():
		return refusal
	case t.stored || t.deferred:
		if !transient(refusal) {
			t.Log().Warn().Str("code", refusal.Code).Msg("the handler failed after a write, so the answer is OUTCOME_UNKNOWN")
		}
		return packets.Errorf(packets.OutcomeUnknown, "the request made a write, and then failed with %v", refusal)
	case t.inDoubt():
		return packets.Errorf(packets.OutcomeUnknown, "the request may have stored a write, and then failed with %v", refusal)
	}
	return refusal
}

// admitsWrites reports whether a refusal tells the client that something may be stored.
func admitsWrites(refusal *packets.Error) bool {
	return refusal.Code == packets.OutcomeUnknown || refusal.Code == packets.StaleSeq
}

// answers reports whether the turn has a caller who would take its refusal to mean that nothing was
// stored. LOGIN and RESUME do not count: their writes only pass an account between servers, and a
// client has to see their codes to know where to go next.
func (t *Turn) answers() bool {
	entering := t.conn != nil && t.job.handler.info.ID < packets.FirstGameID
	return t.asker != nil || t.job.seq != noSeq && !entering
}
