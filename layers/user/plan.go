package user

import (
	"cmp"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// A State says whether a server takes players.
type State string

// The states. A server decides its own, on the center's or an operator's word.
const (
	Passive  State = "passive"  // ready, and empty
	Active   State = "active"   // takes players
	Draining State = "draining" // moves its players away, and then turns passive
	Dead     State = "dead"     // has stopped or fallen silent, in the last ten minutes
)

// A Member is a game server or a center, as of its last heartbeat.
type Member struct {
	ID     string
	Center bool
	Term   int64    // of a center that leads; else 0
	Shards []string // their ids; do not change them

	State State
	// Pinned says that an operator or a stop has set the state, so the center leaves it alone.
	Pinned            bool
	Players, Capacity int // Players counts those who linger or have a place held
	Addresses         map[queue.Transport]string
	Delay             time.Duration // of a round trip to the leader, smoothed
}

// Plan returns every member of the cluster, this one too, in order of id.
func Plan(t *Turn) []Member {
	l := t.layer
	plan := []Member{l.Self()}
	for _, p := range l.cluster.peers {
		m := p.Member
		if !p.alive() {
			m.State, m.Term, m.Players = Dead, 0, 0
		}
		plan = append(plan, m)
	}
	slices.SortFunc(plan, func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })
	return plan
}

// Self returns this member's entry in the plan.
func (l *Layer) Self() Member {
	m := l.cluster.self
	if m.Term = l.Term(); l == l.First() { // the others have it from its heartbeat
		m.Players = l.seats.used()
	}
	return m
}

// SetState has the first shard change this server's state, and tells the cluster.
func (l *Layer) SetState(state State, pinned bool) {
	l.cluster.self.State, l.cluster.self.Pinned = state, pinned
	l.introduce(queue.ToAll)
}

// Lead makes this center the leader until the given time, or with term 0 a standby.
func (l *Layer) Lead(term int64, until time.Time) {
	c := &l.cluster
	before := l.Term()
	c.self.Term, c.leadUntil = term, until
	if l.Term() != before {
		l.introduce(queue.ToAll)
	}
}

// Term returns the term under which this center leads now, or 0. A center that
// does not lead serves no request, and its own CSGS requests are ignored.
func (l *Layer) Term() int64 {
	if c := &l.cluster; l.now.Before(c.leadUntil) && c.self.Term >= c.term {
		return c.self.Term
	}
	return 0
}

// introduce sends a heartbeat.
func (l *Layer) introduce(to string) {
	if l != l.First() {
		return
	}
	m := l.Self()
	status := &clusterpb.Status{
		State: string(m.State), Pinned: m.Pinned, Players: int64(m.Players), Capacity: int64(m.Capacity),
		DelayUs: m.Delay.Microseconds(), Addresses: map[uint32]string{},
	}
	for transport, address := range m.Addresses {
		status.Addresses[uint32(transport)] = address
	}
	l.mail(to, &clusterpb.Envelope{Kind: clusterpb.Envelope_HEARTBEAT, Status: status, StartedMs: l.started.UnixMilli()})
}

func (m *Member) update(s *clusterpb.Status) {
	m.State, m.Pinned, m.Players, m.Capacity = State(s.State), s.Pinned, int(s.Players), int(s.Capacity)
	m.Delay = time.Duration(s.DelayUs) * time.Microsecond
	m.Addresses = make(map[queue.Transport]string, len(s.Addresses))
	for transport, address := range s.Addresses {
		m.Addresses[queue.Transport(transport)] = address
	}
}
