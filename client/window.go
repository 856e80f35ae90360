package client

import (
	"slices"

	"github.com/lamina-mmo/lamina/packets"
)

const (
	// maxInFlight is the size of a player's mailbox on a default server, which
	// would answer further requests with BUSY.
	maxInFlight = 256
	// resendSpan is how far behind the highest seq the server accepts a resend.
	resendSpan = 1024
	// maxWaiting bounds the requests that wait for their turn to be sent.
	maxWaiting = 4096
)

// A request is an encoded packet on its way, and who waits for its answer.
type request struct {
	frame  []byte
	seq    uint32
	resent bool           // an earlier connection carried it too
	ack    packets.Packet // to be filled; nil for a NOT
	result chan error     // set by Call
	done   func(error)    // set by Go
}

func (r *request) oneWay() bool { return r.ack == nil }

// outcome is what an answer means to the caller. BUSY and RATE_LIMITED say that
// this copy did not run, which invites a retry; but an earlier copy may have.
func (r *request) outcome(answer error) error {
	if code := packets.CodeOf(answer); r.resent && (code == packets.Busy || code == packets.RateLimited) {
		return packets.Errorf(packets.OutcomeUnknown, "the request may have run before the connection dropped, and its resend was refused: %v", answer)
	}
	return answer
}

// A window numbers requests and limits how many are in flight. It also holds a request back if
// sending it would put an unanswered one more than resendSpan behind, where it could not be resent.
type window struct {
	seq      uint32     // the highest sent
	inFlight []*request // by seq
	waiting  []*request // by age
}

func (w *window) add(r *request) bool {
	if len(w.waiting) >= maxWaiting {
		return false
	}
	w.waiting = append(w.waiting, r)
	return true
}

// next returns the request to send now, or nil.
func (w *window) next() *request {
	if len(w.waiting) == 0 || !w.waiting[0].oneWay() && w.full() {
		return nil
	}
	r := w.waiting[0]
	w.waiting = without(w.waiting, 0)
	if !r.oneWay() {
		w.seq++
		r.seq = w.seq
		packets.SetSeq(r.frame, r.seq)
		w.inFlight = append(w.inFlight, r)
	}
	return r
}

func (w *window) full() bool {
	return len(w.inFlight) >= maxInFlight || len(w.inFlight) > 0 && w.seq+1-w.inFlight[0].seq >= resendSpan
}

// find returns the unanswered request with this seq, or nil.
func (w *window) find(seq uint32) *request {
	if i := slices.IndexFunc(w.inFlight, func(r *request) bool { return r.seq == seq }); i >= 0 {
		return w.inFlight[i]
	}
	return nil
}

func (w *window) answered(r *request) { w.inFlight = without(w.inFlight, slices.Index(w.inFlight, r)) }

// withdraw forgets r if it has not been sent. One that has keeps its place, as
// it still takes room in the server's mailbox.
func (w *window) withdraw(r *request) {
	if i := slices.Index(w.waiting, r); i >= 0 {
		w.waiting = without(w.waiting, i)
	}
}

// restart begins the numbering anew, and returns the requests that were unanswered.
func (w *window) restart() []*request {
	open := w.inFlight
	w.seq, w.inFlight = 0, nil
	return open
}

func (w *window) takeAll() []*request {
	all := slices.Concat(w.inFlight, w.waiting)
	w.inFlight, w.waiting = nil, nil
	return all
}

// without removes list[i]. Taking the head of a long list moves nothing, and
// emptying a list keeps its room for the next request.
func without[T any](list []T, i int) []T {
	if i == 0 && len(list) > 1 {
		clear(list[:1])
		return list[1:]
	}
	return slices.Delete(list, i, i+1)
}
