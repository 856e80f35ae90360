package session

import (
	"slices"
	"time"
)

// A PushState is what has become of a push that a feature watches.
type PushState uint8

// The states of a push. All are final except PushPending.
const (
	PushPending PushState = iota // the client may not have it yet
	PushSeen                     // the client has it
	PushLost                     // it was dropped before the client resumed
)

// A WatchedPush tells a feature that must not lose a push what has become of it.
type WatchedPush struct {
	State PushState
	// Reported says that the push's sender was told that the client has not acknowledged it.
	Reported bool
	SentAt   time.Duration
	// Settled, if set, is called when State becomes final.
	Settled func()

	seq uint32
}

// Watch follows the latest push.
func (p *Pushes) Watch(now time.Duration) *WatchedPush {
	w := &WatchedPush{seq: p.last, SentAt: now}
	p.watched = append(p.watched, w)
	p.settle(PushSeen, func(w *WatchedPush) bool { return w.seq <= p.seen })
	return w
}

// WatchedAfter returns the oldest pending push whose number is higher than seq, or nil.
func (p *Pushes) WatchedAfter(seq uint32) *WatchedPush {
	if i := slices.IndexFunc(p.watched, func(w *WatchedPush) bool { return w.seq > seq }); i >= 0 {
		return p.watched[i]
	}
	return nil
}

// settle gives a final state to the oldest watched pushes, for as long as which says so.
func (p *Pushes) settle(state PushState, which func(*WatchedPush) bool) {
	n := 0
	for ; n < len(p.watched) && which(p.watched[n]); n++ {
		w := p.watched[n]
		w.State = state
		if w.Settled != nil {
			w.Settled()
		}
	}
	p.watched = slices.Delete(p.watched, 0, n)
	if len(p.watched) == 0 {
		p.watched = nil
	}
}
