package network

import (
	"net/netip"
	"time"

	"github.com/panjf2000/gnet/v2"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// Closing a socket that has unread bytes resets it, which can destroy the
// goodbye. So a dismissed connection lingers: it sends what is left and then its
// FIN, and discards what it reads until the client hangs up or time is out.
const (
	lingerTime = 2 * time.Second
	// stopLingerTime applies at a stop, once the kernel has all there is to send.
	stopLingerTime = 200 * time.Millisecond
)

var (
	errServerFull   = packets.Errorf(packets.ServerFull, "the server has no room for another connection")
	errShuttingDown = packets.Errorf(packets.ShuttingDown, "the server is stopping")
)

// A state is a stage in a connection's life. It only ever rises.
type state uint8

const (
	greeting  state = iota // waits for HELLO
	open                   // known to the user layer
	dismissed              // its goodbye is in the outbox
	draining               // its goodbye is in gnet's buffer
	lingering              // its goodbye and FIN are with the kernel
	closed                 // its descriptor may by now be another client's
)

// A socket is a gnet.Conn or a *quicSocket. No method waits.
type socket interface {
	Write(data []byte) (int, error)
	Flush() error
	OutboundBuffered() int
}

// A conn is one connection. It holds a buffer only while a frame is incomplete.
type conn struct {
	id        queue.ConnID
	socket    socket
	addr      netip.Addr
	version   queue.ClientVersion
	state     state
	transport queue.Transport
	shard     uint8         // of the user layer
	counted   bool          // against its address
	wrappings *wrappings    // nil for plain TCP
	deadline  time.Duration // by the loop's clock: for HELLO, the next frame or the end of lingering
	partial   []byte        // the start of a frame
	charged   int           // to the loop's budget
	usage     usage
	backlog   backlog
	chain     chain
	held      held
	trace     *queue.Trace // nil unless an operator follows its player

	// A request with a seq up to this one may be the resend of one that has run.
	resendsThrough uint32
}

// inspect enforces the limits of the connection's state.
func (l *loop) inspect(c *conn) {
	if c.backlog.bytes > 0 {
		l.measure(c)
		if c.state == closed {
			return
		}
	}
	if c.held.bytes > 0 && !c.held.inLine {
		l.lineUpBulk(c)
		l.wake()
	}
	late := l.now >= c.deadline
	switch {
	case late && c.state == greeting:
		l.expel(c, packets.Errorf(packets.HandshakeTimeout, "no HELLO came within %v", l.Limits.HandshakeTimeout))
	case late && c.state == open:
		l.dismiss(c, packets.Errorf(packets.Idle, "no frame came for %v", l.Limits.IdleTimeout))
	case late:
		hangUp(c)
	case c.state == open && l.ignoresRefusals(c):
		l.expel(c, errBacklogFull)
		c.deadline = l.now // lingering would only mean reading more, as the goodbye is stuck
	case c.state == open && l.stalled(c):
		l.expel(c, errBacklogFull)
	case c.state == draining:
		finishIfDrained(c)
	}
}

// expel dismisses a client that broke a rule or met a limit, and logs that.
func (l *loop) expel(c *conn, reason *packets.Error) {
	l.dismiss(c, reason)
	l.abuse.Warn().Stringer("addr", c.addr).Str("code", reason.Code).Str("cause", reason.Message).
		Msg("closed a connection")
}

// dismiss makes a goodbye the connection's last frame. With no reason, it answers
// the client's own goodbye. A flush must follow.
func (l *loop) dismiss(c *conn, reason *packets.Error) {
	was := c.state
	if was > open {
		return
	}
	l.nextInspection = 0
	code := closedByClient
	if reason != nil {
		code = reason.Code
		l.outbox.addPacket(c, closeNotice(reason), 0)
	} else {
		l.outbox.add(c, nil) // so that the flush visits it
	}
	if c.wrappings != nil {
		c.wrappings.goodbye = reason
	}
	if s, ok := c.socket.(*quicSocket); ok && reason != nil {
		s.goodbye = reason.Code
	}
	c.state, c.deadline, c.partial, c.held = dismissed, l.after(lingerTime), nil, held{}
	c.usage = usage{} // for what it sends while it lingers
	l.retire(c, was, code)
}

// retire accounts for a connection that is no longer served.
func (l *loop) retire(c *conn, was state, reason string) {
	l.served.Add(-1)
	if c.counted {
		l.addresses.leave(c.addr)
	}
	l.metrics.closes.WithLabelValues(reason).Inc()
	if was == open {
		l.arrivals[c.shard].PutReserved(queue.Arrival{Conn: c.id, Event: queue.Closed})
	}
}

// linger starts the wait for the client to hang up, once its goodbye has been written.
func (l *loop) linger(c *conn) {
	c.state = draining
	if c.wrappings != nil {
		c.wrappings.close()
		if c.state == closed {
			return
		}
	}
	if l.overdrawn() {
		hangUp(c)
		return
	}
	l.lingerers = append(l.lingerers, c)
	l.recount(c)
	finishIfDrained(c)
}

// dismissAll is the loop's part of a stop.
func (l *loop) dismissAll() {
	l.depart()
	for _, c := range l.conns {
		l.releaseAll(c)
		l.dismiss(c, errShuttingDown)
	}
	l.flush()
	for _, c := range l.conns {
		if c.state == lingering {
			c.deadline = min(c.deadline, l.after(stopLingerTime))
		}
	}
	l.stopping = true
	if len(l.conns) == 0 {
		close(l.emptied)
	}
}

func finishIfDrained(c *conn) {
	if c.socket.OutboundBuffered() > 0 {
		return
	}
	c.state = lingering
	switch s := c.socket.(type) {
	case *quicSocket:
		s.closeWrite()
	case gnet.Conn:
		_ = closeWrite(s.Fd()) // fails if the client is gone, which the next read finds
	}
}

func hangUp(c *conn) {
	switch s := c.socket.(type) {
	case *quicSocket:
		s.hangUp()
	case gnet.Conn:
		_ = s.EventLoop().Close(s) // the descriptor is gone, whatever the error
	}
}

func closeNotice(reason *packets.Error) *pb.GSCL_CLOSE_NOT {
	return &pb.GSCL_CLOSE_NOT{Code: reason.Code, Message: reason.Message}
}
