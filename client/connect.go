package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

var serversFrame = packets.AppendFrame(nil, &pb.CLGS_SERVERS_REQ{}, unnumbered)

// An arrival is a link that a server has accepted, before the client takes it up.
type arrival struct {
	link     *link
	others   []string // the candidates that ranked below it
	token    []byte   // nil if there is no login yet
	lastPush uint32   // where its pushes continue, unless they are replayed
	replayed bool     // every push after lastPush follows, under its old number
	complete bool
	fresh    bool // it is a new login, which knows nothing of earlier requests
	moved    bool // a redirect led to it

	needsGoodbye bool // complete holds only if the old link ended with REPLACED
}

// greet dials addr and exchanges HELLO.
func (c *Client) greet(ctx context.Context, addr string) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	conn, err := c.options.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	l := newLink(conn, addr)
	return l, l.within(ctx, func() error {
		hello, err := exchange(c, l, &pb.CLGS_HELLO_REQ{
			Protocol: packets.Protocol, ClientVersion: c.options.Version, Game: c.options.Game,
		})
		l.serverID = hello.ServerId
		l.interval = cmp.Or(time.Duration(hello.HeartbeatMs)*time.Millisecond, defaultHeartbeat)
		return err
	})
}

// within runs talk, and closes l if that fails or ctx ends first.
func (l *link) within(ctx context.Context, talk func() error) error {
	keep := context.AfterFunc(ctx, func() { l.close(fmt.Errorf("the server did not answer: %w", ctx.Err())) })
	err := talk()
	if !keep() && err == nil {
		err = ctx.Err()
	}
	if err != nil {
		l.close(err)
	}
	return err
}

// enter resumes any login on l. It has no deadline, as it may stand in a login queue.
// Heartbeats tell that from a dead server, and are quick, as another might take the player.
func (c *Client) enter(l *link, askForList bool) (a *arrival, err error) {
	if c.token == nil {
		return &arrival{link: l}, nil
	}
	if askForList {
		l.send(serversFrame)
	}
	c.mu.Lock()
	c.startHeartbeat(l, min(l.interval, c.options.Timeout/2))
	req := &pb.CLGS_RESUME_REQ{ResumeToken: c.token, LastPush: c.lastPush}
	c.mu.Unlock()

	err = l.within(c.life, func() error {
		a, err = c.resume(l, req)
		return err
	})

	c.mu.Lock()
	defer c.mu.Unlock()
	l.heartbeat.stop()
	return a, err
}

func (c *Client) resume(l *link, req *pb.CLGS_RESUME_REQ) (*arrival, error) {
	ack, err := exchange(c, l, req)
	return &arrival{
		link: l, token: ack.ResumeToken, lastPush: req.LastPush,
		complete: ack.Complete, replayed: ack.Complete || ack.Replayed, needsGoodbye: ack.NeedsGoodbye,
	}, err
}

// exchange makes one request on a link that is not yet the client's.
func exchange[A packets.Packet](c *Client, l *link, req packets.Request[A]) (A, error) {
	ack := req.NewAck()
	l.send(packets.AppendFrame(nil, req, unnumbered))
	for {
		h, body, err := l.next()
		switch {
		case err != nil:
		case h.Seq == unnumbered && (h.ID == ack.PacketInfo().ID || h.ID == errorID):
			return ack, decodeAnswer(ack, h, body)
		case h.ID == redirectID:
			var moved pb.GSCL_REDIRECT_NOT
			if err = decode(&moved, body); err == nil {
				err = redirect(moved.Addrs)
			}
		case h.ID == queueID && l.optional:
			err = packets.Errorf(packets.ServerFull, "the server that the client was sent to is full")
		case h.Seq == unnumbered:
			err = c.receive(h, body)
		}
		if err != nil {
			return ack, err
		}
	}
}

// attach starts using a's link, first for every request that has had no answer.
func (c *Client) attach(a *arrival) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := a.link
	if err := c.Err(); err != nil {
		go l.close(err) // closing may take a moment, and the lock is held
		return err
	}
	c.link, c.serverID, c.held, c.others = l, l.serverID, false, a.others
	c.startHeartbeat(l, l.interval)
	if conn, ok := l.conn.(*quicConn); ok {
		go c.readDatagrams(l, conn)
	}
	if a.fresh {
		for _, r := range c.requests.restart() {
			c.finish(r, packets.Errorf(packets.OutcomeUnknown, "the player was moved to a new login before the answer came"))
		}
	}
	if a.token != nil {
		c.continueLogin(a)
	}
	for _, r := range c.requests.inFlight {
		r.resent = a.token != nil // without a login, it cannot have run
		l.send(r.frame)
	}
	c.sendWaiting()
	return nil
}

// continueLogin is called with c.mu held.
func (c *Client) continueLogin(a *arrival) {
	c.token = a.token
	if !a.replayed {
		c.lastPush = a.lastPush // the old server may have pushed more, whose numbers are used again
	}
	if a.moved {
		c.stats.Moves++
		c.overlap = c.lastPush
	} else {
		c.stats.Reconnects++
	}
	a.link.send(serversFrame)
	for _, hook := range append(slices.Clip(c.onResume), &c.options.OnResume) {
		handle := *hook
		if handle != nil {
			c.callbacks.add(func() { handle(a.complete) })
		}
	}
}

func (c *Client) detach(l *link) {
	c.mu.Lock()
	c.link = nil
	l.heartbeat.stop()
	c.mu.Unlock()
	l.close(ErrClosed)
}
