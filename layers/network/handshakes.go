package network

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/layers/network/internal/secure"
	"github.com/lamina-mmo/lamina/packets"
)

// handshakePatience is how long in all a TLS handshake may wait for its client
// and still keep its place from one that is in line.
const handshakePatience = time.Second

var errTLSStalled = packets.Errorf(packets.TLSStalled, "the TLS handshake stalled while others waited")

// handshakes bounds a loop's TLS handshakes, each of which has a goroutine.
type handshakes struct {
	places  int
	running map[*conn]time.Duration // how long each has waited for its client
	line    []*conn
}

// lineUp asks for a place for the connection's handshake, if that is due.
func (l *loop) lineUp(c *conn) {
	w := c.wrappings
	if w.tls == nil || w.linedUp || c.state != greeting || !w.tls.Ready() {
		return
	}
	w.linedUp = true
	if len(l.handshakes.running) >= l.handshakes.places {
		l.metrics.handshakeWaits.Inc()
	}
	l.handshakes.line = append(l.handshakes.line, c)
	l.startHandshakes()
}

func (l *loop) startHandshakes() {
	h := &l.handshakes
	for len(h.line) > 0 && len(h.running) < h.places {
		c := h.line[0]
		h.line[0], h.line = nil, h.line[1:]
		if c.state != greeting {
			continue
		}
		h.running[c] = 0
		progress := l.task(func() { l.handshakeMoved(c) })
		c.wrappings.tls.Start(func() { l.post(progress) })
	}
}

func (l *loop) handshakeMoved(c *conn) {
	defer l.survive(c)
	if c.wrappings.tls.Phase() == secure.Ended {
		delete(l.handshakes.running, c)
		l.startHandshakes()
	}
	l.take(c, nil)
}

// evictStalled frees a place for each handshake in line, as far as others have
// stalled. A flush must follow.
func (l *loop) evictStalled(elapsed time.Duration) {
	h := &l.handshakes
	h.line = slices.DeleteFunc(h.line, func(c *conn) bool { return c.state != greeting })
	wanted := len(h.line)
	for c := range h.running {
		if c.state != greeting || c.wrappings.tls.Phase() != secure.Reading {
			continue
		}
		h.running[c] += elapsed
		if h.running[c] > handshakePatience && wanted > 0 {
			l.expel(c, errTLSStalled)
			wanted--
		}
	}
}
