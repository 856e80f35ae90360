package user

import "github.com/lamina-mmo/lamina/packets"

// overloaded reports whether a client's packet for m should be refused, so that those
// that are let in do not wait much longer than RequestWait. Limits on a queue's length
// cannot promise that, as they do not know what its items cost.
//
// The loop is behind if its step has lasted half that long: a packet waits for one step
// to end, and then for its place in the next. A mailbox is behind if its present turn
// had to wait that long. One that is only held up by a single slow turn is not.
func (l *Layer) overloaded(m *mailbox) bool {
	limit := l.cfg.RequestWait
	return limit > 0 && (l.watch.mark-l.watch.stepAt > limit/2 || m.late && len(m.jobs) > 0)
}

// late reports whether a job that starts now has waited too long.
func (l *Layer) late(j *job) bool { return j.fromClient && l.watch.mark-j.arrived > l.cfg.RequestWait }

// shed counts a packet that gets no turn for want of room or time.
func (l *Layer) shed(c *connection, j job) {
	l.stats.Shed++
	l.turnedAway(c, j, packets.Busy)
}
