package user

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/assembly"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// pushBytes bounds the pushes that are kept for one player.
	pushBytes = 128 << 10
	// A client need not acknowledge pushes. If it is still sending on the same connection assumeSeenAfter
	// after a push, it has received that push, because it would have closed a silent connection by then.
	assumeSeenAfter = 45 * time.Second
	// assumeChannelSeenAfter is the same for a channel's packets, which are never acknowledged. If they
	// may have been missed, the only effect is that a resume is incomplete.
	assumeChannelSeenAfter = 5 * time.Second
)

// pushes numbers the packets that are pushed to a player's client, and keeps the latest. Its times
// count from the start of the layer.
type pushes struct {
	last, seen uint32
	kept       frameLog
	watched    []*WatchedPush // those that are pending, oldest first
	slow       bool           // the last watched push was not acknowledged within seenPatience

	// A resume has found pushes missing, and nothing shows yet that the client has read its answer. If the client
	// gave up on that resume, the numbers after seen stand for other pushes than it thinks.
	unconfirmed bool
	answerRead  bool // the client is known to have read the answer to its latest LOGIN or RESUME

	connectedAt time.Duration // when its present connection took the player
	heardAt     time.Duration // when the client last sent anything
	channelAt   time.Duration // when a channel last had a packet for it, or 0
}

// acknowledge notes that the client has the pushes up to seq.
func (p *pushes) acknowledge(seq uint32) {
	p.seen = min(seq, p.last)
	p.kept.dropThrough(seq)
	p.settle(assembly.PushSeen, func(w *WatchedPush) bool { return w.seq <= seq })
}

// heard notes that the client has sent something on its present connection.
func (p *pushes) heard(now time.Duration) {
	p.heardAt = now
	if now-p.connectedAt >= assumeSeenAfter {
		p.confirm()
	}
	if p.watched != nil {
		p.settle(assembly.PushSeen, func(w *WatchedPush) bool { return now-w.sentAt >= assumeSeenAfter })
	}
}

// confirm notes that the client has read the answer that gave it its present connection.
func (p *pushes) confirm() { p.answerRead, p.unconfirmed = true, false }

// connected notes that the kept pushes are about to leave on a new connection.
func (p *pushes) connected(now time.Duration) {
	p.connectedAt, p.answerRead = now, false
	for _, w := range p.watched {
		w.sentAt = now
	}
}

// mayLackChannel reports whether a channel's packet may have gone to a connection that was already dead.
func (p *pushes) mayLackChannel() bool {
	return p.channelAt != 0 && p.heardAt-p.channelAt < assumeChannelSeenAfter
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
	kept := p.kept.extend(len(frame))
	copy(kept, frame)
	packets.SetSeq(kept, p.last)
	return kept
}

// firstKept returns the number of the oldest push that is kept, or else of the next one.
func (p *pushes) firstKept() uint32 {
	if h, some := packets.ParseHeader(p.kept.frames()); some {
		return h.Seq
	}
	return p.last + 1
}

// rewind leaves the pushes that follow seen, and reports whether they are all there, under the numbers
// that the client expects. If some are missing, those that are left are renumbered to follow seen.
func (p *pushes) rewind(seen uint32) (intact bool) {
	if p.unconfirmed && seen > p.seen {
		// Nobody can tell which of the kept pushes the client has. So all count as lost, and whoever
		// watches one may push it again.
		p.settle(assembly.PushLost, func(*WatchedPush) bool { return true })
		p.last, p.kept = seen, frameLog{}
	}
	p.acknowledge(seen)
	first := p.firstKept()
	if first == seen+1 {
		return !p.unconfirmed
	}
	p.settle(assembly.PushLost, func(w *WatchedPush) bool { return w.seq < first })
	for _, w := range p.watched {
		w.seq -= first - (seen + 1)
	}
	left := p.kept
	p.last, p.seen, p.kept, p.unconfirmed = seen, seen, frameLog{}, true
	for _, frame := range left.all {
		p.addFrame(frame)
	}
	return false
}
