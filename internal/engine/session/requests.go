package session

import (
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// resendWindow is how far behind a login's highest seq a resent request may be.
const resendWindow = 1024

// ErrSeqReused refuses a request whose seq a different request has used.
var ErrSeqReused = packets.Errorf(packets.SeqReused, "a different request has used this seq; give each request its own")

var (
	errStaleSeq   = packets.Errorf(packets.StaleSeq, "seq is more than %d behind the highest one", resendWindow)
	errAnswerGone = packets.Errorf(packets.StaleSeq, "a request with this seq has been answered, and that answer is no longer kept")
)

// Requests is what a session remembers of its client's requests, so that each takes effect once. A
// request that has been answered does not run again. A resend gets the same answer for as long as that
// is kept, and this memory moves with the player to another server. It is gone after a crash, or once
// the player has lingered and left. Then the handler runs again, and the database answers its writes
// from their receipts.
type Requests struct {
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

// Highest returns the highest seq that the login has used.
func (r *Requests) Highest() uint32 { return r.highest }

func (r *Requests) stale(seq uint32) bool { return seq <= r.highest && r.highest-seq >= resendWindow }

// Advance makes seq the highest, if it is higher.
func (r *Requests) Advance(seq uint32) {
	if seq <= r.highest {
		return
	}
	for n := range min(seq-r.highest, resendWindow) {
		r.answered.remove(seq - n)
	}
	r.highest = seq
}

// Arrived notes a request, and reports whether its seq is higher than any before.
func (r *Requests) Arrived(seq uint32, at time.Duration) bool {
	if seq <= r.highest {
		return false
	}
	r.Advance(seq)
	r.answers.noteLife(at)
	return true
}

// Recall looks up a request whose seq may have been used. It returns the answer to send again, or a
// refusal, or neither if the request is to run.
func (r *Requests) Recall(seq, tag uint32, digest queue.Digest) (answer []byte, refusal *packets.Error) {
	switch kept, same := r.answers.find(seq, tag); {
	case kept != nil && !same:
		return nil, ErrSeqReused
	case r.stale(seq):
		return nil, errStaleSeq
	case kept != nil:
		return kept, nil
	case r.answered.has(seq):
		return nil, errAnswerGone
	case r.HasStored(seq) && string(r.stored[seq]) != string(digest[:]):
		return nil, ErrSeqReused
	}
	return nil, nil
}

// HasStored reports whether a request has a receipt from an earlier session whose memory is gone.
func (r *Requests) HasStored(seq uint32) bool { return r.stored[seq] != nil }

// Answered keeps the answer to a request. wrote says that the request has made a write.
func (r *Requests) Answered(seq, tag uint32, frame []byte, wrote bool) {
	r.markAnswered(seq)
	r.answers.keep(frame, tag, wrote)
}

func (r *Requests) markAnswered(seq uint32) {
	r.Advance(seq)
	if !r.stale(seq) {
		r.answered.add(seq)
	}
}

// age drops what a resend no longer needs.
func (r *Requests) age() {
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
