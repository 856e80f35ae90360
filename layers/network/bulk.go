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
	quietTime = 5 * time.Millisecond // after the last read, in which there are still pauses
	// A step serves bulkStep connections, or as many as reach all in bulkSteps.
	bulkStep  = 32
	bulkSteps = 150
)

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

// hold puts frames off until the connection's turn, or until others must follow them.
func (l *loop) hold(c *conn, frames []byte) {
	c.held.frames = append(c.held.frames, frames)
	if c.held.bytes += len(frames); c.held.bytes >= maxWrite {
		l.outbox.release(c)
	} else if !c.held.inLine {
		c.held.inLine = true
		l.bulk.line = append(l.bulk.line, c)
	}
}

// release moves the connection's held frames to its chain.
func (o *outbox) release(c *conn) {
	for _, frames := range c.held.frames {
		o.link(c, frames)
	}
	clear(c.held.frames)
	c.held.frames, c.held.bytes = c.held.frames[:0], 0
	if cap(c.held.frames) > 4 {
		c.held.frames = nil
	}
}

// releaseSome takes the next connections out of the line. A flush must follow.
func (l *loop) releaseSome() {
	if len(l.bulk.line) == 0 || time.Now().Before(l.bulk.nextAt) {
		return
	}
	for budget := max(bulkStep, len(l.conns)/bulkSteps); budget > 0 && len(l.bulk.line) > 0; {
		c := l.bulk.line[0]
		l.bulk.line[0], l.bulk.line = nil, l.bulk.line[1:]
		c.held.inLine = false
		if c.state == open && c.held.bytes > 0 {
			l.outbox.release(c)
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
