package client

import (
	"context"
	"errors"
	"time"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// goodbyeTime is how long the old connection may take to end once the new one has
// the login. Its server has said goodbye by then, unless it is dead.
const goodbyeTime = 2 * time.Second

var errMoved = errors.New("the player has moved to another server")

// A move is one round of attempts to take the login to another server. It has a
// goroutine of its own, so that play goes on meanwhile.
type move struct {
	cancel  context.CancelFunc
	done    chan struct{}
	arrival *arrival // set before done is closed; nil if the move failed
}

func (m *move) failed() bool {
	select {
	case <-m.done:
		return m.arrival == nil
	default:
		return false
	}
}

// redirected acts on a redirect that came on the client's connection.
func (c *Client) redirected(order *pb.GSCL_REDIRECT_NOT) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.token == nil && c.redirects >= maxRedirects:
		c.others = nil // the refusal that follows reaches the caller
	case c.token == nil:
		c.redirects++
		return redirect(order.Addrs)
	case c.move == nil || c.move.failed():
		ctx, cancel := context.WithCancel(c.life)
		m, old := &move{cancel: cancel, done: make(chan struct{})}, c.conn
		c.move = m
		go func() {
			defer close(m.done)
			defer cancel()
			m.arrival, _ = c.round(ctx, [][]string{order.Addrs}, func(conn *connection) (*arrival, error) { // after a failure, the client stays
				return c.moveTo(ctx, old, conn, order.Fresh)
			})
		}()
	}
	return nil
}

// moveTo takes the login from old to conn. New requests wait in the client meanwhile.
func (c *Client) moveTo(ctx context.Context, old, conn *connection, fresh bool) (a *arrival, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	c.mu.Lock()
	c.held, old.left, conn.optional = true, true, true
	resume, login := &pb.CLGS_RESUME_REQ{ResumeToken: c.token, LastPush: c.lastPush}, c.credentials.request()
	c.mu.Unlock()

	err = conn.within(ctx, func() error {
		if !fresh {
			a, err = c.resume(conn, resume)
			return err
		}
		ack, err := exchange(c, conn, login)
		a = &arrival{conn: conn, token: ack.ResumeToken, fresh: true}
		return err
	})

	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.held = false
		c.sendWaiting()
		return nil, err
	}
	a.moved = true
	_ = old.socket.SetReadDeadline(time.Now().Add(goodbyeTime)) // fails only if it has ended
	return a, nil
}

// follow finds the next connection, after old has ended with cause.
func (c *Client) follow(old *connection, cause error) (*arrival, error) {
	replaced := packets.CodeOf(cause) == packets.Replaced
	if m := c.move; m != nil {
		c.move = nil
		if final(cause) && !replaced {
			m.cancel()
		}
		<-m.done
		if m.arrival != nil {
			return m.arrival, nil
		}
	}
	if replaced && old.left {
		// The client's own move may have replaced it, in an attempt whose answer was lost. If so, the token still works.
		a, err := c.reconnect(old, errMoved)
		if packets.CodeOf(err) == packets.BadCredentials {
			err = cause
		}
		return a, err
	}
	if !c.mayReconnect(cause) {
		return nil, cause
	}
	return c.reconnect(old, cause)
}

// credentials are what the client logs in with if a redirect asks for a fresh login. The client's lock guards them.
type credentials struct{ name, password, deviceKey, token string }

// request never creates an account: that would be another player.
func (k credentials) request() *pb.CLGS_LOGIN_REQ {
	return &pb.CLGS_LOGIN_REQ{Name: k.name, Password: k.password, DeviceKey: k.deviceKey, Token: k.token}
}

// note updates the credentials after a request that changes them has succeeded.
func (k *credentials) note(r *request) {
	body := r.frame[packets.HeaderSize:] // the client's own encoding, which decodes
	switch r.ack.(type) {
	case *pb.GSCL_LOGIN_ACK:
		var req pb.CLGS_LOGIN_REQ
		_ = req.UnmarshalVT(body)
		*k = credentials{req.Name, req.Password, req.DeviceKey, req.Token}
	case *pb.GSCL_RENAME_ACK:
		var req pb.CLGS_RENAME_REQ
		_ = req.UnmarshalVT(body)
		k.name = req.Name
	case *pb.GSCL_SET_PASSWORD_ACK:
		var req pb.CLGS_SET_PASSWORD_REQ
		_ = req.UnmarshalVT(body)
		if k.token == "" && req.OldPassword != "" { // a change of password ends the device key
			k.password, k.deviceKey = req.Password, ""
		}
	}
}
