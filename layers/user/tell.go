package user

import (
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// redirectTime is how long a client counts as moving after a redirect. The other server holds its place for that long.
const redirectTime = 10 * time.Second

// Tell sends the turn's connection a push that has no number and is not kept.
// It is how a guest is told anything.
func (l *Layer) Tell(t *Turn, p packets.Packet) {
	if c := t.connection(); c != nil {
		l.write(c, p, 0)
	}
}

// TellPlayer is Tell for any player on this layer. It reports whether that is connected.
func (l *Layer) TellPlayer(id int64, p packets.Packet) bool {
	to := l.roll.find(identity{id: id})
	if to == nil || to.conn == nil {
		return false
	}
	if _, redirect := p.(*pb.GSCL_REDIRECT_NOT); redirect {
		to.conn.movingUntil = l.uptime() + redirectTime
		l.write(to.conn, p, 0) // a bulk frame could be dropped
		return true
	}
	// It may be one of thousands, so it yields to answers.
	l.depart(queue.Departure{Conn: to.conn.id, Frames: packets.AppendFrame(nil, p, 0), Bulk: true})
	return true
}

// Dismiss has a player leave, if it is here, and does not wait. Its login lives on.
func (l *Layer) Dismiss(id int64, why *packets.Error) {
	if p := l.roll.find(identity{id: id}); p != nil {
		l.leave(p, why)
	}
}
