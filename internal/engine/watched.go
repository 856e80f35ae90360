package engine

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/sched"
	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// seenTimeout is how long the sender of a watched push waits for the client to acknowledge it.
// It is shorter than the pause before a message is sent again, so that the wait causes no repeat.
const seenTimeout = 150 * time.Millisecond

var errNoWord = packets.Errorf(packets.OutcomeUnknown, "the receiver's server has not said whether it has the message")

// WatchPush follows the latest push to the turn's player.
func (t *Turn) WatchPush() *session.WatchedPush {
	return t.mustPlayer().memory.Pushes.Watch(t.shard.clock.Uptime())
}

// SendWatched is Send to one player, of a packet whose handler makes a push and calls
// [Turn.WatchPush]. It reports whether the player's client has acknowledged that push. It waits
// for that only briefly. It does not wait for a client that is away or was slow last time, nor
// while another request for the same handler is queued, because the waits would add up.
//
// If the packet has left this server and no answer comes, it fails with OUTCOME_UNKNOWN.
func (t *Turn) SendWatched(to cluster.Address, p packets.Packet) (seen bool, err error) {
	m := &t.mustPlayer().mailbox
	began := m.now()
	reply, err := t.exchange(&cluster.Exchange{
		To: to, Kind: clusterpb.Envelope_MESSAGE, Frame: oneWay(p), Origin: t.nextOrigin(),
		Watched: true, Hurried: m.holds(t.item.handler),
	})
	// A wait for another player is no sign that the sender asks for too much, so it does not set the mailbox's pace.
	m.begun += m.now() - began
	if queue.IsExactly(err, cluster.ErrUnconfirmed) {
		return false, errNoWord
	}
	return err == nil && !reply.Unseen, err
}

// replyWhenSeen answers a message of [Turn.SendWatched] that the player has been given. lastPush is the
// number of its latest push before that.
func (p *player) replyWhenSeen(lastPush uint32, message, reply *clusterpb.Envelope) {
	s, pushes := p.shard, &p.memory.Pushes
	w := pushes.WatchedAfter(lastPush)
	if w == nil { // The message is a repeat, its sender is ignored, or its handler has yet to run.
		reply.Unseen = true
		s.Cluster.Reply(message, reply)
		return
	}
	answer := func() {
		w.Reported = w.State != session.PushSeen
		reply.Unseen = w.Reported
		s.Cluster.Reply(message, reply)
	}
	var deadline *sched.Timer
	w.Settled = func() {
		pushes.Slow = s.clock.Uptime()-w.SentAt > seenTimeout
		s.clock.Stop(deadline)
		if !w.Reported {
			answer()
		}
	}
	if p.conn == nil || pushes.Slow || message.Hurried {
		answer()
		return
	}
	deadline = s.clock.After(seenTimeout, func() {
		pushes.Slow = true
		answer()
	})
}
