package user

import (
	"errors"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// A guest goes to its player's shard in three steps, so that no packet is lost or
// overtaken on the way:
//
//	1. The old shard tells the network loop, and parks the guest's turn.
//	2. The loop turns to the new shard, where packets wait in a mailbox that is held.
//	3. The old shard sends on the turn's request and all that came behind it.

// errPassed ends a turn whose request another shard will answer.
var errPassed = errors.New("the guest has gone to another shard")

// GoHome does nothing on the player's own shard. On any other it sends the guest there,
// and returns an error that the handler must return. The request then runs again over
// there, where [Layer.Proof] gives what this run has found out.
func (l *Layer) GoHome(t *Turn, player int64, proof any) error {
	g, c, to := t.mustGuest(), t.conn, l.Home(player)
	switch {
	case to == l:
		return nil
	case c.closed:
		return errGone
	}
	o := l.outputFor(c.id)
	o.Passes, g.passing = append(o.Passes, queue.Pass{Conn: c.id, Shard: to.index}), true
	t.park("another shard", to.Shard())

	jobs, loginBy := append([]job{t.job}, g.mailbox.takeAll()...), g.deadline.at
	l.Hand(to, func() { to.adopt(c.id, jobs, proof, loginBy) })
	return errPassed
}

// Proof returns what [Layer.GoHome] was given for the turn's request, or nil.
func (l *Layer) Proof(t *Turn) any { return t.mustGuest().proof }

// adopt starts the requests of a guest that another shard has let go of.
func (l *Layer) adopt(id queue.ConnID, jobs []job, proof any, loginBy time.Time) {
	c := l.connections[id]
	if c == nil {
		return // it has closed on the way
	}
	g := c.guest
	l.awaitLogin(c, loginBy.Sub(l.now))
	jobs = append(jobs, g.mailbox.takeAll()...)
	g.mailbox.busy, g.proof = false, proof
	for _, j := range jobs {
		j.handler = l.registry.handler(j.handler.info.ID)
		l.dispatch(c, nil, &j)
	}
}
