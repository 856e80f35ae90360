package user

import "github.com/lamina-mmo/lamina/packets"

var errOvertaken = packets.Errorf(packets.Unavailable, "another connection has taken the player meanwhile; resume again")

// AttachTentatively notes that the turn's guest is resuming although the database has not confirmed
// that this server still owns the player. The same client may have resumed on another server in an
// earlier attempt whose answer was lost. So until [Layer.Confirm], the client is told to resume again
// where it would otherwise get REPLACED.
func (l *Layer) AttachTentatively(t *Turn) { t.conn.tentative = true }

// Confirm notes that the database names this server as the owner of a player.
func (l *Layer) Confirm(player int64) {
	if p := l.roll.byID[player]; p != nil && p.conn != nil {
		p.conn.tentative = false
	}
}

// soften returns the close reason to give c's client in place of why. Both c and why may be nil.
func (c *connection) soften(why *packets.Error) *packets.Error {
	if c != nil && c.tentative && why != nil && why.Code == packets.Replaced {
		return errOvertaken
	}
	return why
}

// MakeTentative has a player's present connection told to resume again, if another connection replaces it.
func (l *Layer) MakeTentative(player int64) {
	if p := l.roll.byID[player]; p != nil && p.conn != nil {
		p.conn.tentative = true
	}
}
