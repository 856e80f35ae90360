package user

import "net/netip"

// Stats is the state of a layer, and its counts since it started.
type Stats struct {
	Online    int  // players with a connection
	Lingering int  // players whose connection has dropped
	Guests    int  // connections that have not logged in
	Parked    int  // turns that wait
	Servers   int  // game servers that are heard, this one included
	Linked    bool // the link is up and the center is heard
	Stopping  bool

	Packets uint64 // from clients
	Logins  uint64 // players loaded, for a LOGIN or a RESUME
	Resumes uint64 // connections given to a player that was still here
	Shed    uint64 // packets and calls refused with BUSY
	Panics  uint64
}

// Stats returns the layer's figures.
func (l *Layer) Stats() Stats {
	s := l.stats
	s.Online, s.Lingering = l.roll.online, l.roll.lingering.Len()
	s.Guests = len(l.connections) - l.roll.online
	if s.Parked = l.parked(); l.current != nil {
		s.Parked--
	}
	if s.Servers = len(l.servers()); !l.cfg.Center {
		s.Servers++
	}
	s.Linked = l.cluster.up && (l.cfg.Center || l.cluster.center != nil)
	s.Stopping = l.stopping
	return s
}

// A Stay describes a player on this layer.
type Stay struct {
	Login
	Addr netip.Addr // the zero address while the player lingers
}

// Players returns the players that are here and not leaving, in no order.
func (l *Layer) Players() []Stay {
	stays := make([]Stay, 0, len(l.roll.byID))
	for _, p := range l.roll.byID {
		if p.phase == playing {
			stay := Stay{Login: p.Login}
			if p.conn != nil {
				stay.Addr = p.conn.addr
			}
			stays = append(stays, stay)
		}
	}
	return stays
}
