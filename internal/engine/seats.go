package engine

import (
	"container/list"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/sched"
)

// Seats counts who has a place on the server. The first shard's loop owns it, and the other
// shards hand their changes to that loop.
type Seats struct {
	shards   []*Shard
	taken    []int                  // by shard
	reserved int                    // for logins in progress
	held     map[int64]*sched.Timer // for players that are being sent here

	// The seats of lingering players may be taken. Only a player's own shard looks into its *player.
	lingering list.List // of *player, the longest first
	offers    map[*player]*list.Element
}

func newSeats(shards []*Shard) *Seats {
	return &Seats{shards: shards, taken: make([]int, len(shards)), held: map[int64]*sched.Timer{}, offers: map[*player]*list.Element{}}
}

func (s *Seats) owner() *Shard { return s.shards[0] }

// Vacancies returns how many more players fit. A lingering player's seat counts
// as free, because a player who is here matters more than one who may come back.
func (s *Seats) Vacancies() int { return max(0, s.owner().cfg.Capacity-s.used()+s.lingering.Len()) }

func (s *Seats) used() int {
	n := s.reserved + len(s.held)
	for _, taken := range s.taken {
		n += taken
	}
	return n
}

// recount follows a change in the number of a shard's players.
func (s *Seats) recount(of *Shard) {
	n := len(of.Players.byID)
	of.Hand(s.owner(), func() { s.taken[of.index] = n })
}

// offer lets a lingering player's seat be taken, until withdrawOffer.
func (s *Seats) offer(p *player) {
	p.shard.Hand(s.owner(), func() { s.offers[p] = s.lingering.PushBack(p) })
}

func (s *Seats) withdrawOffer(p *player) { p.shard.Hand(s.owner(), func() { s.removeOffer(p) }) }

func (s *Seats) removeOffer(p *player) {
	if offer := s.offers[p]; offer != nil {
		s.lingering.Remove(offer)
		delete(s.offers, p)
	}
}

// Hold keeps a seat for d for a player that is being sent here, and reports whether it could.
func (s *Seats) Hold(id int64, d time.Duration) bool {
	if s.owner().stop.closing || !s.unhold(id) && !s.vacate() {
		return false
	}
	s.held[id] = s.owner().clock.After(d, func() { delete(s.held, id) })
	return true
}

// unhold gives up the seat that is held for a player, and reports whether one was.
func (s *Seats) unhold(id int64) bool {
	held := s.owner().clock.Stop(s.held[id])
	delete(s.held, id)
	return held
}

// Reserve holds a seat for the turn's anonymous connection, as the given player, until the turn ends.
// It reports whether it could. A player that is here, or is expected, has a seat already. Any other
// gets one only if itsTurn says so, which runs on the first shard.
func (t *Turn) Reserve(id int64, itsTurn func() bool) (bool, error) {
	a, s := t.mustBeAnonymous(), t.shard.Seats
	switch {
	case t.shard.stop.closing:
		return false, errStopping
	case t.conn.closed:
		return false, errGone
	case a.reserved:
		return true, nil
	}
	here := t.shard.Players.byID[id] != nil
	a.reserved = On(t, s.owner(), func() bool {
		fits := s.unhold(id) || here || itsTurn() && s.vacate()
		if fits {
			s.reserved++
		}
		return fits
	})
	return a.reserved, nil
}

func (s *Seats) unreserve(on *Shard, a *anonymous) {
	if a.reserved {
		a.reserved = false
		on.Hand(s.owner(), func() { s.reserved-- })
	}
}

// vacate reports whether one more player fits, if need be in the seat of the
// one that has lingered longest.
func (s *Seats) vacate() bool { return s.used() < s.owner().cfg.Capacity || s.evictLingerer() }

func (s *Seats) evictLingerer() bool {
	front := s.lingering.Front()
	if front == nil {
		return false
	}
	p := front.Value.(*player)
	s.removeOffer(p)
	s.owner().Hand(p.shard, func() {
		if p.conn == nil {
			p.leave(closeDropped)
			return
		}
		// It has resumed this instant. It stays if another can go in its place.
		p.shard.Hand(s.owner(), func() {
			if !s.evictLingerer() {
				s.owner().Hand(p.shard, func() { p.leave(closeDropped) })
			}
		})
	})
	return true
}
