package user

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/assembly"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/packets"
)

// seenPatience is how long the sender of a watched push waits for the client to acknowledge it.
// It is shorter than retryPause, so that the wait does not make the sender repeat its message.
const seenPatience = 150 * time.Millisecond

var errNoWord = packets.Errorf(packets.OutcomeUnknown, "the receiver's server has not said whether it has the message")

// A WatchedPush tells a feature that must not lose a push what has become of it.
type WatchedPush struct {
	State assembly.PushState
	// Reported says that the caller of SendWatched was told that the client has not acknowledged it.
	Reported bool

	seq     uint32
	sentAt  time.Duration
	settled func() // if set, it is called when State becomes final
}

// WatchPush follows the latest push to the turn's player.
func (l *Layer) WatchPush(t *Turn) *WatchedPush {
	p := &t.mustPlayer().pushes
	w := &WatchedPush{seq: p.last, sentAt: l.uptime()}
	p.watched = append(p.watched, w)
	p.settle(assembly.PushSeen, func(w *WatchedPush) bool { return w.seq <= p.seen })
	return w
}

// settle gives a final state to the oldest watched pushes, for as long as which says so.
func (p *pushes) settle(state assembly.PushState, which func(*WatchedPush) bool) {
	n := 0
	for ; n < len(p.watched) && which(p.watched[n]); n++ {
		w := p.watched[n]
		if w.State = state; w.settled != nil {
			w.settled()
		}
	}
	if p.watched = slices.Delete(p.watched, 0, n); len(p.watched) == 0 {
		p.watched = nil
	}
}

// SendWatched is [Send] to one player, of a packet whose handler makes a push and gives it to
// [Layer.WatchPush]. It reports whether the player's client has acknowledged that push. It waits
// for that only briefly. It does not wait for a client that is away or was slow last time, nor
// in a burst, where the waits would add up: that is, while another request for the same handler is queued.
//
// If the packet has left this server and no answer comes, it fails with OUTCOME_UNKNOWN.
func (l *Layer) SendWatched(t *Turn, to Address, p packets.Packet) (seen bool, err error) {
	burst := slices.ContainsFunc(t.mustPlayer().mailbox.jobs, func(j job) bool { return j.handler == t.job.handler })
	began := l.watch.mark
	reply, err := t.exchange(&exchange{
		to: to, kind: clusterpb.Envelope_MESSAGE, frame: oneWay(p), origin: t.nextOrigin(),
		watched: true, hurried: burst,
	})
	// A wait for another player is no sign that the sender asks for too much, so it does not set the mailbox's pace.
	t.mailbox.begun += l.watch.mark - began
	if refusal := packets.RefusalOf(err); refusal != nil && *refusal == *errUnconfirmed {
		return false, errNoWord
	}
	return err == nil && !reply.Unseen, err
}

// replyWhenSeen answers a message of [Layer.SendWatched] that p has been given. lastPush is the
// number of p's latest push before that.
func (l *Layer) replyWhenSeen(p *player, lastPush uint32, message, reply *clusterpb.Envelope) {
	i := slices.IndexFunc(p.pushes.watched, func(w *WatchedPush) bool { return w.seq > lastPush })
	if i < 0 { // The message is a repeat, its sender is ignored, or its handler has yet to run.
		reply.Unseen = true
		l.reply(message, reply)
		return
	}
	w := p.pushes.watched[i]
	answer := func() {
		w.Reported = w.State != assembly.PushSeen
		reply.Unseen = w.Reported
		l.reply(message, reply)
	}
	var deadline *timer
	w.settled = func() {
		p.pushes.slow = l.uptime()-w.sentAt > seenPatience
		if l.timers.stop(deadline); !w.Reported {
			answer()
		}
	}
	if p.conn == nil || p.pushes.slow || message.Hurried {
		answer()
		return
	}
	deadline = l.after(seenPatience, func() {
		p.pushes.slow = true
		answer()
	})
}
