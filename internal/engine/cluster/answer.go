package cluster

import (
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// Answered takes an answer to one of this shard's messages.
func (all *Exchanges) Answered(e *clusterpb.Envelope) {
	x := all.open[e.Exchange]
	if x == nil || e.ToIncarnation != all.nodes.cfg.Incarnation {
		return
	}
	x.acquit(e)
	from := func(id string) bool { return id == e.From }
	switch {
	case x.To.Reach == AllServers:
		if e.Code != "" && slices.ContainsFunc(x.silent, from) {
			x.refusal = &packets.Error{Code: e.Code, Message: e.Message}
		}
		all.stopAwaiting(x, from)
	case e.Kind == clusterpb.Envelope_DONE:
		all.finish(x, e)
	case e.Kind == clusterpb.Envelope_TAKEN:
		all.noteTaken(x)
	case e.Attempt != x.attempt:
	case e.Kind == clusterpb.Envelope_LATER:
		all.retryAfter(x, shortPause)
	case e.Kind == clusterpb.Envelope_MOVED:
		all.moved(x, e)
	case x.searching:
		x.silent = slices.DeleteFunc(x.silent, from)
		all.searchFailed(x)
	default: // the player has left the server that had it
		all.locations.Delete(x.To.Who)
		all.try(x)
	}
}

func (all *Exchanges) noteTaken(x *Exchange) {
	now, self := all.clock.Now(), &all.nodes.self
	if x.To.Reach == Leader && x.attempt == 1 {
		self.Delay += (now.Sub(x.sentAt) - self.Delay) / 8
	}
	first := x.takenAt.IsZero()
	if first {
		x.takenAt = now
	}
	switch {
	case x.To.Longest > 0:
		x.deadline = now.Add(min(all.timeout(x), x.takenAt.Add(x.To.Longest).Sub(now)))
	case first && x.To.Timeout == 0:
		x.deadline = now.Add(takenTimeouts * all.nodes.cfg.RequestTimeout)
	}
}

func (all *Exchanges) finish(x *Exchange, e *clusterpb.Envelope) {
	if x.searching {
		all.locations.Put(x.To.Who, e.From)
	}
	if x.Kind == clusterpb.Envelope_REQUEST && x.To.Reach != OnePlayer && len(e.Frame) > SmallFrame {
		all.nodes.Send(e.From, &clusterpb.Envelope{Kind: clusterpb.Envelope_RECEIVED, Exchange: x.id})
	}
	if e.Code != "" {
		all.conclude(x, e, &packets.Error{Code: e.Code, Message: e.Message})
	} else {
		all.conclude(x, e, nil)
	}
}

// Outcome is the one place that decides whether a request to another node has stored
// something, has not, or may have. It takes what Done was given.
func (x *Exchange) Outcome(reply *clusterpb.Envelope, err error) writes.Outcome {
	o := writes.Outcome{Stored: reply.GetStored(), Refused: reply.GetRefused() && err != nil, Replayed: reply.GetReplayed()}
	switch code := reply.GetCode(); {
	case err == nil:
	case code == packets.SeqReused:
		o.Reused = true
	case code == packets.OutcomeUnknown || code == packets.StaleSeq:
		o.Unknown = true
	case !o.Refused:
		// Without a receipt, one node's refusal does not show that no other node ran the request. For
		// example, an earlier leader may have run it and died before it could answer.
		o.Unknown = len(x.suspects) > 0 && !x.Unsaved
	}
	return o
}

// A suspect is a shard that has been sent a request, and may have run it.
type suspect struct {
	shard       string
	incarnation uint64
	attempt     uint32 // the latest that it was sent
}

// suspect notes that a request has been sent to a shard, which may run it from now on.
func (all *Exchanges) suspect(x *Exchange, shard string) {
	if x.Origin == nil || x.Kind != clusterpb.Envelope_REQUEST {
		return
	}
	incarnation := all.incarnationOf(shard)
	x.suspects = slices.DeleteFunc(x.suspects, func(s suspect) bool { return s.incarnation == incarnation && s.shard == shard })
	x.suspects = append(x.suspects, suspect{shard, incarnation, x.attempt})
}

func (all *Exchanges) incarnationOf(shard string) uint64 {
	if p := all.nodes.peers[queue.NodeOf(shard)]; p != nil {
		return p.incarnation
	}
	return all.nodes.cfg.Incarnation
}

// mayBeRunningAt returns the shard that must get the next attempt at a request for an actor, or "" if any may. Only
// the shard that has been sent the request knows whether it has run, so the request does not follow an actor that moves.
// If that shard is lost, a claimed actor may run the request again, because it is loaded afresh after a replayed write.
// A placed actor keeps its state only in memory, so its request then ends with an unknown outcome.
func (all *Exchanges) mayBeRunningAt(x *Exchange) string {
	if len(x.suspects) == 0 {
		return ""
	}
	last := x.suspects[len(x.suspects)-1]
	if x.To.Placed || all.nodes.reachable(last.shard) && last.incarnation == all.incarnationOf(last.shard) {
		return last.shard
	}
	return ""
}

// acquit removes a shard from the suspects once it has reported what happened to the request, either
// with a final answer or by declining the latest attempt that it was sent.
func (x *Exchange) acquit(e *clusterpb.Envelope) {
	i := slices.IndexFunc(x.suspects, func(s suspect) bool { return s.incarnation == e.Incarnation && s.shard == e.From })
	declined := e.Kind == clusterpb.Envelope_LATER || e.Kind == clusterpb.Envelope_MOVED
	if i >= 0 && (e.Kind == clusterpb.Envelope_DONE || declined && e.Attempt == x.suspects[i].attempt) {
		x.suspects = slices.Delete(x.suspects, i, i+1)
	}
}
