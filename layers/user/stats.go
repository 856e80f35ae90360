package user

import (
	"net/netip"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// Stats is the state of a layer, and its counts since it started.
type Stats struct {
	Online    int // players with a connection
	Lingering int // players whose connection has dropped
	Guests    int // connections that have not logged in
	Parked    int // turns that wait
	Servers   int // game servers that are heard, this one included
	LinkUp    bool
	Linked    bool          // the link is up, and a game server hears a leading center
	Leader    bool          // a leading center is heard, or is this member
	RoundTrip time.Duration // to it, smoothed
	Stopping  bool

	Packets uint64 // from clients
	Logins  uint64 // players loaded, for a LOGIN or a RESUME
	Resumes uint64 // connections given to a player that was still here
	Shed    uint64 // packets and calls refused with BUSY
	Panics  uint64

	Connects uint64 // times that the link has come up
	Retries  uint64 // letters sent again
	Unsent   uint64 // letters dropped, as the link was down or its queue full
}

// TotalStats returns the figures of all this member's shards together.
func TotalStats(t *Turn) Stats {
	all := Gather(t, (*Layer).Stats)
	sum := all[0]
	for _, s := range all[1:] {
		sum.Online, sum.Lingering, sum.Guests = sum.Online+s.Online, sum.Lingering+s.Lingering, sum.Guests+s.Guests
		sum.Parked, sum.Panics, sum.Shed = sum.Parked+s.Parked, sum.Panics+s.Panics, sum.Shed+s.Shed
		sum.Packets, sum.Logins, sum.Resumes = sum.Packets+s.Packets, sum.Logins+s.Logins, sum.Resumes+s.Resumes
		sum.Retries, sum.Unsent = sum.Retries+s.Retries, sum.Unsent+s.Unsent
		sum.Servers, sum.Linked = min(sum.Servers, s.Servers), sum.Linked && s.Linked
	}
	return sum
}

// Stats returns this shard's figures.
func (l *Layer) Stats() Stats {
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

// A Stay describes a player on this layer.
type Stay struct {
	Login
	Connected bool // false while the player lingers
	Addr      netip.Addr
	Transport queue.Transport
}

func (p *player) stay() Stay {
	if p.conn == nil {
		return Stay{Login: p.Login}
	}
	return Stay{Login: p.Login, Connected: true, Addr: p.conn.addr, Transport: p.conn.transport}
}

// Players returns the players that are here and not leaving, in no order.
func (l *Layer) Players() []Stay { return slices.Collect(l.Stays) }

// Stays yields what [Layer.Players] returns. The turn must not wait meanwhile.
func (l *Layer) Stays(yield func(Stay) bool) {
	for _, p := range l.roll.byID {
		if p.phase == playing && !yield(p.stay()) {
			return
		}
	}
}

// Changes counts the times that a player has joined or left [Layer.Players].
func (l *Layer) Changes() uint64 { return l.roll.changes }

// Stay returns one of [Layer.Players].
func (l *Layer) Stay(id int64) (_ Stay, here bool) {
	if p := l.roll.byID[id]; p != nil && p.phase == playing {
		return p.stay(), true
	}
	return Stay{}, false
}
