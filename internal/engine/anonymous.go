package engine

import (
	"errors"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/sched"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// anonymous is the state of a connection that has not logged in.
type anonymous struct {
	mailbox  mailbox
	deadline *sched.Timer
	overdue  bool
	reserved bool    // it holds a seat
	passing  bool    // its turn waits for the connection to reach another shard
	proof    any     // that came with the running request from another shard
	joining  *player // whose connection it becomes, once the turn's answer is out

	farewell *packets.Error // the close reason for the joining player's old connection, if it still has one
}

// mailboxFull returns the refusal for a request that does not fit in the mailbox. A request
// that follows a RESUME may be a resend, and the outcome of its first run is not known yet.
func (a *anonymous) mailboxFull() *packets.Error {
	if _, resuming := a.mailbox.turn.item.packet.(*pb.CLGS_RESUME_REQ); resuming {
		return errResendRefused
	}
	return errMailboxFull
}

// welcome records a new connection. If another shard is about to pass it on, its mailbox is held until adopt.
func (s *Shard) welcome(arrival *queue.Arrival) {
	a := new(anonymous)
	c := &connection{shard: s, id: arrival.Conn, addr: arrival.Addr, version: arrival.Version, transport: arrival.Transport, anonymous: a}
	a.mailbox.init(s)
	s.connections[c.id], a.mailbox.turn.conn = c, c
	if arrival.Event == queue.Expected {
		a.mailbox.busy = true
	} else {
		c.awaitLogin(s.cfg.LoginTimeout)
	}
}

func (c *connection) awaitLogin(timeout time.Duration) {
	a := c.anonymous
	a.deadline = c.shard.clock.After(timeout, func() {
		a.overdue = true
		if !a.mailbox.busy { // a login that is under way may finish, since the delay is ours
			c.hangUp(closeNoLogin)
		}
	})
}

// anonymousTurnEnded hands the connection, and what it has sent since, to the player that the
// turn has let in, if any.
func (c *connection) anonymousTurnEnded() {
	s, a := c.shard, c.anonymous
	s.Seats.unreserve(s, a)
	a.proof = nil
	p := a.joining
	if p == nil {
		if a.overdue {
			c.hangUp(closeNoLogin)
		}
		if c.closed {
			a.mailbox.takeAll()
		}
		return
	}
	s.clock.Stop(a.deadline)
	c.anonymous = nil
	if !c.closed {
		p.conn.hangUp(a.farewell)
		p.attach(c)
	}
	for _, it := range a.mailbox.takeAll() {
		it.arrived = s.watch.Mark // its wait for the login is no sign of overload
		c.dispatch(p, &it)
	}
}

func (t *Turn) mustBeAnonymous() *anonymous {
	t.mustWait()
	if t.conn == nil || t.conn.anonymous == nil {
		panic("user: only an anonymous connection's turn can log in")
	}
	return t.conn.anonymous
}

// errPassed ends a turn whose request another shard will answer.
var errPassed = errors.New("the connection has gone to another shard")

// GoHome does nothing on the player's own shard. On any other it sends the anonymous connection there,
// and returns an error that the handler must return. The request then runs again over
// there, where [Turn.Proof] gives what this run has found out.
//
// That takes three steps, so that no packet is lost or overtaken on the way:
//
//  1. The old shard tells the network loop, and parks the turn.
//  2. The network loop turns to the new shard, where packets wait in a mailbox that is held.
//  3. The old shard sends on the turn's request and all that came behind it.
func (t *Turn) GoHome(player int64, proof any) error {
	s, a, c := t.shard, t.mustBeAnonymous(), t.conn
	to := cluster.Home(s.shards, player)
	switch {
	case to == s:
		return nil
	case c.closed:
		return errGone
	}
	o := s.out.of(c.id)
	o.Passes, a.passing = append(o.Passes, queue.Pass{Conn: c.id, Shard: to.index}), true
	t.park("another shard", to.ID())

	items, loginBy := append([]item{t.item}, a.mailbox.takeAll()...), a.deadline.At
	s.Hand(to, func() {
		if passed := to.connections[c.id]; passed != nil { // or else it has closed on the way
			passed.adopt(items, proof, loginBy)
		}
	})
	return errPassed
}

// Proof returns what [Turn.GoHome] was given for the turn's request, or nil.
func (t *Turn) Proof() any { return t.mustBeAnonymous().proof }

// adopt starts the requests that another shard has received on this connection.
func (c *connection) adopt(items []item, proof any, loginBy time.Time) {
	a := c.anonymous
	c.awaitLogin(loginBy.Sub(c.shard.clock.Now()))
	items = append(items, a.mailbox.takeAll()...)
	a.mailbox.busy, a.proof = false, proof
	for _, it := range items {
		it.handler = c.shard.registry.handler(it.handler.Info.ID)
		c.dispatch(nil, &it)
	}
}
