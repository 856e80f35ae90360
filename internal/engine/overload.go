package engine

import (
	"slices"
	"time"
)

// overloaded reports whether a client's packet should be refused, so that those that are let in
// do not wait much longer than RequestWait. Limits on a queue's length cannot promise that, as they
// do not know what its items cost.
//
// The loop and the mailbox each get half of that time. The mailbox is behind if, at its pace,
// the client's own packets in it are that much work.
func (m *mailbox) overloaded(it *item) bool {
	s := m.turn.shard
	limit := s.cfg.RequestWait / 2
	return limit > 0 && (s.behind(it, limit) || m.pace*time.Duration(m.client.items) > limit)
}

// behind reports whether an item has waited too long for the loop. The step must be long too, because after
// a mere stall the loop catches up at once. A loop that has just been behind is stricter: its queue only
// adds delay, and takes time to work off once the rush is over.
func (s *Shard) behind(it *item, limit time.Duration) bool {
	now := s.watch.Mark
	strictUntil := now + limit
	if now < s.strictUntil {
		limit /= 4
	}
	if now-s.watch.StepAt <= limit/4 || now-it.arrived <= limit {
		return false
	}
	s.strictUntil = strictUntil
	return true
}

// notePace follows the end of a client's turn. A mailbox has a pace only while the client's
// packets in it are old, so that neither a burst nor one slow turn counts.
func (m *mailbox) notePace(took time.Duration) {
	limit := m.turn.shard.cfg.RequestWait
	oldest := slices.IndexFunc(m.items, func(it item) bool { return it.fromClient })
	if oldest < 0 || m.items[oldest].arrived < m.excused || m.now()-m.items[oldest].arrived < limit/4 {
		m.pace = 0
	} else {
		m.pace += (min(took, limit/2) - m.pace) / 4
	}
}

// excuseResends keeps the packets that a client sends right after a resume from counting as overload, which
// would get its next requests refused with BUSY. They have built up during the drop. This is done again only
// after the mailbox has emptied, so that a client gains nothing by resuming again and again.
func (m *mailbox) excuseResends() {
	if m.excused == 0 || m.client.items == 0 {
		m.excused = m.now() + m.turn.shard.cfg.RequestWait
	}
}

// excuseWait does the same for the packets that have arrived while a turn waited long for another
// node, which has most likely failed. This too is done again only after the mailbox has emptied.
func (m *mailbox) excuseWait(waited time.Duration) {
	if m.client.items > 0 && waited > m.turn.shard.cfg.RequestWait && !m.waitExcused {
		m.excused, m.waitExcused = max(m.excused, m.now()), true
	}
}
