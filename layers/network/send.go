package network

import (
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// A burst can take a client past the backlog limit through no fault of its own.
// It is dropped once it has read nothing for stallTime, or when there is more to
// send while it is behind by backlogCeiling times the limit.
const (
	stallTime      = 2 * time.Second
	backlogCeiling = 4
)

var errBacklogFull = packets.Errorf(packets.BacklogFull, "the client does not read as fast as the server sends")

// A client is clogged once it has read nothing for clogTime, and the others hold
// one part in crowdedShare of the loop's budget.
const (
	clogTime     = 200 * time.Millisecond
	crowdedShare = 32
)

var errNotReading = packets.Errorf(packets.Busy, "the client has not read its earlier answers")

// A backlog follows gnet's outbound buffer, which has no bound of its own.
type backlog struct {
	bytes        int           // as last seen
	movedAt      time.Duration // when it last shrank or was empty
	refusedBytes int           // bytes of requests refused since then
}

// depart sends all that the user layer has queued, as one batch.
func (l *loop) depart() {
	l.unanswered = 0
	outputs := l.outputs.Take()
	for _, output := range outputs {
		l.tap(output.Taps)
		l.pass(output.Passes)
		l.noteLogins(output.Logins)
		for i := range output.Departures {
			l.route(&output.Departures[i])
		}
	}
	l.releaseSome()
	l.flush()
	l.relieve()
	for _, output := range outputs {
		output.Release()
	}
}

func (l *loop) route(d *queue.Departure) {
	c := l.conns[d.Conn]
	if c == nil || c.state != open {
		return
	}
	switch {
	case len(d.Frames) == 0:
	case d.Datagram && l.sendDatagram(c, d.Frames):
	case d.Bulk:
		l.hold(c, d.Frames)
	default:
		if c.held.bytes > 0 {
			l.release(c) // held broadcasts came first, and are overtaken only if the client is behind
		}
		l.outbox.add(c, d.Frames)
	}
	if d.Close != nil {
		l.releaseAll(c)
		l.dismiss(c, d.Close)
	}
}

// flush empties the outbox. It is the only path to a loop's sockets, so frames
// cannot overtake one another.
func (l *loop) flush() {
	if len(l.outbox.waiting) == 0 {
		return
	}
	defer l.outbox.reset()
	for _, c := range l.outbox.waiting {
		if c.state == open && l.measure(c)/backlogCeiling > l.Limits.BacklogBytes {
			l.expel(c, errBacklogFull)
		}
		for c.chain.first != 0 && c.state != closed {
			l.write(c, l.outbox.take(c))
		}
		if c.state == dismissed {
			l.linger(c)
		}
	}
}

// write sends whole frames.
func (l *loop) write(c *conn, frames []byte) {
	c.note("written", frames)
	switch {
	case len(frames) == 0:
	case c.wrappings == nil:
		l.transmit(c, frames)
	default:
		_, _ = c.wrappings.top.Write(frames) // what fails here also fails the next read
	}
}

// transmit puts bytes on the wire.
func (l *loop) transmit(c *conn, data []byte) {
	if c.state == closed {
		return // gnet would write to whoever has its descriptor now
	}
	if _, err := c.socket.Write(data); err != nil {
		return // gnet has closed the connection
	}
	l.noteBacklog(c, c.socket.OutboundBuffered())
	l.metrics.writes.Inc()
	l.metrics.bytesOut.Add(float64(len(data)))
}

// measure brings the connection's backlog up to date, and returns it.
func (l *loop) measure(c *conn) int {
	if c.backlog.bytes > l.Limits.BacklogBytes {
		// The client may have made room that the loop was too busy to notice.
		if err := c.socket.Flush(); err != nil || c.state == closed {
			return 0
		}
	}
	unsent := c.socket.OutboundBuffered()
	if unsent == 0 || unsent < c.backlog.bytes {
		c.backlog.movedAt, c.backlog.refusedBytes = l.now, 0
	}
	l.noteBacklog(c, unsent)
	return unsent
}

func (l *loop) noteBacklog(c *conn, unsent int) {
	c.backlog.bytes = unsent
	if unsent > 0 {
		l.nextInspection = 0
	}
	l.recount(c)
}

// clogged reports whether the client has stopped reading while others' backlogs
// pile up too. Its large requests are then refused: hundreds of such clients would
// keep the loops busy copying answers that only wait to be thrown away.
func (l *loop) clogged(c *conn) bool {
	crowded := l.budget.used-c.charged > l.budget.limit/crowdedShare
	return crowded && c.backlog.bytes > 0 && l.now-c.backlog.movedAt >= clogTime
}

// ignoresRefusals reports whether a clogged client goes on sending large requests:
// more than would fit in one frame.
func (l *loop) ignoresRefusals(c *conn) bool {
	return c.backlog.refusedBytes > packets.HeaderSize+l.Limits.FrameBytes
}

// stalled reports whether the client is over the backlog limit and does not read.
func (l *loop) stalled(c *conn) bool {
	return c.backlog.bytes > l.Limits.BacklogBytes && l.now-c.backlog.movedAt >= stallTime
}
