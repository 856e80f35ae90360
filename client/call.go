package client

import (
	"context"
	"fmt"
	"slices"

	"github.com/lamina-mmo/lamina/packets"
)

// Call sends req and waits for its answer, also across a reconnect. A refusal
// is a [*packets.Error]. If ctx ends first, the request may still take effect.
// So may one that fails with OUTCOME_UNKNOWN, which also stands for BUSY or
// RATE_LIMITED in answer to a resend.
//
// Call does not wait for callbacks: it may return before the handler of a push
// that preceded the answer has run.
func Call[A packets.Packet](ctx context.Context, c *Client, req packets.Request[A]) (A, error) {
	var none A
	if err := ctx.Err(); err != nil {
		return none, err
	}
	ack := req.NewAck()
	r := &request{ack: ack, result: make(chan error, 1)}
	if err := c.submit(r, req, packets.REQ); err != nil {
		return none, err
	}
	select {
	case err := <-r.result:
		if err != nil {
			return none, err
		}
		return ack, nil
	case <-ctx.Done():
		c.mu.Lock()
		c.requests.withdraw(r)
		c.mu.Unlock()
		return none, ctx.Err()
	}
}

// Go sends req without waiting, and calls done exactly once with what [Call]
// would return. Requests take effect in the order in which they were made.
// req is encoded before Go returns, so the caller may reuse it.
func Go[A packets.Packet](c *Client, req packets.Request[A], done func(A, error)) {
	ack := req.NewAck()
	r := &request{ack: ack, done: func(err error) {
		if err != nil {
			var none A
			done(none, err)
			return
		}
		done(ack, nil)
	}}
	if err := c.submit(r, req, packets.REQ); err != nil {
		c.finish(r, err)
	}
}

// Send sends a NOT. It is never resent, so a drop may lose it, and while the
// client reconnects Send fails with UNAVAILABLE.
func (c *Client) Send(p packets.Packet) error {
	return c.submit(&request{}, p, packets.NOT)
}

func (c *Client) submit(r *request, p packets.Packet, kind packets.Kind) error {
	if err := sendable(p, kind); err != nil {
		return err
	}
	r.frame = packets.AppendFrame(nil, p, 0)

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.life.Err() != nil:
		return c.noAnswer()
	case c.conn == nil && !c.held && r.oneWay():
		return packets.Errorf(packets.Unavailable, "the client is reconnecting")
	case !c.requests.add(r):
		return packets.Errorf(packets.Busy, "%d requests already wait in the client", maxWaiting)
	}
	if !r.oneWay() && !slices.Contains(c.ackIDs, r.ack.PacketInfo().ID) {
		c.ackIDs = append(c.ackIDs, r.ack.PacketInfo().ID)
	}
	c.sendWaiting()
	return nil
}

func sendable(p packets.Packet, kind packets.Kind) error {
	switch info := p.PacketInfo(); {
	case info.Route != packets.CLGS && info.Route != packets.CLCL:
		return fmt.Errorf("a client cannot send %s", info.Name)
	case info.Kind != kind:
		return fmt.Errorf("%s is not a NOT: use Call or Go for a REQ", info.Name)
	case !p.ValidUTF8():
		return packets.Errorf(packets.BadRequest, "%s holds a string that is not valid UTF-8", info.Name)
	}
	return nil
}

// sendWaiting sends all that the window has room for. The caller holds c.mu.
func (c *Client) sendWaiting() {
	if c.conn == nil || c.held {
		return
	}
	for r := c.requests.next(); r != nil; r = c.requests.next() {
		c.conn.send(r.frame)
	}
}

// finish hands r's outcome to whoever waits for it.
func (c *Client) finish(r *request, err error) {
	switch {
	case r.result != nil:
		r.result <- err
	case r.done != nil:
		c.callbacks.add(func() { r.done(err) })
	}
}
