package user

import (
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// Room returns how many more players fit. A lingering player's place counts as
// free: one who is here matters more than one who may come back.
func (l *Layer) Room() int { return max(0, l.vacancies()+l.roll.lingering.Len()) }

func (l *Layer) vacancies() int {
	return l.cfg.Capacity - len(l.roll.byID) - l.roll.reserved - len(l.roll.held)
}

// Hold keeps a place for a player that is being sent here, for d, and reports
// whether it could.
func (l *Layer) Hold(id int64, d time.Duration) bool {
	if l.stopping || !l.unhold(id) && !l.makeRoom() {
		return false
	}
	l.roll.held[id] = l.after(d, func() { delete(l.roll.held, id) })
	return true
}

// unhold gives up the place that is held for a player, and reports whether one was.
func (l *Layer) unhold(id int64) bool {
	held := l.timers.stop(l.roll.held[id])
	delete(l.roll.held, id)
	return held
}

// Reserve holds a place for the guest, as the given player, until its turn ends,
// and reports whether it could. A player that is here, or is expected, has a place
// already; any other gets one only if it is its turn.
func (l *Layer) Reserve(t *Turn, id int64, itsTurn bool) (bool, error) {
	g := t.mustGuest()
	switch {
	case l.stopping:
		return false, errStopping
	case t.conn.closed:
		return false, errGone
	case g.reserved:
		return true, nil
	case !l.unhold(id) && l.roll.byID[id] == nil && (!itsTurn || !l.makeRoom()):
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

// TellPlayer is Tell for any player on this layer. It reports whether that is connected.
func (l *Layer) TellPlayer(id int64, p packets.Packet) bool {
	to := l.roll.find(identity{id: id})
	if to == nil || to.conn == nil {
		return false
	}
	// It may be one of thousands, so it yields to answers.
	l.depart(queue.Departure{Conn: to.conn.id, Frames: packets.AppendFrame(nil, p, 0), Bulk: true})
	return true
}

// Dismiss has a player leave, if it is here, and does not wait. Its login lives on.
func (l *Layer) Dismiss(id int64, why *packets.Error) {
	if p := l.roll.find(identity{id: id}); p != nil {
		l.leave(p, why)
	}
}
