package user

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// maxServing bounds the turns that run for other members.
	maxServing = 1 << 14
	// maxAnswerBytes bounds the answer to an Ask, within the 1 MiB that NATS carries. It
	// holds on one server too, so that a game does not meet it first in production.
	maxAnswerBytes = 1000 << 10

	// These limit how many requests a shard remembers, and the bytes of their answers.
	maxServedRequests = 1 << 20
	maxServedBytes    = 32 << 20
	forgetServedEvery = 2 * time.Second
)

var errReadOnly = errors.New("the handler tried to write, but the request was sent to a ReadOnly address")

// A requestID is the same for each attempt at one exchange.
type requestID struct{ incarnation, exchange uint64 }

// servedRequests remembers other members' requests for as long as they may be sent again,
// so that each runs once and always gets the same answer.
type servedRequests struct {
	byID  map[requestID]*servedRequest
	bytes int
}

type servedRequest struct {
	deadline time.Duration // when the asker gives up, from the start of the layer
	cost     time.Duration // the database time that it has used
	finished bool
	answer   []byte // an encoded DONE; nil while the request runs, and once it is dropped
}

// mayWrite fails if the turn that serves the request must not write.
func (s *servedRequest) mayWrite(t *Turn) error {
	switch {
	case t.asker.ReadOnly:
		return errReadOnly
	case t.asker.Unsaved:
		return errUnsavedAhead
	case t.asker.Origin.GetPlayer() != 0 && t.layer.uptime() > s.deadline:
		return errAskerGaveUp // the player has gone on, and this write would come after its later ones
	}
	return nil
}

func (l *Layer) openRequest(e *clusterpb.Envelope) {
	c := &l.cluster
	id, deadline := requestID{e.Incarnation, e.Exchange}, l.uptime()+time.Duration(e.TtlMs)*time.Millisecond
	if s := c.served.byID[id]; s != nil {
		s.deadline = max(s.deadline, deadline)
		l.reply(e, s.repeat())
		return
	}
	if l.cfg.Center && l.Term() == 0 || len(c.served.byID) >= maxServedRequests {
		l.replyWith(e, clusterpb.Envelope_LATER) // and then to whoever leads
		return
	}
	// A refusal is remembered too, or a later attempt could run after the asker has been refused.
	s := &servedRequest{deadline: deadline}
	c.served.byID[id] = s
	j, refusal := l.unpack(e.Frame, packets.REQ, members)
	switch {
	case refusal != nil:
	case c.serving >= maxServing:
		refusal = errClusterBusy
	case l.stopping && len(l.roll.all) == 0 && !c.local(e.From):
		refusal = errStopping
	default:
		c.serving++
		l.wake(&Turn{layer: l, asker: e, served: s, job: j})
		l.replyWith(e, clusterpb.Envelope_TAKEN)
		return
	}
	l.finishServing(s, e, done(refusal))
}

// repeat returns the answer to a further attempt.
func (s *servedRequest) repeat() *clusterpb.Envelope {
	if !s.finished {
		return &clusterpb.Envelope{Kind: clusterpb.Envelope_TAKEN}
	}
	if reply := new(clusterpb.Envelope); s.answer != nil && reply.UnmarshalVT(s.answer) == nil {
		return reply
	}
	return done(errAnswerLost)
}

// answerAsker answers the request that t has handled.
func (l *Layer) answerAsker(t *Turn, frame []byte, refusal *packets.Error) {
	if refusal == nil && len(frame) > maxAnswerBytes {
		tooLarge := packets.Errorf(packets.Internal, "the answer to %s is larger than the %d KiB that members can send each other",
			t.job.handler.info.Name, maxAnswerBytes>>10)
		t.Log().Error().Msg(tooLarge.Message)
		refusal = t.truthful(tooLarge)
	}
	reply := done(refusal)
	if refusal == nil {
		reply.Frame = slices.Clone(frame)
	}
	l.cluster.serving--
	if t.served == nil { // a player's Answer handler changes nothing, so it may run again
		l.reply(t.asker, reply)
		return
	}
	reply.Stored, reply.Refused, reply.Replayed = t.stored || t.inDoubt(), t.refused, t.replayed
	reply.CostUs = t.served.cost.Microseconds()
	l.finishServing(t.served, t.asker, reply)
}

func (l *Layer) finishServing(s *servedRequest, request, reply *clusterpb.Envelope) {
	all := &l.cluster.served
	// The asker may have extended its deadline in an attempt that did not arrive here.
	s.finished, s.deadline = true, max(s.deadline, l.uptime()+takenTimeouts*l.cfg.RequestTimeout)
	if len(reply.Frame) <= smallFrame || all.bytes < maxServedBytes {
		s.answer, _ = reply.MarshalVT() // proto3 cannot fail
		all.bytes += len(s.answer)
	}
	l.reply(request, reply)
}

// dropAnswer frees an answer that the asker has received.
func (all *servedRequests) dropAnswer(id requestID) {
	if s := all.byID[id]; s != nil {
		all.bytes, s.answer = all.bytes-len(s.answer), nil
	}
}

// forgetServed drops the requests that can no longer be sent again.
func (l *Layer) forgetServed() {
	all := &l.cluster.served
	maps.DeleteFunc(all.byID, func(_ requestID, s *servedRequest) bool {
		over := s.finished && l.uptime() > s.deadline+l.cfg.RequestTimeout
		if over {
			all.bytes -= len(s.answer)
		}
		return over
	})
}
