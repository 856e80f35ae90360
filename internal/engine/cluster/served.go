package cluster

import (
	"maps"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// SmallFrame is the size up to which a frame is cheap enough that only the number of frames needs a limit.
	SmallFrame = 512

	// These limit how many requests a shard remembers, and the bytes of their answers.
	maxServedRequests = 1 << 20
	maxServedBytes    = 32 << 20
	forgetServedEvery = 2 * time.Second
)

// ErrAnswerLost answers a repeat of a request whose first answer is no longer known.
var ErrAnswerLost = packets.Errorf(packets.OutcomeUnknown, "this request has run before, and its answer is lost")

// A requestID is the same for each attempt at one exchange.
type requestID struct{ incarnation, exchange uint64 }

// Served remembers other shards' requests for as long as they may be sent again,
// so that each runs once and always gets the same answer.
type Served struct {
	nodes *Membership
	byID  map[requestID]*Request
	bytes int
}

// A Request is what is remembered of one request.
type Request struct {
	Deadline time.Duration // the uptime at which the asker gives up
	Cost     time.Duration // the database time that it has used
	attempt  uint32        // the latest that has arrived
	finished bool
	answer   []byte // an encoded DONE; nil while the request runs, and once it is dropped
}

// NewServed returns an empty memory.
func NewServed(nodes *Membership) *Served {
	all := &Served{nodes: nodes, byID: map[requestID]*Request{}}
	nodes.cfg.Clock.Repeat(forgetServedEvery, all.forgetOld)
	return all
}

// Admit returns the record of a new request, which the caller must pass to Finish or Withdraw. If the request is
// a repeat, or cannot be taken now, Admit answers it and returns nil.
func (all *Served) Admit(e *clusterpb.Envelope) *Request {
	nodes := all.nodes
	id, deadline := requestID{e.Incarnation, e.Exchange}, nodes.cfg.Clock.Uptime()+time.Duration(e.TtlMs)*time.Millisecond
	if r := all.byID[id]; r != nil {
		r.Deadline, r.attempt = max(r.Deadline, deadline), max(r.attempt, e.Attempt)
		nodes.Reply(e, r.repeat())
		return nil
	}
	if nodes.self.Center && nodes.Term() == 0 || len(all.byID) >= maxServedRequests {
		nodes.ReplyWith(e, clusterpb.Envelope_LATER) // the next attempt goes to whoever leads then
		return nil
	}
	all.byID[id] = &Request{Deadline: deadline, attempt: e.Attempt}
	return all.byID[id]
}

// repeat returns the answer to a further attempt.
func (r *Request) repeat() *clusterpb.Envelope {
	if !r.finished {
		return &clusterpb.Envelope{Kind: clusterpb.Envelope_TAKEN}
	}
	if reply := new(clusterpb.Envelope); r.answer != nil && reply.UnmarshalVT(r.answer) == nil {
		return reply
	}
	return Done(ErrAnswerLost)
}

// Finish sends and remembers the final answer. A refusal is remembered too, or a later attempt
// could run after the asker has been refused.
func (all *Served) Finish(r *Request, request, reply *clusterpb.Envelope) {
	cfg := &all.nodes.cfg
	// The asker may have extended its deadline in an attempt that did not arrive here.
	r.finished, r.Deadline = true, max(r.Deadline, cfg.Clock.Uptime()+takenTimeouts*cfg.RequestTimeout)
	if len(reply.Frame) <= SmallFrame || all.bytes < maxServedBytes {
		r.answer, _ = reply.MarshalVT() // proto3 cannot fail
		all.bytes += len(r.answer)
	}
	all.nodes.Reply(request, reply)
}

// Withdraw forgets a message for an actor that has not run here, and tells its sender to try again,
// at owner if that is not empty.
func (all *Served) Withdraw(r *Request, request *clusterpb.Envelope, owner string) {
	delete(all.byID, requestID{request.Incarnation, request.Exchange})
	request.Attempt = r.attempt
	all.nodes.Reply(request, &clusterpb.Envelope{Kind: clusterpb.Envelope_MOVED, Owner: owner})
}

// Received frees the answer that a RECEIVED message is about.
func (all *Served) Received(e *clusterpb.Envelope) {
	if r := all.byID[requestID{e.Incarnation, e.Exchange}]; r != nil {
		all.bytes, r.answer = all.bytes-len(r.answer), nil
	}
}

// forgetOld drops the requests that can no longer be sent again.
func (all *Served) forgetOld() {
	cfg := &all.nodes.cfg
	maps.DeleteFunc(all.byID, func(_ requestID, r *Request) bool {
		over := r.finished && cfg.Clock.Uptime() > r.Deadline+cfg.RequestTimeout
		if over {
			all.bytes -= len(r.answer)
		}
		return over
	})
}
