package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	// The pause before each attempt to reconnect is random, so that the players
	// of a server that died do not return all at once. Its ceiling doubles.
	firstPause = 200 * time.Millisecond
	lastPause  = 5 * time.Second

	// maxAddrs bounds the addresses that are remembered.
	maxAddrs = 64
)

// finalCodes are the refusals that trying again would only repeat.
var finalCodes = []string{
	packets.Replaced, packets.Kicked, packets.Banned, packets.LoggedOut, packets.BadCredentials,
	packets.VersionMismatch, packets.BadRequest, packets.FrameTooLarge,
}

// A redirect ends a connection in favour of one of these addresses.
type redirect []string

func (r redirect) Error() string { return "redirected to " + strings.Join(r, ", ") }

func final(err error) bool {
	_, isFault := errors.AsType[fault](err)
	return isFault || slices.Contains(finalCodes, packets.CodeOf(err))
}

func (c *Client) mayReconnect(cause error) bool {
	if c.options.NoReconnect || c.life.Err() != nil || final(cause) {
		return false
	}
	// A LOGIN may have succeeded unseen. Sending it again would start a second
	// login, in which the requests behind it would take effect a second time.
	_, redirected := errors.AsType[redirect](cause)
	return redirected || c.token != nil
}

// reconnect tries the known addresses in turn, until one takes the client or
// refuses it for good.
func (c *Client) reconnect(ctx context.Context, cause error) (*link, error) {
	trying, cancel := context.WithTimeout(ctx, c.options.ReconnectFor)
	defer cancel()
	for next, ceiling := 0, firstPause; ; next, ceiling = next+1, min(2*ceiling, lastPause) {
		if moved, ok := errors.AsType[redirect](cause); ok {
			c.addrs, next = preferring(moved, c.addrs), 0
		}
		select {
		case <-time.After(rand.N(ceiling)):
		case <-trying.Done():
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("could not reconnect within %v: %w", c.options.ReconnectFor, cause))
		}
		addr := c.addrs[next%len(c.addrs)]
		l, err := c.connect(trying, addr)
		switch {
		case err == nil:
			c.addrs = preferring([]string{addr}, c.addrs)
			return l, nil
		case final(err):
			return nil, err
		case trying.Err() == nil: // running out of time is no news
			cause = err
		}
	}
}

// preferring returns first and then rest, each address once.
func preferring(first, rest []string) []string {
	var addrs []string
	for _, addr := range slices.Concat(first, rest) {
		if len(addrs) < maxAddrs && !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// connect makes a connection to addr the client's, and resumes any login on it.
// ctx bounds the part up to HELLO's answer.
func (c *Client) connect(ctx context.Context, addr string) (*link, error) {
	l, err := c.greet(ctx, addr)
	if err != nil {
		return nil, err
	}
	var resumed *pb.GSCL_RESUME_ACK
	if c.token != nil {
		resumed, err = c.resume(l)
	}
	if err == nil {
		err = c.attach(l)
	}
	if err != nil {
		l.close(err)
		return nil, err
	}
	if resumed != nil && c.options.OnResume != nil {
		c.callbacks.add(func() { c.options.OnResume(resumed.Complete) })
	}
	return l, nil
}

// greet dials addr and exchanges HELLO.
func (c *Client) greet(ctx context.Context, addr string) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	conn, err := c.options.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	l := newLink(conn)
	keep := context.AfterFunc(ctx, func() { l.close(fmt.Errorf("the server did not answer: %w", ctx.Err())) })
	hello, err := exchange(c, l, &pb.CLGS_HELLO_REQ{
		Protocol: packets.Protocol, ClientVersion: c.options.Version, Game: c.options.Game,
	})
	if !keep() && err == nil {
		err = ctx.Err()
	}
	if err != nil {
		l.close(err)
		return nil, err
	}
	l.serverID = hello.ServerId
	l.interval = cmp.Or(time.Duration(hello.HeartbeatMs)*time.Millisecond, defaultHeartbeat)
	return l, nil
}

// resume has no deadline, as it may stand in a login queue. Heartbeats tell that
// from a dead server, and are quick, as another server might take the player.
func (c *Client) resume(l *link) (*pb.GSCL_RESUME_ACK, error) {
	defer context.AfterFunc(c.life, func() { l.close(c.Err()) })()
	c.mu.Lock()
	c.startHeartbeat(l, min(l.interval, c.options.Timeout/2))
	c.mu.Unlock()

	resumed, err := exchange(c, l, &pb.CLGS_RESUME_REQ{ResumeToken: c.token, LastPush: c.lastPush})

	c.mu.Lock()
	l.heartbeat.stop()
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	c.token = resumed.ResumeToken
	return resumed, nil
}

// exchange makes one request on a link that is not yet the client's.
func exchange[A packets.Packet](c *Client, l *link, req packets.Request[A]) (A, error) {
	ack := req.NewAck()
	l.send(packets.AppendFrame(nil, req, unnumbered))
	for {
		h, body, err := l.next()
		if err != nil {
			return ack, err
		}
		if h.Seq == unnumbered && (h.ID == ack.PacketInfo().ID || h.ID == errorID) {
			return ack, decodeAnswer(ack, h, body)
		}
		if err := c.receive(h, body); err != nil {
			return ack, err
		}
	}
}

// attach starts using l, first for every request that has had no answer.
func (c *Client) attach(l *link) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.Err(); err != nil {
		return err
	}
	if c.connected {
		c.stats.Reconnects++
	}
	c.link, c.serverID, c.connected = l, l.serverID, true
	c.startHeartbeat(l, l.interval)
	for _, r := range c.requests.inFlight {
		r.resent = true
		l.send(r.frame)
	}
	c.sendWaiting()
	return nil
}

func (c *Client) detach(l *link) {
	c.mu.Lock()
	c.link = nil
	l.heartbeat.stop()
	c.mu.Unlock()
	l.close(ErrClosed)
}
