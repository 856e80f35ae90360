// Package websocket is the server's side of RFC 6455, for an event loop: it is
// given bytes as they come, and never waits. It passes a message's payload on as
// a stream, and so buffers no message. One loop's goroutine touches a Server and
// all its connections.
package websocket

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/gobwas/ws"

	"github.com/lamina-mmo/lamina/internal/base/address"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// MinMessageLimit is the size of message that every server takes.
	MinMessageLimit = 1 << 20

	// A client may send 10 pings and pongs a second, and 100 at once.
	controlCost  = 100 * time.Millisecond
	controlBurst = 100 * controlCost

	// keepBuffer is the largest buffer that outlives its write.
	keepBuffer = 512 << 10
)

// A Server is what the connections of one loop share.
type Server struct {
	Origins      address.Origins
	MessageLimit int64 // over all of a message's fragments

	reader  bytes.Reader
	scratch [ws.MaxHeaderSize]byte
	out     bytes.Buffer
}

// A Conn is one WebSocket.
type Conn struct {
	server   *Server
	below    io.Writer
	upgraded bool
	pending  []byte // the start of the request, of a header or of a control frame

	left       int64 // of the data frame being read
	mask       [4]byte
	maskOffset int
	fragmented bool
	message    int64         // the size of the message so far
	controls   time.Duration // when the pings and pongs so far are paid off

	// status overrides the one that a goodbye's code implies: HTTP's before
	// the upgrade, and the close frame's after it.
	status int
}

// Accept returns a connection that answers on below.
func (s *Server) Accept(below io.Writer) *Conn { return &Conn{server: s, below: below} }

// Held returns the bytes that the connection has buffered.
func (c *Conn) Held() int { return cap(c.pending) }

// Unwrap takes the next bytes from the client, which it overwrites, and returns
// the payload in them. An error follows that payload, and calls for Close. It is
// io.EOF if the client said goodbye, and otherwise a *packets.Error.
func (c *Conn) Unwrap(data []byte, now time.Duration) (payload []byte, err error) {
	if !c.upgraded {
		data, err = c.upgrade(data)
		if err != nil || !c.upgraded {
			return nil, err
		}
	}
	if len(c.pending) > 0 {
		data, c.pending = append(c.pending, data...), nil
	}
	payload = data[:0]
	for len(data) > 0 && err == nil {
		if c.left == 0 {
			data, err = c.begin(data, now)
			continue
		}
		n := int(min(c.left, int64(len(data))))
		ws.Cipher(data[:n], c.mask, c.maskOffset)
		c.left, c.maskOffset = c.left-int64(n), (c.maskOffset+n)%len(c.mask)
		payload, data = append(payload, data[:n]...), data[n:]
	}
	return payload, err
}

// begin consumes a data frame's header or a whole control frame, or keeps what
// there is of either.
func (c *Conn) begin(data []byte, now time.Duration) (rest []byte, err error) {
	s := c.server
	s.reader.Reset(data)
	h, err := ws.ReadHeaderBuffer(&s.reader, s.scratch[:])
	rest = data[len(data)-s.reader.Len():]
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		c.pending = bytes.Clone(data)
		return nil, nil
	}
	if err == nil {
		err = ws.CheckHeader(h, c.state())
	}
	switch {
	case err != nil:
		return nil, c.fail(int(ws.StatusProtocolError), packets.BadRequest, "bad WebSocket frame: %v", err)
	case h.OpCode.IsData():
		return rest, c.beginData(h)
	case int64(len(rest)) < h.Length:
		c.pending = bytes.Clone(data)
		return nil, nil
	}
	ws.Cipher(rest[:h.Length], h.Mask, 0)
	return rest[h.Length:], c.control(h.OpCode, rest[:h.Length], now)
}

func (c *Conn) state() ws.State {
	if c.fragmented {
		return ws.StateServerSide | ws.StateFragmented
	}
	return ws.StateServerSide
}

func (c *Conn) beginData(h ws.Header) error {
	if !c.fragmented {
		c.message = 0
	}
	switch limit := c.server.MessageLimit; {
	case h.OpCode == ws.OpText:
		return c.fail(int(ws.StatusUnsupportedData), packets.BadRequest, "WebSocket messages must be binary, not text")
	case h.Length > limit-c.message:
		return packets.Errorf(packets.FrameTooLarge, "a WebSocket message is over the limit of %d bytes", limit)
	}
	c.message += h.Length
	c.left, c.mask, c.maskOffset, c.fragmented = h.Length, h.Mask, 0, !h.Fin
	return nil
}

func (c *Conn) control(op ws.OpCode, body []byte, now time.Duration) error {
	if op == ws.OpClose {
		return c.closedByClient(body)
	}
	c.controls = max(c.controls, now) + controlCost
	if c.controls-now > controlBurst {
		return packets.Errorf(packets.RateLimited, "sent WebSocket pings or pongs too fast")
	}
	if op == ws.OpPing {
		_ = c.send(ws.OpPong, body) // the loop hears of a socket that fails
	}
	return nil
}

func (c *Conn) fail(status int, code, format string, args ...any) error {
	c.status = status
	return packets.Errorf(code, format, args...)
}

// Write sends p as one binary message. Before the upgrade it sends nothing.
func (c *Conn) Write(p []byte) (int, error) {
	if !c.upgraded {
		return len(p), nil
	}
	return len(p), c.send(ws.OpBinary, p)
}

func (c *Conn) send(op ws.OpCode, body []byte) error {
	s := c.server
	s.out.Reset()
	_ = ws.WriteHeader(&s.out, ws.Header{Fin: true, OpCode: op, Length: int64(len(body))}) // a buffer cannot fail
	s.out.Write(body)
	_, err := c.below.Write(s.out.Bytes())
	if s.out.Cap() > keepBuffer {
		s.out = bytes.Buffer{}
	}
	return err
}
