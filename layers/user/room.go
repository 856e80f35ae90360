package user

import "github.com/lamina-mmo/lamina/packets"

// Room returns how many more players fit. A lingering player's place counts as
// free: one who is here matters more than one who may come back.
func (l *Layer) Room() int { return max(0, l.vacancies()+l.roll.lingering.Len()) }

func (l *Layer) vacancies() int { return l.cfg.Capacity - len(l.roll.byID) - l.roll.reserved }

// Reserve holds a place for the guest, as the given player, until its turn ends,
// and reports whether it could. A player that is here keeps its own place; any
// other gets one only if it is its turn.
func (l *Layer) Reserve(t *Turn, id int64, itsTurn bool) (bool, error) {
	g := t.mustGuest()
	switch {
	case l.stopping:
		return false, errStopping
	case t.conn.closed:
		return false, errGone
	case g.reserved:
		return true, nil
	case l.roll.byID[id] == nil && (!itsTurn || !l.makeRoom()):
		return false, nil
	}
	g.reserved = true
	l.roll.reserved++
	return true, nil
}

// makeRoom reports whether one more player fits, if need be in the place of the
// one that has lingered longest.
func (l *Layer) makeRoom() bool {
	if l.vacancies() > 0 {
		return true
	}
	oldest := l.roll.lingering.Front()
	if oldest != nil {
		l.leave(oldest.Value.(*player), closeDropped)
	}
	return oldest != nil
}

func (l *Layer) unreserve(g *guest) {
	if g.reserved {
		g.reserved = false
		l.roll.reserved--
	}
}

// Tell sends the turn's connection a push that has no number and is not kept.
// It is how a guest is told anything.
func (l *Layer) Tell(t *Turn, p packets.Packet) {
	if c := t.connection(); c != nil {
		l.write(c, p, 0)
	}
}
