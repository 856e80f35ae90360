// Package secure is the server's side of TLS, for an event loop. crypto/tls can
// only wait for a handshake's bytes, so each handshake has a goroutine for as long
// as it lasts. All else runs on the one loop's goroutine that owns a Server.
package secure

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/packets"
)

const (
	// A record starts with its type, a version of two bytes, and a length of two.
	recordHeader    = 5
	handshakeRecord = 22

	// maxEarly bounds the bytes that wait for a handshake to read them or to end.
	maxEarly = 256 << 10
	// keepBuffer is the largest buffer that outlives its write.
	keepBuffer = 512 << 10
)

// A Server is what the connections of one loop share.
type Server struct {
	Config *tls.Config
	// Processors holds a token for each handshake that is computing. One that
	// waits for its client holds none.
	Processors chan struct{}

	handshakes    sync.WaitGroup
	plain, sealed []byte
}

// Wait returns once every handshake has ended.
func (s *Server) Wait() { s.handshakes.Wait() }

// A Conn is one TLS connection.
type Conn struct {
	server      *Server
	below       io.Writer
	pipe        pipe
	tls         *tls.Conn // nil until Start
	established bool
	unopened    int // bytes that crypto/tls has taken since it last gave payload
}

// Accept returns a connection that answers on below.
func (s *Server) Accept(below io.Writer) *Conn {
	c := &Conn{server: s, below: below}
	c.pipe.fed.L = &c.pipe.mu
	return c
}

// Ready reports whether Start is due: the client's first record is whole. Until
// then a connection has cost no more than its bytes.
func (c *Conn) Ready() bool {
	if c.tls != nil {
		return false
	}
	in := c.pipe.in
	return len(in) >= recordHeader && len(in) >= recordHeader+int(binary.BigEndian.Uint16(in[3:]))
}

// Start begins the handshake. Its goroutine calls progress whenever it has bytes
// to send, and at its end. The loop must then call Unwrap, with no data.
func (c *Conn) Start(progress func()) {
	c.pipe.processors, c.pipe.progress = c.server.Processors, progress
	c.tls = tls.Server(&c.pipe, c.server.Config)
	c.server.handshakes.Go(func() { c.pipe.run(c.tls.Handshake) })
}

// Phase returns what the handshake is doing.
func (c *Conn) Phase() Phase {
	c.pipe.mu.Lock()
	defer c.pipe.mu.Unlock()
	return c.pipe.phase
}

// Held returns the bytes that the connection has buffered.
func (c *Conn) Held() int {
	if c.established {
		return c.unopened
	}
	c.pipe.mu.Lock()
	defer c.pipe.mu.Unlock()
	return cap(c.pipe.in)
}

// Unwrap takes the next bytes from the client, and returns the payload in them,
// which is valid until the Server's next Unwrap. An error follows that payload, and
// calls for Close. It is io.EOF if the client said goodbye, and otherwise a *packets.Error.
func (c *Conn) Unwrap(data []byte, _ time.Duration) (payload []byte, err error) {
	if !c.established {
		if err := c.shake(data); err != nil || !c.established {
			return nil, err
		}
		data = c.pipe.in
	}
	c.pipe.in, c.pipe.out = data, c.server.sealed[:0]
	payload = c.server.plain[:0]
	for err == nil {
		payload = slices.Grow(payload, 1)
		var n int
		n, err = c.tls.Read(payload[len(payload):cap(payload)])
		payload = payload[:len(payload)+n]
	}
	c.pipe.in, c.server.plain = nil, payload
	c.unopened += len(data)
	if len(payload) > 0 {
		c.unopened = 0
	}
	c.flush() // a read can answer with an alert or a KeyUpdate
	switch {
	case errors.Is(err, errEmpty):
		return payload, nil
	case errors.Is(err, io.EOF):
		return payload, io.EOF
	}
	return payload, packets.Errorf(packets.TLSFailed, "%.200v", err)
}

// shake trades bytes with the handshake.
func (c *Conn) shake(data []byte) error {
	out, phase, err := c.pipe.trade(data)
	if len(out) > 0 {
		_, _ = c.below.Write(out) // the loop hears of a socket that fails
	}
	switch {
	case err != nil:
		return packets.Errorf(packets.TLSFailed, "%.200v", err)
	case c.tls == nil && len(c.pipe.in) > 0 && c.pipe.in[0] != handshakeRecord:
		return packets.Errorf(packets.TLSFailed, "this port speaks TLS, and that is no handshake")
	}
	c.established = phase == Ended
	return nil
}

// Write sends p. Before the handshake has ended it sends nothing.
func (c *Conn) Write(p []byte) (int, error) {
	if !c.established {
		return len(p), nil
	}
	c.pipe.out = c.server.sealed[:0]
	defer c.flush()
	return c.tls.Write(p)
}

// Close sends close_notify, or ends a handshake that is under way.
func (c *Conn) Close(*packets.Error) {
	if !c.established {
		c.Abort()
		return
	}
	c.pipe.out = c.server.sealed[:0]
	_ = c.tls.CloseWrite() // fails after an alert, which was goodbye enough
	c.flush()
}

// Abort ends a handshake that is under way, and sends nothing.
func (c *Conn) Abort() { _ = c.pipe.Close() }

// flush sends the records that were gathered as one write.
func (c *Conn) flush() {
	out := c.pipe.out
	c.pipe.out = nil
	if cap(out) <= keepBuffer {
		c.server.sealed = out
	}
	if len(out) > 0 {
		_, _ = c.below.Write(out) // the loop hears of a socket that fails
	}
}
