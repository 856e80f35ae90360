package user

import (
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

// effects is what a turn's writes have come to so far.
type effects struct {
	outcome                    // each field is set if it is for any of the writes
	troubles map[int64]trouble // by the write's place
	deferred bool              // it has put off a write, which is made even if the turn fails
	// The writes within Retry that are or may be stored, by their places.
	made map[int64]queue.Statement
}

// A trouble is what [Retry] needs to know of a write that has not succeeded.
type trouble struct {
	refusals int64
	unknown  bool // and no later try has found out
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

// noteWrite adds the outcome of the write at a place.
func (e *effects) noteWrite(place int64, o outcome) {
	e.outcome = outcome{
		stored: e.stored || o.stored, refused: e.refused || o.refused, unknown: e.unknown || o.unknown,
		replayed: e.replayed || o.replayed, reused: e.reused || o.reused,
	}
	before := e.troubles[place]
	after := trouble{refusals: before.refusals, unknown: o.unknown || before.unknown && !o.stored && !o.refused}
	if o.refused && !o.stored && !o.unknown {
		after.refusals++
	}
	if after == before {
		return
	}
	if e.troubles == nil {
		e.troubles = map[int64]trouble{}
	}
	e.troubles[place] = after
}

// inDoubt reports whether the outcome of one of the writes is still unknown.
func (e *effects) inDoubt() bool {
	for _, trouble := range e.troubles {
		if trouble.unknown {
			return true
		}
	}
	return false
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

// truthful returns the refusal to answer with, or nil, given the one that the handler has returned.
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

// answers reports whether somebody takes the turn's refusal to mean that nothing was
// stored. LOGIN and RESUME are left out: their writes only pass an account between
// servers, and a client has to see their codes to know where to go next.
func (t *Turn) answers() bool {
	entering := t.conn != nil && t.job.handler.info.ID < packets.FirstGameID
	return t.asker != nil || t.job.seq != noSeq && !entering
}
