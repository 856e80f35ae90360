package network

import (
	"errors"
	"io"
	"net/netip"
	"time"

	"github.com/lamina-mmo/lamina/layers/network/internal/proxy"
	"github.com/lamina-mmo/lamina/layers/network/internal/secure"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// A wrapping carries a stream of bytes inside another. It writes to the one
// below it, or to the socket, and no method waits.
type wrapping interface {
	// Unwrap takes the next bytes from below, which it may overwrite, and returns
	// their payload. An error follows that payload, and ends the connection:
	// io.EOF if the client said goodbye, and otherwise a *packets.Error.
	Unwrap(data []byte, now time.Duration) (payload []byte, err error)
	// Write sends payload, or drops it if the wrapping's handshake is not over.
	io.Writer
	// Close sends the wrapping's own goodbye. reason is nil if the client began it.
	Close(reason *packets.Error)
	// Held returns the bytes that it has buffered.
	Held() int
}

// wrappings are all that lies between a socket and its frames. Plain TCP has none.
type wrappings struct {
	stack   []wrapping // the socket's first
	top     io.Writer  // takes frames
	goodbye *packets.Error
	tls     *secure.Conn // if it is in the stack
	linedUp bool         // its handshake has asked for a place
}

func (w *wrappings) push(next wrapping) { w.stack, w.top = append(w.stack, next), next }

// wrap gives a new connection the wrappings that its listener calls for.
func (l *loop) wrap(c *conn, proxied bool) {
	if c.transport == queue.TCP && !proxied {
		return
	}
	w := &wrappings{top: socketWriter{l, c}}
	c.wrappings = w
	if proxied {
		w.push(proxy.Accept(w.top, func(client netip.Addr) error { return l.admitProxied(c, client) }))
	}
	if c.transport == queue.TLS || c.transport == queue.SecureWebSocket {
		w.tls = l.tlsServer.Accept(w.top)
		w.push(w.tls)
	}
	if c.transport == queue.WebSocket || c.transport == queue.SecureWebSocket {
		w.push(l.websockets.Accept(w.top))
	}
}

// admitProxied gives a balancer's connection the address of its client, if it has one.
func (l *loop) admitProxied(c *conn, client netip.Addr) error {
	if client.IsValid() {
		c.addr = client
	}
	if refusal := l.admitAddress(c); refusal != nil {
		return refusal
	}
	return nil
}

// unwrap is receive for a connection with wrappings.
func (l *loop) unwrap(c *conn, data []byte) {
	onWire := len(data)
	var end error
	for _, w := range c.wrappings.stack {
		var err error
		if data, err = w.Unwrap(data, l.now); err != nil {
			end = err
		}
	}
	if !l.rates.overhead(&c.usage, l.now, onWire-len(data)) {
		data, end = nil, errFlooding
	}
	if len(data) > 0 && c.state <= open {
		l.receive(c, data)
	}
	switch {
	case c.state > open:
	case end == nil:
		l.lineUp(c)
	case errors.Is(end, io.EOF):
		l.dismiss(c, nil)
	default:
		l.expel(c, packets.RefusalOf(end))
	}
}

// close has each wrapping say goodbye, the innermost first.
func (w *wrappings) close() {
	for i := len(w.stack) - 1; i >= 0; i-- {
		w.stack[i].Close(w.goodbye)
	}
	w.stack = nil
}

// abandon ends any TLS handshake of a connection whose socket is gone.
func (w *wrappings) abandon() {
	if w != nil && w.tls != nil {
		w.tls.Abort()
	}
}

func (w *wrappings) held() (size int) {
	if w != nil {
		for _, each := range w.stack {
			size += each.Held()
		}
	}
	return size
}

// A socketWriter is a connection's socket, as the lowest wrapping sees it.
type socketWriter struct {
	loop *loop
	conn *conn
}

func (w socketWriter) Write(p []byte) (int, error) {
	w.loop.transmit(w.conn, p)
	return len(p), nil
}
