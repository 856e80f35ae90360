package user

import (
	"slices"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// SetTrace has all three layers note in trace the messages of the player with
// this [NameKey], whenever it is here, and reports whether it is. nil stops that.
func (l *Layer) SetTrace(t *Turn, key string, trace *queue.Trace) (here bool) {
	return slices.Contains(Gather(l, t, func(shard *Layer) bool { return shard.setTrace(key, trace) }), true)
}

func (l *Layer) setTrace(key string, trace *queue.Trace) (here bool) {
	old := l.roll.traces[key]
	if l.roll.traces[key] = trace; trace == nil {
		delete(l.roll.traces, key)
	}
	for p := range l.roll.all {
		if p.nameKey == key || old != nil && p.trace == old { // it may have a new name
			p.trace, here = trace, true
			l.tap(p)
		}
	}
	return here
}

// NewTrace returns a trace that runs by the layer's clock.
func (l *Layer) NewTrace() *queue.Trace {
	sinceStep := l.cfg.Clock() - l.watch.stepAt
	return queue.NewTrace(l.now.Add(sinceStep), l.cfg.Clock)
}

// tap hands p's trace to the network loop that has its connection.
func (l *Layer) tap(p *player) {
	if p.conn != nil {
		o := l.outputFor(p.conn.id)
		o.Taps = append(o.Taps, queue.Tap{Conn: p.conn.id, Trace: p.trace})
	}
}

// traced reports whether p, which may be nil, has a trace.
func (p *player) traced() bool { return p != nil && p.trace != nil }

// note is small enough to be inlined, so a player with no trace pays for one test.
func (p *player) note(event string, j *job, outcome string) {
	if p.traced() {
		p.noteJob(event, j, outcome)
	}
}

func (p *player) noteJob(event string, j *job, outcome string) {
	p.trace.Note(queue.TraceEvent{Layer: "user", Event: event, Packet: j.handler.info.Name, Seq: j.seq, Outcome: outcome})
}

func (p *player) notePush(frame []byte) {
	if p.trace != nil {
		h, _ := packets.ParseHeader(frame)
		p.trace.Note(queue.TraceEvent{Layer: "user", Event: "push", ID: h.ID, Seq: int64(h.Seq)})
	}
}
