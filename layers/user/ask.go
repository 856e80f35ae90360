package user

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// Ask sends a request and parks the turn until the answer comes. A player answers with a handler
// registered with [Answer], and a member with one registered with [Serve]. The writes of a Serve
// handler count as the asking turn's own.
//
// Ask fails with NOT_FOUND if the player is offline. If no answer comes, it fails with UNAVAILABLE
// when nothing was stored for the request, and with OUTCOME_UNKNOWN when a member may have stored
// something.
func Ask[Ack packets.Packet](t *Turn, to Address, req packets.Request[Ack]) (ack Ack, err error) {
	if to.reach == allServers {
		panic("user: Ask needs the address of one player or one member")
	}
	reply, err := t.ask(&exchange{to: to, kind: clusterpb.Envelope_REQUEST, frame: encode(req)})
	if err != nil {
		return ack, err
	}
	_, body, _, _ := packets.CutFrame(reply.Frame)
	ack = req.NewAck()
	return ack, packets.Decode(ack, body)
}

func (t *Turn) ask(x *exchange) (reply *clusterpb.Envelope, err error) {
	t.mustWait()
	defer func() { t.spend(time.Duration(reply.GetCostUs()) * time.Microsecond) }()
	x.to.readOnly = x.to.readOnly || t.asker.GetReadOnly()
	if x.to.reach == onePlayer || x.to.readOnly {
		return t.exchange(x)
	}
	key, place := t.nextKey()
	// The handler may well need no database, so it runs even if it will not be able to write.
	x.origin, x.unsaved = originOf(key), t.mayWrite() != nil || t.saveAhead() != nil
	reply, err = t.exchange(x)
	o := x.outcome(reply, err)
	if o.unknown && packets.CodeOf(err) != packets.StaleSeq && reply.GetCode() != packets.OutcomeUnknown {
		err = errUnanswered
	}
	t.noteWrite(place, o, nil)
	t.heed(err)
	return reply, err
}

// outcome is the one place that decides whether a request to another member has stored
// something, has not, or may have. reply is nil if no member has given a final answer.
func (x *exchange) outcome(reply *clusterpb.Envelope, err error) outcome {
	o := outcome{stored: reply.GetStored(), refused: reply.GetRefused() && err != nil, replayed: reply.GetReplayed()}
	switch code := reply.GetCode(); {
	case err == nil:
	case code == packets.SeqReused:
		o.reused = true
	case code == packets.OutcomeUnknown || code == packets.StaleSeq:
		o.unknown = true
	case !o.refused:
		// Without a receipt, one member's refusal does not show that no other member ran the request. For
		// example, an earlier leader may have run it and died before it could answer.
		o.unknown = len(x.suspects) > 0 && !x.unsaved
	}
	return o
}

// suspect notes that a request has been sent to a shard, which may run it from now on.
func (l *Layer) suspect(x *exchange, shard string) {
	if x.origin == nil || x.kind != clusterpb.Envelope_REQUEST {
		return
	}
	incarnation := l.cluster.incarnation
	if p := l.cluster.peers[queue.MemberOf(shard)]; p != nil {
		incarnation = p.incarnation
	}
	if !slices.Contains(x.suspects, incarnation) {
		x.suspects = append(x.suspects, incarnation)
	}
}

// acquit removes a member from the suspects once it has reported what happened to the request, either
// with a final answer or by declining the latest attempt.
func (x *exchange) acquit(e *clusterpb.Envelope) {
	if e.Kind == clusterpb.Envelope_DONE || e.Kind == clusterpb.Envelope_LATER && e.Attempt == x.attempt {
		x.suspects = slices.DeleteFunc(x.suspects, func(suspect uint64) bool { return suspect == e.Incarnation })
	}
}
