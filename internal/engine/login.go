package engine

import (
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/packets"
)

// Enter loads a player that the database has given to this server, and gives it to the turn's
// anonymous connection. from is nil for a new login. Otherwise Enter reports what the client
// can be given of what it has missed. The turn must not wait afterwards.
func (t *Turn) Enter(login session.Login, from *session.Resumption) (next session.Continuation, err error) {
	s, a := t.shard, t.mustBeAnonymous()
	if s.stop.closing {
		return next, errStopping
	}
	old := s.Players.byID[login.Player]
	if evicted, _ := s.Players.evicted.Get(login.Player); evicted >= login.Epoch || old != nil && old.Epoch >= login.Epoch {
		return next, closeReplaced
	}
	if old != nil {
		old.fence(replacedBy(old.First == login.First))
	}

	p := &player{Login: login, shard: s, version: t.conn.version, states: make([]any, 1+s.registry.slots), status: make([]featureStatus, len(s.registry.features))}
	p.mailbox.init(s)
	p.mailbox.turn.player = p
	if from == nil {
		p.memory.Requests.Advance(uint32(t.item.seq))
	} else {
		p.restore(from)
	}
	// The player is listed before it is loaded. So if something changes just after the load
	// has read it, the message about that change finds the player's mailbox.
	s.Players.add(p)
	s.Seats.recount(s)
	s.Seats.unreserve(s, a)
	if err := t.awaitLoad(p); err != nil {
		return next, err
	}
	if p.phase != loading {
		if p.exit.why == closeStopping {
			return next, errStopping
		}
		return next, p.exit.why
	}
	p.phase, a.joining = playing, p
	if from != nil {
		p.mailbox.excuseResends()
	}
	s.stats.Logins++
	s.Players.changes++
	p.greet(from != nil)
	if t.conn.closed {
		p.startLingering()
	}
	return p.continuation, nil
}

// awaitLoad runs p's first turn, and parks t until it has ended.
func (t *Turn) awaitLoad(p *player) (err error) {
	p.mailbox.post(choreItem("load", nil, func(first *Turn) error {
		if err = first.refreshAll(); err != nil {
			p.leave(closeDropped)
		}
		t.wake()
		return nil
	}))
	t.park("its player to load", "")
	return err
}

// Reattach gives a player that is still here to the turn's anonymous connection, and reports what the
// client can be given of the pushes after lastPush. missed says that the client is known to lack earlier
// ones. If the player still has a connection, that one is closed with farewell. The turn must not wait afterwards.
func (t *Turn) Reattach(id, epoch int64, lastPush uint32, missed bool, farewell *packets.Error) (next session.Continuation, err error) {
	a, p := t.mustBeAnonymous(), t.shard.Players.byID[id]
	switch {
	case t.conn.closed:
		return next, errGone
	case p == nil || p.Epoch != epoch || p.phase != playing:
		return next, errLeaving
	}
	a.joining, a.farewell, p.version = p, farewell, t.conn.version
	p.mailbox.excuseResends()
	t.shard.stats.Resumes++
	next = p.memory.Pushes.Resume(lastPush, missed)
	if !next.Complete {
		p.greet(true)
	}
	return next, nil
}

// greet queues each feature's OnEnter.
func (p *player) greet(resumed bool) {
	for _, f := range p.shard.registry.features {
		if f.OnEnter != nil {
			p.mailbox.post(choreItem("enter "+f.Name, f, func(t *Turn) error { return f.OnEnter(t, resumed) }))
		}
	}
}
