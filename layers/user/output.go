package user

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// An output leaves before the step has ended once it is this large, or this old.
const (
	flushBytes = 128 << 10
	flushTime  = 2 * time.Millisecond
)

// An output gathers what a step has for one network loop.
type output struct {
	*queue.Output
	// tailConn is the connection whose frames, from tailStart on, end Bytes and
	// are the last departure. More frames for it extend that departure.
	tailConn  queue.ConnID
	tailStart int
}

func (l *Layer) outputFor(id queue.ConnID) *output {
	o := &l.outputs[id.Loop()]
	if o.Output != nil && len(o.Bytes) >= flushBytes {
		l.flushOutput(id.Loop())
	}
	if o.Output == nil {
		o.Output = queue.NewOutput()
	}
	return o
}

// write sends p to c, unless c has closed.
func (l *Layer) write(c *connection, p packets.Packet, seq uint32) {
	if !c.closed {
		o := l.outputFor(c.id)
		o.extend(c.id, packets.AppendFrame(o.Bytes, p, seq))
	}
}

// draft encodes p into a buffer that the next draft reuses.
func (l *Layer) draft(p packets.Packet, seq uint32) []byte {
	l.drafted = packets.AppendFrame(l.drafted[:0], p, seq)
	return l.drafted
}

// writeFrames sends a copy of frames to c, which may be nil or closed.
func (l *Layer) writeFrames(c *connection, frames []byte) {
	if c != nil && !c.closed && len(frames) > 0 {
		o := l.outputFor(c.id)
		o.extend(c.id, append(o.Bytes, frames...))
	}
}

// extend takes Bytes with frames for conn appended.
func (o *output) extend(conn queue.ConnID, bytes []byte) {
	if o.tailConn != conn {
		o.tailConn, o.tailStart = conn, len(o.Bytes)
		o.Departures = append(o.Departures, queue.Departure{Conn: conn})
	}
	o.Bytes = bytes
	o.Departures[len(o.Departures)-1].Frames = bytes[o.tailStart:len(bytes):len(bytes)]
}

// Stream sends a player's client a push that may be lost or overtaken: a datagram,
// if its transport has them. It reports whether the player is connected.
func (l *Layer) Stream(id int64, p packets.Packet) bool { return l.StreamFrame(id, l.draft(p, 0)) }

// StreamFrame is [Layer.Stream] for a packet that is encoded already.
func (l *Layer) StreamFrame(id int64, frame []byte) bool {
	to := l.roll.byID[id]
	if to == nil || to.conn == nil {
		return false
	}
	o := l.outputFor(to.conn.id)
	start := len(o.Bytes)
	o.Bytes, o.tailConn = append(o.Bytes, frame...), 0
	o.Departures = append(o.Departures, queue.Departure{Conn: to.conn.id, Frames: slices.Clip(o.Bytes[start:]), Datagram: true})
	return true
}

// depart sends d as it is, without copying its frames.
func (l *Layer) depart(d queue.Departure) {
	o := l.outputFor(d.Conn)
	o.Departures, o.tailConn = append(o.Departures, d), 0
}

func (l *Layer) flushOutputs() {
	l.flushedAt = l.watch.mark
	for loop := range l.outputs {
		l.flushOutput(loop)
	}
}

func (l *Layer) flushOutput(loop int) {
	if o := l.outputs[loop].Output; o != nil {
		l.outputs[loop] = output{}
		// A network loop never waits for us, so it is safe to wait for it.
		l.cfg.Outputs[loop].PutWait(o)
	}
}
