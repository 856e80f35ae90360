package user

import "github.com/lamina-mmo/lamina/packets"

var errOvertaken = packets.Errorf(packets.Unavailable, "another server has taken the player meanwhile; resume again")

// AttachTentatively notes that the turn's guest resumes without the database's word that this
// server still owns the player. An earlier try of the same client's, whose answer was lost, may have
// taken it elsewhere. So until [Layer.Confirm], the connection is told to resume again in place of REPLACED.
func (l *Layer) AttachTentatively(t *Turn) { t.conn.tentative = true }

// Confirm notes that the database names this server as the owner of a player.
func (l *Layer) Confirm(player int64) {
	if p := l.roll.byID[player]; p != nil && p.conn != nil {
		p.conn.tentative = false
	}
}

// soften returns what c's client is told in place of why. Both may be nil.
func (c *connection) soften(why *packets.Error) *packets.Error {
	if c != nil && c.tentative && why != nil && why.Code == packets.Replaced {
		return errOvertaken
	}
	return why
}
