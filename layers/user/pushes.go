package user

import (
	"github.com/lamina-mmo/lamina/packets"
)

// pushBytes bounds the pushes that are kept for one player.
const pushBytes = 128 << 10

// pushes numbers what a player's client is told unasked, and keeps the latest.
type pushes struct {
	last uint32
	kept frameLog
}

// Push sends a GSCL notification to the turn's own client. If the connection has
// dropped, the client gets it when it resumes.
func (t *Turn) Push(p packets.Packet) {
	if info := p.PacketInfo(); info.Route != packets.GSCL || info.Kind != packets.NOT {
		panic("user: only a GSCL_..._NOT can be pushed, not " + info.Name)
	}
	t.layer.pushFrame(t.mustPlayer(), t.layer.draft(p, 0))
}

// pushFrame is Push for a packet that is encoded already.
func (l *Layer) pushFrame(p *player, frame []byte) {
	frame = p.pushes.addFrame(frame)
	p.notePush(frame)
	l.writeFrames(p.conn, frame)
	if p.phase != loading { // until then nothing has been sent, so all must be kept
		p.pushes.kept.trim(pushBytes)
	}
}

// addFrame keeps a copy of frame under the next number, and returns the copy.
func (p *pushes) addFrame(frame []byte) []byte {
	p.last++
	frame = p.kept.add(frame)
	packets.SetSeq(frame, p.last)
	return frame
}

// rewind leaves the pushes that follow seen, and reports whether they are all
// there. If not, those that are left are renumbered to follow it.
func (p *pushes) rewind(seen uint32) (complete bool) {
	p.kept.dropThrough(seen)
	first, some := packets.ParseHeader(p.kept.frames())
	if some && first.Seq == seen+1 || !some && p.last == seen {
		return true
	}
	left := p.kept
	*p = pushes{last: seen}
	for _, frame := range left.all {
		p.addFrame(frame)
	}
	return false
}
