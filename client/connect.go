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

// An arrival is a connection that a server has accepted, and that the client does not use yet.
type arrival struct {
	conn     *connection
	others   []string // the candidates that ranked below it
	token    []byte   // nil if there is no login yet
	lastPush uint32   // where its pushes continue, unless they are replayed
	replayed bool     // every push after lastPush follows, under its old number
	complete bool
	fresh    bool // it is a new login, which knows nothing of earlier requests
	moved    bool // a redirect led to it

	needsGoodbye bool // complete holds only if the old connection ended with REPLACED
}

// greet dials addr and exchanges HELLO.
func (c *Client) greet(ctx context.Context, addr string) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	socket, err := c.options.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	conn := newConnection(socket, addr)
	return conn, conn.within(ctx, func() error {
		hello, err := exchange(c, conn, &pb.CLGS_HELLO_REQ{
			Protocol: packets.Protocol, ClientVersion: c.options.Version, Game: c.options.Game,
		})
		conn.serverID = hello.ServerId
		conn.interval = cmp.Or(time.Duration(hello.HeartbeatMs)*time.Millisecond, defaultHeartbeat)
		return err
	})
}

// within runs talk, and closes conn if that fails or ctx ends first.
func (conn *connection) within(ctx context.Context, talk func() error) error {
	keep := context.AfterFunc(ctx, func() { conn.close(fmt.Errorf("the server did not answer: %w", ctx.Err())) })
	err := talk()
	if !keep() && err == nil {
		err = ctx.Err()
	}
	if err != nil {
		conn.close(err)
	}
	return err
}

// enter resumes the login, if there is one, on conn. It has no deadline, because the server may keep it in a login queue.
// Heartbeats tell such a wait from a dead server. They are frequent, because another server could take the player.
func (c *Client) enter(conn *connection, askForList bool) (a *arrival, err error) {
	if c.token == nil {
		return &arrival{conn: conn}, nil
	}
	if askForList {
		conn.send(serversFrame)
	}
	c.mu.Lock()
	c.startHeartbeat(conn, min(conn.interval, c.options.Timeout/2))
	req := &pb.CLGS_RESUME_REQ{ResumeToken: c.token, LastPush: c.lastPush}
	c.mu.Unlock()

	err = conn.within(c.life, func() error {
		a, err = c.resume(conn, req)
		return err
	})

	c.mu.Lock()
	defer c.mu.Unlock()
	conn.heartbeat.stop()
	return a, err
}

func (c *Client) resume(conn *connection, req *pb.CLGS_RESUME_REQ) (*arrival, error) {
	ack, err := exchange(c, conn, req)
	return &arrival{
		conn: conn, token: ack.ResumeToken, lastPush: req.LastPush,
		complete: ack.Complete, replayed: ack.Complete || ack.Replayed, needsGoodbye: ack.NeedsGoodbye,
	}, err
}

// exchange makes one request on a connection that is not yet the client's.
func exchange[A packets.Packet](c *Client, conn *connection, req packets.Request[A]) (A, error) {
	ack := req.NewAck()
	conn.send(packets.AppendFrame(nil, req, unnumbered))
	for {
		h, body, err := conn.next()
		switch {
		case err != nil:
		case h.Seq == unnumbered && (h.ID == ack.PacketInfo().ID || h.ID == errorID):
			return ack, decodeAnswer(ack, h, body)
		case h.ID == redirectID:
			var moved pb.GSCL_REDIRECT_NOT
			if err = decode(&moved, body); err == nil {
				err = redirect(moved.Addrs)
			}
		case h.ID == queueID && conn.optional:
			err = packets.Errorf(packets.ServerFull, "the server that the client was sent to is full")
		case h.Seq == unnumbered:
			err = c.receive(h, body)
		}
		if err != nil {
			return ack, err
		}
	}
}

// attach starts using a's connection, and first resends on it every request that has had no answer.
func (c *Client) attach(a *arrival) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	conn := a.conn
	if err := c.Err(); err != nil {
		go conn.close(err) // closing may take a moment, and the lock is held
		return err
	}
	c.conn, c.serverID, c.held, c.others = conn, conn.serverID, false, a.others
	c.startHeartbeat(conn, conn.interval)
	if socket, ok := conn.socket.(*quicConn); ok {
		go c.readDatagrams(conn, socket)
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
		conn.send(r.frame)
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
	a.conn.send(serversFrame)
	for _, hook := range append(slices.Clip(c.onResume), &c.options.OnResume) {
		handle := *hook
		if handle != nil {
			c.callbacks.add(func() { handle(a.complete) })
		}
	}
}

func (c *Client) detach(conn *connection) {
	c.mu.Lock()
	c.conn = nil
	conn.heartbeat.stop()
	c.mu.Unlock()
	conn.close(ErrClosed)
}
