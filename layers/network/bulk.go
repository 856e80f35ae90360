package network

import (
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// A write costs some microseconds, so a message to thousands would hold up every
// request for tens of milliseconds, and then flood the machine with wake-ups. It
// goes out in steps. While clients are sending, a pause follows each.
const (
	bulkPause = time.Millisecond
	quietTime = 5 * time.Millisecond // the pauses go on for this long after the last read
	// A step serves bulkStep connections, or as many as reach all in bulkSteps.
	bulkStep  = 16
	bulkSteps = 150
)

// Bulk frames are broadcasts. A client has not asked for them, so it must not be disconnected because
// of them. They wait outside its backlog, without a copy for each connection, and move on only as fast
// as the client reads. If more than Limits.BacklogBytes wait, or more than maxHeld frames, the oldest
// are dropped.
const maxHeld = 4096

// bulk is the line of connections whose frames can wait for a later round.
// Frames that gather meanwhile leave in one write, so the cost of each falls as
// the load rises.
type bulk struct {
	line   []*conn
	readAt time.Duration // by queue.Clock: when a client last sent anything
	nextAt time.Time     // of the next step
	alarm  *time.Timer   // wakes the loop for it
}

// held is the bulk frames of one connection.
type held struct {
	frames [][]byte
	bytes  int
	inLine bool
}

// hold keeps frames back until the connection's turn in the line, or until later frames must be sent.
func (l *loop) hold(c *conn, frames []byte) {
	c.held.frames = append(c.held.frames, frames)
	c.held.bytes += len(frames)
	l.lineUpBulk(c)
	for len(c.held.frames) > maxHeld || len(c.held.frames) > 1 && c.held.bytes > l.Limits.BacklogBytes {
		// A client that reads fast may have room already, so try to release frames before dropping any.
		if !l.release(c) {
			c.held.take()
			l.metrics.broadcastsDropped.Inc()
		}
	}
}

func (l *loop) lineUpBulk(c *conn) {
	if c.held.bytes > 0 && !c.held.inLine {
		c.held.inLine = true
		l.bulk.line = append(l.bulk.line, c)
	}
}

// take removes the oldest frames.
func (h *held) take() []byte {
	frames := h.frames[0]
	h.frames[0], h.bytes = nil, h.bytes-len(frames)
	switch {
	case len(h.frames) > 1:
		h.frames = h.frames[1:]
	case cap(h.frames) > 4:
		h.frames = nil
	default:
		h.frames = h.frames[:0] // so that one broadcast after another allocates nothing
	}
	return frames
}

// release moves held frames to the connection's chain while it has room for them, and
// reports whether it had any. All connections together get half of the loop's budget.
func (l *loop) release(c *conn) bool {
	room := min(maxWrite, l.Limits.BacklogBytes/2, l.budget.limit/2/len(l.conns))
	if c.backlog.bytes > 0 {
		room -= c.socket.OutboundBuffered()
	}
	before := c.held.bytes
	for c.held.bytes > 0 && int(c.chain.bulkBytes) < room {
		frames := c.held.take()
		l.outbox.add(c, frames)
		c.chain.bulkBytes += int32(len(frames))
	}
	return c.held.bytes < before
}

// releaseAll releases every held frame, so that they all leave before the connection's goodbye.
func (l *loop) releaseAll(c *conn) {
	for c.held.bytes > 0 {
		l.outbox.add(c, c.held.take())
	}
}

// releaseSome takes the next connections out of the line. A flush must follow.
func (l *loop) releaseSome() {
	if len(l.bulk.line) == 0 || time.Now().Before(l.bulk.nextAt) {
		return
	}
	for budget := min(max(bulkStep, len(l.conns)/bulkSteps), len(l.bulk.line)); budget > 0 && len(l.bulk.line) > 0; {
		c := l.bulk.line[0]
		l.bulk.line[0], l.bulk.line = nil, l.bulk.line[1:]
		c.held.inLine = false
		// A connection whose backlog has no room is queued again at the loop's next tick.
		if c.state == open && c.held.bytes > 0 && (l.release(c) || c.backlog.bytes == 0) {
			l.lineUpBulk(c)
			budget--
		}
	}
	if len(l.bulk.line) == 0 {
		return
	}
	if queue.Clock()-l.bulk.readAt > quietTime {
		l.wake()
		return
	}
	l.bulk.nextAt = time.Now().Add(bulkPause)
	if l.bulk.alarm == nil {
		l.bulk.alarm = time.AfterFunc(bulkPause, l.wake)
	} else {
		l.bulk.alarm.Reset(bulkPause)
	}
}
