package user

import (
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine/assembly"
)

// TotalStats returns the figures of all this member's shards together.
func (l *Layer) TotalStats(t *Turn) assembly.Stats {
	all := Gather(l, t, (*Layer).Stats)
	sum := all[0]
	for _, s := range all[1:] {
		sum.Online, sum.Lingering, sum.Guests = sum.Online+s.Online, sum.Lingering+s.Lingering, sum.Guests+s.Guests
		sum.Parked, sum.Panics, sum.Shed = sum.Parked+s.Parked, sum.Panics+s.Panics, sum.Shed+s.Shed
		sum.Packets, sum.Logins, sum.Resumes = sum.Packets+s.Packets, sum.Logins+s.Logins, sum.Resumes+s.Resumes
		sum.Retries, sum.Unsent, sum.LostSaves = sum.Retries+s.Retries, sum.Unsent+s.Unsent, sum.LostSaves+s.LostSaves
		sum.Servers, sum.Linked = min(sum.Servers, s.Servers), sum.Linked && s.Linked
	}
	return sum
}

// Stats returns this shard's figures.
func (l *Layer) Stats() assembly.Stats {
	s := l.stats
	s.Online, s.Lingering = l.roll.online, l.roll.lingering
	s.Guests = len(l.connections) - l.roll.online
	s.Parked = l.parked
	for _, p := range l.cluster.peers {
		if p.alive() && !p.Center {
			s.Servers++
		}
	}
	if !l.cfg.Center {
		s.Servers++
	}
	s.LinkUp, s.RoundTrip = l.cluster.up, l.cluster.self.Delay
	s.Leader = l.cluster.leader != nil || l.Term() != 0
	s.Linked = l.cluster.up && (l.cfg.Center || l.cluster.leader != nil)
	return s
}

func (p *player) stay() assembly.Stay {
	if p.conn == nil {
		return assembly.Stay{Login: p.Login, Confirmed: p.pushes.answerRead}
	}
	return assembly.Stay{Login: p.Login, Connected: true, Confirmed: p.pushes.answerRead, Addr: p.conn.addr, Transport: p.conn.transport}
}

// Players returns the players that are here and not leaving, in no order.
func (l *Layer) Players() []assembly.Stay { return slices.Collect(l.Stays) }

// Stays yields what [Layer.Players] returns. The turn must not wait meanwhile.
func (l *Layer) Stays(yield func(assembly.Stay) bool) {
	for _, p := range l.roll.byID {
		if p.phase == playing && !yield(p.stay()) {
			return
		}
	}
}

// Changes counts the times that a player has joined or left [Layer.Players].
func (l *Layer) Changes() uint64 { return l.roll.changes }

// Stay returns one of [Layer.Players].
func (l *Layer) Stay(id int64) (_ assembly.Stay, here bool) {
	if p := l.roll.byID[id]; p != nil && p.phase == playing {
		return p.stay(), true
	}
	return assembly.Stay{}, false
}
