package lockstep

import "time"

// This file keeps a minority from forging the result of a seated match. A player who alone has the state could change it,
// and give that to the others. So a seated player computes its own state, from the seed and every frame. Where that
// is not possible, or gives another checksum, a majority of the seats must vouch for the state that the player gets.

// replays reports whether a member is to begin from the seed, however old the match is.
func (m *Match) replays(p *member) bool {
	return m.room.Seated() && !p.spectator && !p.strayed && m.log.has(0)
}

// needsWitnesses casts doubt on the match, unless most of the seats have played a frame whose state a player has to take on trust.
func (m *Match) needsWitnesses(p *member, frame uint32) {
	if !m.room.Seated() || p.spectator {
		return
	}
	witnesses := 0
	for _, q := range m.members {
		if q != p && q.holding && !q.spectator && q.reported >= frame {
			witnesses++
		}
	}
	m.doubted = m.doubted || 2*witnesses <= m.room.Voters()
}

// catchesUp reports whether a player is replaying the match, at twice its speed or more.
func (m *Match) catchesUp(now time.Time, player int64) bool {
	i, found := m.index(player)
	if !found {
		return false
	}
	p := m.members[i]
	return p.holding && m.replays(p) && m.log.sealed-p.reported > m.frames(nearTime) && p.reported >= m.frames(2*now.Sub(p.chosenAt))
}
