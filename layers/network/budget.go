package network

import (
	"cmp"
	"slices"

	"github.com/lamina-mmo/lamina/packets"
)

var errBuffersFull = packets.Errorf(packets.BuffersFull, "the server's buffers are full, and this connection held most")

// A budget is a loop's share of the memory that clients can make the server hold.
// Without it, a few thousand connections could hold gigabytes while each stays within its own limits.
type budget struct{ used, limit int }

// recount brings what the connection is charged up to date.
func (l *loop) recount(c *conn) {
	held := 0
	if c.state != closed {
		held = cap(c.partial) + c.backlog.bytes + c.wrappings.held()
	}
	l.budget.used += held - c.charged
	c.charged = held
}

// relieve drops the connections that hold most, if the budget is spent. It frees
// a quarter, so that the search is rare. The outbox must be empty.
func (l *loop) relieve() {
	if l.budget.used <= l.budget.limit {
		return
	}
	var holders []*conn
	for _, c := range l.conns {
		if c.charged > 0 {
			l.measure(c)
			holders = append(holders, c)
		}
	}
	slices.SortFunc(holders, func(a, b *conn) int { return cmp.Compare(b.charged, a.charged) })
	for _, c := range holders {
		if l.budget.used <= l.budget.limit/4*3 {
			break
		}
		if c.state <= open {
			l.expel(c, errBuffersFull)
			l.flush()
		}
		if c.state == draining {
			hangUp(c) // its goodbye is stuck behind the backlog that must go
		}
	}
}
