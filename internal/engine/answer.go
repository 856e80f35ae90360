package engine

import (
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// maxRefusalBytes is where the message of a refusal is cut off.
const maxRefusalBytes = 16 << 10

// answer sends a turn's result to whoever has asked for it.
func (t *Turn) answer(frame []byte, refusal *packets.Error) {
	switch {
	case t.asker() != nil:
		t.answerAsker(frame, refusal)
		return
	case t.item.seq == noSeq:
		return
	case refusal != nil:
		frame = t.shard.out.draft(errorAck(refusal), uint32(t.item.seq))
	}
	switch {
	case t.conn != nil:
		t.conn.writeFrames(frame)
	case refusal != nil && refusal.Code == packets.Replaced && t.player.phase > playing:
		// This answer is valid only for this session, so it is not kept. If the login continues on another
		// server, the client gets no answer at all, and sends the request again over there.
		if !queue.IsResumed(refusal) {
			t.player.conn.writeFrames(frame)
		}
	default:
		t.chargeAnswer(frame)
		t.player.answer(&t.item, frame, t.writes.Count > 0)
	}
}

func errorAck(refusal *packets.Error) *pb.GSCL_ERROR_ACK {
	return &pb.GSCL_ERROR_ACK{Code: refusal.Code, Message: refusal.Message}
}

// refusal returns what the other side may learn of err, and logs the rest.
func (t *Turn) refusal(err error) *packets.Error {
	refusal := packets.RefusalOf(err)
	if refusal == nil {
		t.Log().Error().Err(err).Msg("handler failed")
		return packets.RefusalOf(errInternal)
	}
	if len(refusal.Message) > maxRefusalBytes {
		refusal.Message = refusal.Message[:maxRefusalBytes]
	}
	if zerolog.GlobalLevel() <= zerolog.DebugLevel {
		t.Log().Debug().Str("code", refusal.Code).Msg(refusal.Message)
	}
	return refusal
}

// truthful turns the handler's refusal into one that is true about what was stored. Either may be nil.
func (t *Turn) truthful(refusal *packets.Error) *packets.Error {
	switch w := &t.writes; {
	case w.Reused:
		return session.ErrSeqReused
	case t.repeatsWrite() && !w.Replayed && (refusal == nil || !admitsWrites(refusal)):
		// This run did not get as far as the first one's write, so its answer would deny what has happened.
		return cluster.ErrAnswerLost
	case refusal == nil || admitsWrites(refusal) || !t.answers():
		return refusal
	case w.Stored || w.Deferred || t.storedApart:
		if !writes.Transient(refusal) {
			t.Log().Warn().Str("code", refusal.Code).Msg("the handler failed after a write, so the answer is OUTCOME_UNKNOWN")
		}
		return packets.Errorf(packets.OutcomeUnknown, "the request made a write, and then failed with %v", refusal)
	case w.InDoubt():
		return packets.Errorf(packets.OutcomeUnknown, "the request may have stored a write, and then failed with %v", refusal)
	}
	return refusal
}

// mayDisagree reports whether the state in memory that a turn has used may no longer match the database.
func (t *Turn) mayDisagree(failed bool) bool {
	w := &t.writes
	return w.Replayed || w.Unknown || w.Reused || w.Stored && failed
}

// admitsWrites reports whether a refusal tells the client that something may be stored.
func admitsWrites(refusal *packets.Error) bool {
	return refusal.Code == packets.OutcomeUnknown || refusal.Code == packets.StaleSeq
}

// answers reports whether the turn has a caller who would take its refusal to mean that nothing was
// stored. LOGIN and RESUME do not count: their writes only pass an account between servers, and a
// client has to see their codes to know where to go next.
func (t *Turn) answers() bool {
	entering := t.conn != nil && t.item.handler.Info.ID < packets.FirstGameID
	return t.asker() != nil || t.item.seq != noSeq && !entering
}
