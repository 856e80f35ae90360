package session

import (
	"time"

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

// Pushes numbers the packets that are pushed to a player's client, and keeps the latest. Its times
// are the shard's uptime.
type Pushes struct {
	last, seen uint32
	kept       frameLog
	watched    []*WatchedPush // those that are pending, oldest first
	// Slow says that the client took long to acknowledge the last watched push.
	Slow bool

	// A resume has found pushes missing, and nothing shows yet that the client has read its answer. If the client
	// gave up on that resume, the numbers after seen stand for other pushes than it thinks.
	unconfirmed bool
	// One number may have stood for two pushes of this login. A resume from an outdated copy of the client's state
	// can then name a number that the client has never had in its present meaning.
	renumbered bool
	answerRead bool // the client is known to have read the answer to its latest LOGIN or RESUME

	connectedAt time.Duration // when its present connection took the player
	heardAt     time.Duration // when the client last sent anything
	channelAt   time.Duration // when a channel last had a packet for it, or 0
}

// Last returns the number of the latest push.
func (p *Pushes) Last() uint32 { return p.last }

// Add keeps a copy of frame under the next number, and returns the copy.
func (p *Pushes) Add(frame []byte) []byte {
	p.last++
	kept := p.kept.extend(len(frame))
	copy(kept, frame)
	packets.SetSeq(kept, p.last)
	return kept
}

// Trim drops the oldest pushes if too many are kept.
func (p *Pushes) Trim() { p.kept.trim(pushBytes) }

// Acknowledge notes that the client has the pushes up to seq.
func (p *Pushes) Acknowledge(seq uint32) {
	p.seen = min(seq, p.last)
	p.kept.dropThrough(seq)
	p.settle(PushSeen, func(w *WatchedPush) bool { return w.seq <= seq })
}

// Heard notes that the client has sent something on its present connection.
func (p *Pushes) Heard(now time.Duration) {
	p.heardAt = now
	if now-p.connectedAt >= assumeSeenAfter {
		p.Confirm()
	}
	if p.watched != nil {
		p.settle(PushSeen, func(w *WatchedPush) bool { return now-w.SentAt >= assumeSeenAfter })
	}
}

// Confirm notes that the client has read the answer that gave it its present connection.
func (p *Pushes) Confirm() { p.answerRead, p.unconfirmed = true, false }

// Confirmed reports whether Confirm has been called for the present connection.
func (p *Pushes) Confirmed() bool { return p.answerRead }

// Connected notes a new connection, and returns the kept pushes, which the caller sends on it.
func (p *Pushes) Connected(now time.Duration) []byte {
	p.connectedAt, p.answerRead = now, false
	for _, w := range p.watched {
		w.SentAt = now
	}
	return p.kept.frames()
}

// NoteChannel remembers that a channel has a packet for the client. Such a packet is not kept, so a
// resume soon after it may not be complete.
func (p *Pushes) NoteChannel(now time.Duration) { p.channelAt = max(now, 1) }

// MayLackChannel reports whether a channel's packet may have gone to a connection that was already dead.
func (p *Pushes) MayLackChannel() bool {
	return p.channelAt != 0 && p.heardAt-p.channelAt < assumeChannelSeenAfter
}

// Resume prepares for a client that comes back to this server, and has the pushes up to lastPush.
// missed says that it is known to lack earlier ones.
func (p *Pushes) Resume(lastPush uint32, missed bool) (next Continuation) {
	missed = missed || p.MayLackChannel()
	next.Replayed = p.rewind(lastPush)
	next.Complete = next.Replayed && !missed
	if !next.Complete {
		p.channelAt = 0 // the client is about to be told
	}
	return next
}

// firstKept returns the number of the oldest push that is kept, or else of the next one.
func (p *Pushes) firstKept() uint32 {
	if h, some := packets.ParseHeader(p.kept.frames()); some {
		return h.Seq
	}
	return p.last + 1
}

// rewind leaves the pushes that follow seen, and reports whether they are all there, under the numbers
// that the client expects. If some are missing, those that are left are renumbered to follow seen.
func (p *Pushes) rewind(seen uint32) (intact bool) {
	if p.unconfirmed && seen > p.seen {
		// Nobody can tell which of the kept pushes the client has. So all count as lost, and whoever
		// watches one may push it again.
		p.settle(PushLost, func(*WatchedPush) bool { return true })
		p.last, p.kept, p.renumbered = seen, frameLog{}, true
	} else if seen > p.last || p.renumbered { // The client may count by an older numbering, and have seen none of these.
		p.settle(PushLost, func(w *WatchedPush) bool { return w.seq <= seen })
	}
	p.Acknowledge(seen)
	first := p.firstKept()
	if first == seen+1 {
		return !p.unconfirmed
	}
	p.settle(PushLost, func(w *WatchedPush) bool { return w.seq < first })
	for _, w := range p.watched {
		w.seq -= first - (seen + 1)
	}
	left := p.kept
	p.last, p.seen, p.kept, p.unconfirmed, p.renumbered = seen, seen, frameLog{}, true, true
	for _, frame := range left.all {
		p.Add(frame)
	}
	return false
}
