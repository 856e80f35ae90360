// Package quicwire is what both ends of a QUIC connection agree on: the name of
// the protocol, and when frames leave as a datagram. It owns each connection's queue of datagrams,
// which one goroutine at a time fills and another empties.
package quicwire

import (
	"errors"
	"slices"

	"github.com/quic-go/quic-go"
)

// ALPN names the protocol in the TLS handshake.
const ALPN = "lamina"

// InitialPacketSize is the size that every path must carry. quic-go would start with
// 1,280 bytes, which with their IP and UDP headers do not fit a tunnel of that MTU.
const InitialPacketSize = 1200

const (
	// maxDatagram is the most bytes of frames in a datagram, on any path.
	maxDatagram = 1200
	// A connection counts as congested once maxOwed bytes of datagrams have not
	// left, or maxWaiting of them have not even been taken by quic-go.
	maxOwed    = 4 << 10
	maxWaiting = 16
)

// oversized is too large for any datagram. Sending it fails with an error that gives the size limit.
var oversized [1 << 16]byte

// Datagrams sends a connection's datagrams without ever waiting. One goroutine
// calls Run, and one at a time calls Send.
type Datagrams struct {
	conn    *quic.Conn
	limit   int // 0 if the peer takes no datagrams
	waiting chan []byte
	owed    uint64 // bytes of datagrams that are still waiting to leave
	sent    uint64 // the connection's count of sent bytes when owed was last updated
}

// NewDatagrams is for a connection whose handshake is over.
func NewDatagrams(conn *quic.Conn) *Datagrams {
	d := &Datagrams{conn: conn, waiting: make(chan []byte, maxWaiting)}
	if tooLarge, ok := errors.AsType[*quic.DatagramTooLargeError](conn.SendDatagram(oversized[:])); ok {
		d.limit = min(maxDatagram, int(tooLarge.MaxDatagramPayloadSize))
	}
	return d
}

// Fits reports whether frames can go as a datagram. If not, they need the stream.
func (d *Datagrams) Fits(frames []byte) bool { return len(frames) <= d.limit }

// Send sends a copy of frames, which must fit. If the connection is congested it drops
// them and reports false, because they would be out of date before they could leave.
func (d *Datagrams) Send(frames []byte) bool {
	// quic-go does not show its queue. But datagrams go first, so whatever the
	// connection has sent since the last look came off that queue.
	sent := d.conn.ConnectionStats().BytesSent
	d.owed, d.sent = d.owed-min(d.owed, sent-d.sent), sent
	if d.owed >= maxOwed || len(d.waiting) == maxWaiting {
		return false
	}
	d.owed += uint64(len(frames))
	d.waiting <- slices.Clone(frames)
	return true
}

// Run hands datagrams to quic-go, which may make it wait, until the connection ends.
func (d *Datagrams) Run() {
	for {
		select {
		case frames := <-d.waiting:
			_ = d.conn.SendDatagram(frames) // a failure is a loss like any other
		case <-d.conn.Context().Done():
			return
		}
	}
}
