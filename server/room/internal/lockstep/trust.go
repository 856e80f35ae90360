package lockstep

// This file keeps a minority from forging the result of a seated match. A snapshot can be forged, even to fit its
// checksum. So a seated player computes its own state, from the seed and every frame, and only such a player's result is a vote.

// replays reports whether a member is to begin from the seed, however old the match is.
func (m *Match) replays(p *member) bool {
	return m.room.Seated() && !p.spectator && !p.strayed && m.log.has(0)
}

// doubt follows whatever leaves a seated player without a state that it has computed itself.
func (m *Match) doubt(p *member) {
	if m.room.Seated() && !p.spectator {
		m.room.Doubted(p.player)
	}
}

// catchesUp reports whether a player is still replaying the match.
func (m *Match) catchesUp(player int64) bool {
	i, found := m.index(player)
	return found && m.replays(m.members[i]) && m.log.sealed-m.members[i].reported > m.frames(nearTime)
}
