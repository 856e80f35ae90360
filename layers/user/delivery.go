package user

// A Delivery says how far pushes to a player get, for a feature that must not
// lose one. A push made without a connection goes out on the next.
type Delivery struct {
	Connected   bool
	Connections int  // that the player has had during this stay
	Unbroken    bool // the stay began with a resume that missed no push
}

// Delivery returns how far pushes to the turn's player get.
func (l *Layer) Delivery(t *Turn) Delivery {
	p := t.mustPlayer()
	return Delivery{Connected: p.conn != nil && !p.conn.closed, Connections: int(p.connections), Unbroken: p.unbroken}
}

// Connected reports whether a player is on this layer and has a connection.
func (l *Layer) Connected(player int64) bool {
	p := l.roll.byID[player]
	return p != nil && p.conn != nil
}

// MessageID returns a new id, which looks random. A request that is resent gets
// the same ids again, on any server.
func (l *Layer) MessageID(t *Turn) int64 { return int64(messageID(t.nextOrigin())) }
