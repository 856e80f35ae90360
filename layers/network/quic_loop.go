package network

import (
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// quicTasksPerLoop is how far QUIC's goroutines may be ahead of a loop. With
// quicReadSize, it also bounds what a round reads before it sends.
const quicTasksPerLoop = 1024

var errBrokenDatagram = packets.Errorf(packets.BadRequest, "a datagram must hold one or more whole frames")

// runQUICTask does what one of QUIC's goroutines has asked for.
func (l *loop) runQUICTask(task func()) {
	defer l.survive(nil)
	task()
}

// openQUIC is OnOpen for a connection whose handshake began earlier.
func (l *loop) openQUIC(s *quicSocket, began time.Time) {
	if l.stopping {
		s.close(packets.ShuttingDown)
		return
	}
	c := l.newConn(s, queue.QUIC)
	defer l.survive(c)
	s.conn, c.addr = c, udpHost(s.session.RemoteAddr())
	c.deadline -= time.Since(began)
	l.welcome(c, false)
}

// takeDatagram is take for a datagram.
func (l *loop) takeDatagram(c *conn, data []byte) {
	if c.state != open {
		// It has overtaken HELLO or crossed the goodbye, and counts as lost.
		if !l.rates.overhead(&c.usage, l.now, max(len(data), packets.HeaderSize)) {
			hangUp(c)
		}
		return
	}
	admitted, rest, fault := l.filterFrames(c, data)
	if len(admitted) > 0 {
		l.deliver(c, admitted, true)
	}
	if fault == nil && (len(rest) > 0 || len(data) == 0) {
		fault = errBrokenDatagram
	}
	if fault != nil {
		l.expel(c, fault)
	}
	l.flush()
	l.relieve()
}

// sendDatagram reports false if the frames must take the stream instead.
func (l *loop) sendDatagram(c *conn, frames []byte) bool {
	s, ok := c.socket.(*quicSocket)
	switch {
	case !ok || !s.datagrams.Fits(frames):
		return false
	case s.datagrams.Send(frames):
		l.metrics.writes.Inc()
		l.metrics.bytesOut.Add(float64(len(frames)))
	default:
		l.metrics.datagramsDropped.Inc()
	}
	return true
}
