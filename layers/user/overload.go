package user

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/packets"
)

// overloaded reports whether a client's packet for m should be refused, so that those
// that are let in do not wait much longer than RequestWait. Limits on a queue's length
// cannot promise that, as they do not know what its items cost.
//
// The loop and the mailbox each get half of that time. The loop is behind if the packet has
// waited so long, and the step is long too: after a mere stall, it catches up at once.
// A mailbox is behind if, at its pace, the client's own packets in it are that much work.
func (l *Layer) overloaded(m *mailbox, j *job) bool {
	limit := l.cfg.RequestWait / 2
	return limit > 0 && (l.behind(j, limit) || m.pace*time.Duration(m.client.jobs) > limit)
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

// notePace follows the end of a client's turn. A mailbox has a pace only while the client's
// packets in it are old, so that neither a burst nor one slow turn counts.
func (l *Layer) notePace(m *mailbox, took time.Duration) {
	oldest := slices.IndexFunc(m.jobs, func(j job) bool { return j.fromClient })
	if oldest < 0 || m.jobs[oldest].arrived < m.excused || l.watch.mark-m.jobs[oldest].arrived < l.cfg.RequestWait/4 {
		m.pace = 0
	} else {
		m.pace += (min(took, l.cfg.RequestWait/2) - m.pace) / 4
	}
}

// excuseResends keeps the packets that a client sends right after a resume from counting as overload, which
// would get its next requests refused with BUSY. They have built up during the drop. This is done again only
// after the mailbox has emptied, so that a client gains nothing by resuming again and again.
func (l *Layer) excuseResends(m *mailbox) {
	if m.excused == 0 || m.client.jobs == 0 {
		m.excused = l.watch.mark + l.cfg.RequestWait
	}
}

// excuseWait does the same for the packets that have arrived while a turn waited long for another
// member, which has most likely failed. This too is done again only after the mailbox has emptied.
func (l *Layer) excuseWait(m *mailbox) {
	if !m.waitExcused {
		m.excused, m.waitExcused = max(m.excused, l.watch.mark), true
	}
}

// shed counts a packet that gets no turn for want of room or time.
func (l *Layer) shed(c *connection, j *job) {
	l.stats.Shed++
	l.turnedAway(c, j, packets.Busy)
}
