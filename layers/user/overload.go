package user

import (
	"time"

	"github.com/lamina-mmo/lamina/packets"
)

// overloaded reports whether a client's packet for m should be refused, so that those
// that are let in do not wait much longer than RequestWait. Limits on a queue's length
// cannot promise that, as they do not know what its items cost.
//
// The loop and the mailbox each get half of that time. The loop is behind if the packet has
// waited so long, and the step is long too: after a mere stall, it catches up at once.
// A mailbox is behind if, at its pace, it has that much work.
func (l *Layer) overloaded(m *mailbox, j *job) bool {
	limit := l.cfg.RequestWait / 2
	return limit > 0 && (l.behind(j, limit) || m.pace*time.Duration(len(m.jobs)) > limit)
}

// behind reports whether j has waited too long for the loop. One that has just been behind
// is stricter: its queue only adds delay, and takes time to work off once the rush is over.
func (l *Layer) behind(j *job, limit time.Duration) bool {
	now := l.watch.mark
	strictUntil := now + limit
	if now < l.strictUntil {
		limit /= 4
	}
	if now-l.watch.stepAt <= limit/4 || now-j.arrived <= limit {
		return false
	}
	l.strictUntil = strictUntil
	return true
}

// notePace follows the end of a turn. A mailbox has a pace only while its queue is old,
// so that neither a burst nor one slow turn counts.
func (l *Layer) notePace(m *mailbox) {
	if now := l.watch.mark; len(m.jobs) == 0 || now-m.jobs[0].arrived < l.cfg.RequestWait/4 {
		m.pace = 0
	} else if m.jobs[0].fromClient {
		m.pace += (min(now-m.begun, l.cfg.RequestWait/2) - m.pace) / 4
	}
}

// shed counts a packet that gets no turn for want of room or time.
func (l *Layer) shed(c *connection, j job) {
	l.stats.Shed++
	l.turnedAway(c, j, packets.Busy)
}
