package user

import (
	"slices"

	"github.com/lamina-mmo/lamina/packets"
)

// resendWindow is how far behind a login's highest seq a resent request may be.
const resendWindow = 1024

// requests is what a player remembers of its client's requests, so that each takes effect once. A
// request that has been answered does not run again. A resend gets the same answer for as long as that
// is kept, and this memory moves with the player to another server. It is gone after a crash, or once
// the player has lingered and left. Then the handler runs again, and the database answers its writes
// from their receipts.
type requests struct {
	highest  uint32
	answered seqSet
	answers  answers
	// The digests, by seq, of the requests that have receipts from an earlier session whose memory is
	// gone. A client resends at once, so they are dropped at the second call of age.
	stored map[uint32][]byte
	aged   bool
}

// A seqSet has one bit for each seq in the window, in a ring.
type seqSet [resendWindow / 64]uint64

func (s *seqSet) has(seq uint32) bool { return s[seq%resendWindow/64]&(1<<(seq%64)) != 0 }
func (s *seqSet) add(seq uint32)      { s[seq%resendWindow/64] |= 1 << (seq % 64) }
func (s *seqSet) remove(seq uint32)   { s[seq%resendWindow/64] &^= 1 << (seq % 64) }

func (r *requests) stale(seq uint32) bool { return seq <= r.highest && r.highest-seq >= resendWindow }

// advance makes seq the highest, if it is higher.
func (r *requests) advance(seq uint32) {
	if seq <= r.highest {
		return
	}
	for n := range min(seq-r.highest, resendWindow) {
		r.answered.remove(seq - n)
	}
	r.highest = seq
}

func (r *requests) markAnswered(seq uint32) {
	if r.advance(seq); !r.stale(seq) {
		r.answered.add(seq)
	}
}

// age drops what a resend no longer needs.
func (r *requests) age() {
	r.answers.reads.age()
	r.answers.writes.age()
	if r.aged {
		for seq := range r.stored {
			r.markAnswered(seq)
		}
		r.stored = nil
	}
	r.aged = true
}

// request queues a player's request, unless it is one that we know.
func (l *Layer) request(c *connection, p *player, j *job) {
	seq, r := uint32(j.seq), &p.requests
	c.asked = max(c.asked, seq)
	if seq > r.highest {
		r.advance(seq)
		r.answers.noteLife(j.arrived)
	} else if l.answerRepeat(c, p, j) {
		return
	}
	// While the player leaves, requests go unanswered: the client resends them
	// wherever it resumes.
	if p.phase != playing {
		return
	}
	j.repeatsWrite = r.stored[seq] != nil
	var refusal *packets.Error
	switch {
	case !j.repeatsWrite && l.overloaded(&p.mailbox, j):
		l.shed(c, j)
		refusal = errOverloaded
	case l.admit(c, &p.mailbox, j):
		return
	case j.repeatsWrite:
		refusal = errResendRefused
	default:
		refusal = errMailboxFull
	}
	l.answerPlayer(p, j, l.draft(errorAck(refusal), seq), false)
}

// answerRepeat handles a request whose seq has been used. It reports false if the seq is new.
func (l *Layer) answerRepeat(c *connection, p *player, j *job) bool {
	seq, r := uint32(j.seq), &p.requests
	refusal := errSeqReused
	first := p.mailbox.find(j.seq)
	switch kept, same := r.answers.find(seq, j.tag); {
	case first != nil && first.digest == j.digest:
		return true // its answer will go to the connection that the player has then
	case first != nil || kept != nil && !same:
	case slices.Contains(c.early, seq):
		c.early = slices.DeleteFunc(c.early, func(early uint32) bool { return early == seq })
		return true // the answer is already on its way to the client
	case r.stale(seq):
		refusal = errStaleSeq
	case kept != nil:
		l.writeFrames(c, kept)
		return true
	case r.answered.has(seq):
		refusal = errAnswerGone
	case r.stored[seq] != nil && string(r.stored[seq]) != string(j.digest[:]):
	default:
		return false
	}
	l.turnedAway(c, j, refusal.Code)
	l.refuse(c, seq, refusal)
	return true
}

// answerPlayer sends and keeps the answer to a request.
func (l *Layer) answerPlayer(p *player, j *job, frame []byte, wrote bool) {
	seq, r := uint32(j.seq), &p.requests
	if c := p.conn; c != nil && seq > c.asked {
		c.early = append(c.early, seq)
	}
	r.markAnswered(seq)
	r.answers.keep(frame, j.tag, wrote)
	l.writeFrames(p.conn, frame)
}

// repeatsWrite reports whether t is for a resent request that has stored something in an earlier
// session. Such a request must get its first outcome, even if its packet is now switched off.
func (t *Turn) repeatsWrite() bool { return t.job.repeatsWrite && !t.loading }
