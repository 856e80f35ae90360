package engine

import (
	"slices"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// NewTrace returns a trace that runs by the shard's clock.
func (t *Turn) NewTrace() *queue.Trace {
	watch := &t.shard.watch
	return queue.NewTrace(t.Now().Add(watch.Clock()-watch.StepAt), watch.Clock)
}

// SetTrace has all three layers note in trace the messages of the player with this name key, whenever
// it is on this server, and reports whether it is. A nil trace stops that.
func (t *Turn) SetTrace(key string, trace *queue.Trace) (here bool) {
	return slices.Contains(Gather(t, func(s *Shard) bool { return s.Players.setTrace(key, trace) }), true)
}

func (all *PlayerIndex) setTrace(key string, trace *queue.Trace) (here bool) {
	old := all.traces[key]
	all.traces[key] = trace
	if trace == nil {
		delete(all.traces, key)
	}
	for p := range all.all {
		if p.nameKey == key || old != nil && p.trace == old { // it may have a new name
			p.trace, here = trace, true
			p.tap()
		}
	}
	return here
}

// tap hands the player's trace to the network loop that has its connection.
func (p *player) tap() {
	if p.conn != nil {
		o := p.shard.out.of(p.conn.id)
		o.Taps = append(o.Taps, queue.Tap{Conn: p.conn.id, Trace: p.trace})
	}
}

// traced reports whether p, which may be nil, has a trace.
func (p *player) traced() bool { return p != nil && p.trace != nil }

// note is small enough to be inlined, so a player with no trace pays for one test.
func (p *player) note(event string, it *item, outcome string) {
	if p.traced() {
		p.noteItem(event, it, outcome)
	}
}

func (p *player) noteItem(event string, it *item, outcome string) {
	p.trace.Note(queue.TraceEvent{Layer: "user", Event: event, Packet: it.handler.Info.Name, Seq: it.seq, Outcome: outcome})
}

func (p *player) notePush(frame []byte) {
	if p.trace != nil {
		h, _ := packets.ParseHeader(frame)
		p.trace.Note(queue.TraceEvent{Layer: "user", Event: "push", ID: h.ID, Seq: int64(h.Seq)})
	}
}
