package user

import (
	"net/netip"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/assembly"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A guest is the state of a connection that has not logged in.
type guest struct {
	mailbox  mailbox
	deadline *timer
	overdue  bool
	reserved bool    // it holds one of seats.reserved
	passing  bool    // its turn waits for the connection to reach another shard
	proof    any     // that came with the running request from another shard
	joining  *player // whose connection it becomes, once the turn's answer is out

	farewell *packets.Error // the close reason for the joining player's old connection, if it still has one
}

// mailboxFull returns the refusal for a request that does not fit in the guest's mailbox. A request
// that follows a RESUME may be a resend, and the outcome of its first run is not known yet.
func (g *guest) mailboxFull() *packets.Error {
	if _, resuming := g.mailbox.turn.job.packet.(*pb.CLGS_RESUME_REQ); resuming {
		return errResendRefused
	}
	return errMailboxFull
}

// welcome makes a guest of a connection. One that is only expected waits for adopt.
func (l *Layer) welcome(a *queue.Arrival) {
	c := &connection{id: a.Conn, addr: a.Addr, transport: a.Transport, guest: new(guest)}
	l.connections[c.id], c.guest.mailbox.turn.conn = c, c
	if a.Event == queue.Expected {
		c.guest.mailbox.busy = true
	} else {
		l.awaitLogin(c, l.cfg.LoginTimeout)
	}
}

func (l *Layer) awaitLogin(c *connection, patience time.Duration) {
	g := c.guest
	g.deadline = l.after(patience, func() {
		// A login that is under way may finish: the delay is ours.
		if g.overdue = true; !g.mailbox.busy {
			l.hangUp(c, closeNoLogin)
		}
	})
}

// guestTurnEnded hands c, and what it has sent since, to the player that the
// turn has let in, if any.
func (l *Layer) guestTurnEnded(c *connection) {
	g := c.guest
	l.unreserve(g)
	g.proof = nil
	p := g.joining
	if p == nil {
		if g.overdue {
			l.hangUp(c, closeNoLogin)
		}
		if c.closed {
			g.mailbox.takeAll()
		}
		return
	}
	l.timers.stop(g.deadline)
	c.guest = nil
	if !c.closed {
		l.hangUp(p.conn, g.farewell)
		l.attach(p, c)
	}
	for _, j := range g.mailbox.takeAll() {
		j.arrived = l.watch.mark // its wait for the login is no sign of overload
		l.dispatch(c, p, &j)
	}
}

func (t *Turn) mustGuest() *guest {
	t.mustWait()
	if t.conn == nil || t.conn.guest == nil {
		panic("user: only a guest's turn can log in")
	}
	return t.conn.guest
}

// Addr returns the address of the turn's client, or the zero address if it has none.
func (t *Turn) Addr() netip.Addr {
	if c := t.connection(); c != nil {
		return c.addr
	}
	return netip.Addr{}
}

// Connection returns how the turn's client is connected.
func (l *Layer) Connection(t *Turn) (is assembly.Connection) {
	if c := t.connection(); c != nil && !c.closed {
		is.Open, is.Transport = true, c.transport
	}
	if t.player != nil {
		is.Arrival = t.player.continuation
	}
	return is
}

func (t *Turn) connection() *connection {
	if t.conn == nil && t.player != nil {
		return t.player.conn
	}
	return t.conn
}

// Enter loads a player that the database has given to this server, and makes it
// the guest's. from is nil for a new login. Otherwise Enter reports what the client
// can be given of what it has missed. The turn must not wait afterwards.
func (l *Layer) Enter(t *Turn, login assembly.Login, from *assembly.Resumption) (next assembly.Continuation, err error) {
	g := t.mustGuest()
	if l.stopping {
		return next, errStopping
	}
	old := l.roll.byID[login.Player]
	if evicted, _ := l.roll.evicted.get(login.Player); evicted >= login.Epoch || old != nil && old.Epoch >= login.Epoch {
		return next, closeReplaced
	}
	if old != nil {
		l.fence(old, replacedBy(old.First == login.First))
	}

	p := &player{Login: login, states: make([]any, 1+l.registry.slots), stale: ^featureSet(0)}
	p.mailbox.turn.player = p
	if from == nil {
		p.requests.advance(uint32(t.job.seq))
	} else {
		p.continuation = l.restore(p, from)
	}
	// The player is listed before it is loaded, so that a change that the load
	// comes too early to see finds its mailbox.
	l.roll.add(p)
	l.recount()
	l.unreserve(g)
	if err := l.load(t, p); err != nil {
		return next, err
	}
	if p.phase != loading {
		if p.exit.why == closeStopping {
			return next, errStopping
		}
		return next, p.exit.why
	}
	p.phase, g.joining = playing, p
	if from != nil {
		l.excuseResends(&p.mailbox)
	}
	l.stats.Logins++
	l.roll.changes++
	l.greet(p, from != nil)
	if t.conn.closed {
		l.startLingering(p)
	}
	return p.continuation, nil
}

// load runs p's first turn, and parks t until it has ended.
func (l *Layer) load(t *Turn, p *player) (err error) {
	l.post(&p.mailbox, &job{seq: noSeq, handler: chore("load", nil, func(first *Turn) error {
		if err = first.refreshAll(); err != nil {
			l.leave(p, closeDropped)
		}
		l.wake(t)
		return nil
	})})
	t.park("its player to load", "")
	return err
}

// Reattach makes a player that is still here the guest's, and reports what its client
// can be given of the pushes after lastPush. missed says that the client
// is known to lack earlier ones. If the player still has a connection, that one is closed
// with farewell. The turn must not wait afterwards.
func (l *Layer) Reattach(t *Turn, id, epoch int64, lastPush uint32, missed bool, farewell *packets.Error) (next assembly.Continuation, err error) {
	g := t.mustGuest()
	p := l.roll.byID[id]
	switch {
	case t.conn.closed:
		return next, errGone
	case p == nil || p.Epoch != epoch || p.phase != playing:
		return next, errLeaving
	}
	g.joining, g.farewell = p, farewell
	l.excuseResends(&p.mailbox)
	l.stats.Resumes++
	missed = missed || p.pushes.mayLackChannel()
	next.Replayed = p.pushes.rewind(lastPush)
	if next.Complete = next.Replayed && !missed; !next.Complete {
		p.pushes.channelAt = 0 // the client has been told
		l.greet(p, true)
	}
	return next, nil
}

// greet queues each feature's OnEnter.
func (l *Layer) greet(p *player, resumed bool) {
	for _, f := range l.registry.features {
		if f.onEnter != nil {
			l.post(&p.mailbox, &job{seq: noSeq, handler: chore("enter "+f.name, f, func(t *Turn) error {
				return f.onEnter(t, resumed)
			})})
		}
	}
}

// Rename changes the name of the turn's player on this layer.
func (l *Layer) Rename(t *Turn, name string) {
	p := t.mustPlayer()
	listed := l.roll.byID[p.Player] == p
	l.roll.unlist(p)
	if p.Name = name; listed {
		l.roll.add(p)
	}
}

// Login returns the stay of the turn's player.
func (l *Layer) Login(t *Turn) assembly.Login { return t.mustPlayer().Login }
