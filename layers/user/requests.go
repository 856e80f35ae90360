package user

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/packets"
)

// resendWindow is how far behind a login's highest seq a resent request may be.
const resendWindow = 1024

// A player's latest answers are kept, up to answerBytes. A client that still sends
// requests after answerTime has had what came before, as its link would have stalled
// otherwise. Of those, only what lies within the last fewAnswerBytes stays.
const (
	answerBytes    = 16 << 10
	fewAnswerBytes = 512
	answerTime     = 500 * time.Millisecond
)

// requests is what a player remembers of its client's requests, so that a resent
// one takes effect once. Its answer is given again from memory while that lasts.
// After that, and on another server, the handler runs again, and the database
// answers its writes from their receipts.
type requests struct {
	highest uint32
	answers frameLog
	// The client has had the answers before heard. Those before sent had left at sentAt.
	heard, sent mark
	sentAt      time.Duration             // by Config.Clock
	stored      [resendWindow / 64]uint64 // by seq, in a ring: the request has made a write
}

func (r *requests) stale(seq uint32) bool { return seq <= r.highest && r.highest-seq >= resendWindow }

// advance makes seq the highest, if it is higher.
func (r *requests) advance(seq uint32) {
	if seq <= r.highest {
		return
	}
	for n := range min(seq-r.highest, resendWindow) {
		word, bit := r.slot(seq - n)
		*word &^= bit
	}
	r.highest = seq
}

func (r *requests) slot(seq uint32) (word *uint64, bit uint64) {
	return &r.stored[seq%resendWindow/64], 1 << (seq % 64)
}

func (r *requests) markStored(seq uint32) {
	r.advance(seq)
	if word, bit := r.slot(seq); !r.stale(seq) {
		*word |= bit
	}
}

func (r *requests) hasStored(seq uint32) bool {
	word, bit := r.slot(seq)
	return !r.stale(seq) && *word&bit != 0
}

// request queues a player's request, unless it is one that we know.
func (l *Layer) request(c *connection, p *player, j job) {
	seq := uint32(j.seq)
	c.asked = max(c.asked, seq)
	if seq <= p.requests.highest {
		if i := slices.Index(c.early, seq); i >= 0 {
			c.early = slices.Delete(c.early, i, i+1)
			return // it has crossed its answer
		}
		if p.mailbox.holds(j.seq) {
			return // its answer will go to the connection that the player has then
		}
		if p.requests.stale(seq) {
			l.turnedAway(c, j, packets.StaleSeq)
			l.refuse(c, seq, errStaleSeq)
			return
		}
		for h, frame := range p.requests.answers.all {
			if h.Seq == seq {
				l.writeFrames(c, frame)
				return
			}
		}
	}
	if seq > p.requests.highest {
		p.requests.advance(seq)
		p.requests.noteLife(j.arrived)
	}
	// While the player leaves, requests go unanswered: the client resends them
	// wherever it resumes.
	switch {
	case p.phase != playing:
	case l.overloaded(&p.mailbox, &j) && !p.requests.hasStored(seq):
		l.shed(c, j)
		l.answerPlayer(p, seq, answer(nil, errOverloaded), false)
	case !l.admit(c, &p.mailbox, j):
		l.answerPlayer(p, seq, answer(nil, errMailboxFull), false)
	}
}

// answerPlayer sends and keeps the answer to a request.
func (l *Layer) answerPlayer(p *player, seq uint32, ack packets.Packet, replayed bool) {
	if !replayed && p.requests.hasStored(seq) {
		// This run did not get as far as the first one's write, so its answer
		// would deny what has happened.
		ack = answer(nil, errAnswerLost)
	}
	if c := p.conn; c != nil && seq > c.asked {
		c.early = append(c.early, seq)
	}
	l.writeFrames(p.conn, p.requests.keep(l.draft(ack, seq)))
}

// keep adds an answer, and returns its copy.
func (r *requests) keep(frame []byte) []byte {
	if !r.answers.fits(frame) {
		r.answers.trim(min(answerBytes, max(fewAnswerBytes, r.answers.since(r.heard))))
	}
	return r.answers.add(frame)
}

// noteLife takes a new request as a sign that earlier answers have arrived.
func (r *requests) noteLife(at time.Duration) {
	if at-r.sentAt >= answerTime {
		r.heard, r.sent, r.sentAt = r.sent, r.answers.end, at
	}
}
