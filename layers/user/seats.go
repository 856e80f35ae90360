package user

import (
	"container/list"
	"time"
)

// seats is who has a place on the server. The first shard owns it, and the others
// tell it of their players.
type seats struct {
	taken    []int            // by shard
	reserved int              // for logins in progress
	held     map[int64]*timer // for players that are being sent here

	lingering list.List // of lingerer, longest first
	lingerers map[*player]*list.Element
}

// A lingerer is a player whose place may be taken. Only its own shard looks into it.
type lingerer struct {
	shard  *Layer
	player *player
}

// Vacancies returns, on the first shard, how many more players fit. A lingering player's
// place counts as free: one who is here matters more than one who may come back.
func (l *Layer) Vacancies() int { return max(0, l.cfg.Capacity-l.seats.used()+l.seats.lingering.Len()) }

func (s *seats) used() int {
	n := s.reserved + len(s.held)
	for _, taken := range s.taken {
		n += taken
	}
	return n
}

// recount follows a change in the number of this shard's players.
func (l *Layer) recount() {
	first, n := l.First(), len(l.roll.byID)
	l.Hand(first, func() { first.seats.taken[l.index] = n })
}

// offerSeat lets p's place be taken, until keepSeat.
func (l *Layer) offerSeat(p *player) {
	s := &l.First().seats
	l.Hand(l.First(), func() { s.lingerers[p] = s.lingering.PushBack(lingerer{l, p}) })
}

func (l *Layer) keepSeat(p *player) {
	s := &l.First().seats
	l.Hand(l.First(), func() { s.withdraw(p) })
}

func (s *seats) withdraw(p *player) {
	if offer := s.lingerers[p]; offer != nil {
		s.lingering.Remove(offer)
		delete(s.lingerers, p)
	}
}

// Hold has the first shard keep a place for a player that is being sent here, for d,
// and reports whether it could.
func (l *Layer) Hold(id int64, d time.Duration) bool {
	if l.stopping || !l.unhold(id) && !l.vacate() {
		return false
	}
	l.seats.held[id] = l.after(d, func() { delete(l.seats.held, id) })
	return true
}

// unhold gives up the place that is held for a player, and reports whether one was.
func (l *Layer) unhold(id int64) bool {
	held := l.timers.stop(l.seats.held[id])
	delete(l.seats.held, id)
	return held
}

// Reserve holds a place for the guest, as the given player, until its turn ends,
// and reports whether it could. A player that is here, or is expected, has a place
// already; any other gets one only if itsTurn, which runs on the first shard.
func (l *Layer) Reserve(t *Turn, id int64, itsTurn func() bool) (bool, error) {
	g := t.mustGuest()
	switch {
	case l.stopping:
		return false, errStopping
	case t.conn.closed:
		return false, errGone
	case g.reserved:
		return true, nil
	}
	first, here := l.First(), l.roll.byID[id] != nil
	g.reserved = On(t, first, func() bool {
		fits := first.unhold(id) || here || itsTurn() && first.vacate()
		if fits {
			first.seats.reserved++
		}
		return fits
	})
	return g.reserved, nil
}

// vacate reports whether one more player fits, if need be in the place of the
// one that has lingered longest.
func (l *Layer) vacate() bool {
	if l.seats.used() < l.cfg.Capacity {
		return true
	}
	return l.evictLingerer()
}

func (l *Layer) evictLingerer() bool {
	front := l.seats.lingering.Front()
	if front == nil {
		return false
	}
	oldest := front.Value.(lingerer)
	l.seats.withdraw(oldest.player)
	l.Hand(oldest.shard, func() {
		if p := oldest.player; p.conn == nil {
			oldest.shard.leave(p, closeDropped)
			return
		}
		// It has resumed this instant. It stays if another can go in its place.
		oldest.shard.Hand(l, func() {
			if !l.evictLingerer() {
				l.Hand(oldest.shard, func() { oldest.shard.leave(oldest.player, closeDropped) })
			}
		})
	})
	return true
}

func (l *Layer) unreserve(g *guest) {
	if first := l.First(); g.reserved {
		g.reserved = false
		l.Hand(first, func() { first.seats.reserved-- })
	}
}
