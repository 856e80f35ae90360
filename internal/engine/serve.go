package engine

import (
	"errors"
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// maxServing bounds the turns that run for other turns' requests.
	maxServing = 1 << 14
	// maxAnswerBytes bounds the answer to an Ask, within the 1 MiB that NATS carries. It
	// holds on one server too, so that a game does not meet it first in production.
	maxAnswerBytes = 1000 << 10
)

var errReadOnly = errors.New("the handler tried to write, but the request was sent to a ReadOnly address")

// openRequest starts the turn for a request to the shard as a whole.
func (s *Shard) openRequest(e *clusterpb.Envelope) {
	record := s.served.Admit(e)
	if record == nil {
		return
	}
	it, refusal := s.unpack(e.Frame, packets.REQ, ForShard)
	switch {
	case refusal != nil:
	case s.serving >= maxServing:
		refusal = cluster.ErrBusy
	case s.stop.closing && len(s.Players.all) == 0 && !s.Cluster.IsLocal(e.From):
		refusal = errStopping
	default:
		s.serving++
		it.envelope, it.served = e, record
		(&Turn{shard: s, item: it}).wake()
		s.Cluster.ReplyWith(e, clusterpb.Envelope_TAKEN)
		return
	}
	s.served.Finish(record, e, cluster.Done(refusal))
}

// answerAsker answers the request of another turn that t has handled.
func (t *Turn) answerAsker(frame []byte, refusal *packets.Error) {
	s := t.shard
	if refusal == nil && len(frame) > maxAnswerBytes {
		tooLarge := packets.Errorf(packets.Internal, "the answer to %s is larger than the %d KiB that nodes can send each other",
			t.item.handler.Info.Name, maxAnswerBytes>>10)
		t.Log().Error().Msg(tooLarge.Message)
		refusal = t.truthful(tooLarge)
	}
	reply := cluster.Done(refusal)
	if refusal == nil {
		reply.Frame = slices.Clone(frame)
	}
	s.serving--
	if t.item.served == nil { // a player's Answer handler changes nothing, so it may run again
		s.Cluster.Reply(t.asker(), reply)
		return
	}
	w := &t.writes
	reply.Stored, reply.Refused, reply.Replayed = w.Stored || w.InDoubt(), w.Refused, w.Replayed
	reply.CostUs = t.item.served.Cost.Microseconds()
	s.served.Finish(t.item.served, t.asker(), reply)
}
