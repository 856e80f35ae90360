package engine

import (
	"net/netip"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// A connection is the engine's record of one socket. It is anonymous until it has
// logged in, and then belongs to a player.
type connection struct {
	shard     *Shard
	id        queue.ConnID
	addr      netip.Addr
	version   queue.ClientVersion
	transport queue.Transport
	closed    bool
	refused   int // packets in a row that found the mailbox full
	anonymous *anonymous
	player    *player

	// After a redirect, the client counts as moving until the shard's uptime reaches this value. It is 0 if there was no redirect.
	movingUntil time.Duration

	// A request from an earlier connection may be answered here while its resend
	// is still on the way. There are at most as many of those as a mailbox holds.
	asked uint32   // the highest seq that has come on this connection
	early []uint32 // seqs that were answered here before they came
}

// write sends p, unless the connection has closed.
func (c *connection) write(p packets.Packet, seq uint32) {
	if !c.closed {
		o := c.shard.out.of(c.id)
		o.extend(c.id, packets.AppendFrame(o.Bytes, p, seq))
	}
}

// writeFrames sends a copy of frames. c may be nil or closed.
func (c *connection) writeFrames(frames []byte) {
	if c != nil && !c.closed && len(frames) > 0 {
		o := c.shard.out.of(c.id)
		o.extend(c.id, append(o.Bytes, frames...))
	}
}

func (c *connection) refuse(seq uint32, why *packets.Error) { c.write(errorAck(why), seq) }

// hangUp tells the client why, and closes the connection. c may be nil or closed.
func (c *connection) hangUp(why *packets.Error) {
	if c == nil || c.closed {
		return
	}
	if why != nil && queue.IsResumed(why) {
		why = closeResumed
	}
	c.shard.out.depart(queue.Departure{Conn: c.id, Close: why})
	c.forget()
}

func (c *connection) forget() {
	c.closed = true
	delete(c.shard.connections, c.id)
	if a := c.anonymous; a != nil {
		c.shard.clock.Stop(a.deadline)
		if a.passing {
			a.mailbox.turn.wake()
		}
	}
	if c.player != nil {
		c.player.detach()
	}
}

// Connection is how a turn's client is connected.
type Connection struct {
	Open      bool
	Addr      netip.Addr
	Transport queue.Transport
	Arrival   session.Continuation // of the resume that began the player's session here; zero after a LOGIN
}

// Connection describes the turn's client, if it has one.
func (t *Turn) Connection() (is Connection) {
	if c := t.connection(); c != nil {
		is.Addr = c.addr
		if !c.closed {
			is.Open, is.Transport = true, c.transport
		}
	}
	if t.player != nil {
		is.Arrival = t.player.continuation
	}
	return is
}

// ClientVersion returns the version that the turn's client has stated, or "".
func (t *Turn) ClientVersion() string {
	switch {
	case t.player != nil:
		return t.player.version.String()
	case t.conn != nil:
		return t.conn.version.String()
	}
	return ""
}

func (t *Turn) connection() *connection {
	if t.conn == nil && t.player != nil {
		return t.player.conn
	}
	return t.conn
}

// Tell sends the turn's connection a push that has no number and is not kept.
// It is how an anonymous connection is told anything.
func (t *Turn) Tell(p packets.Packet) {
	if c := t.connection(); c != nil {
		c.write(p, 0)
	}
}
