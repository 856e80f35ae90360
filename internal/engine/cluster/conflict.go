package cluster

import (
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// protocol is raised whenever a release of Lamina cannot work beside the one before.
const protocol = 3

// closeStarts is how far apart two nodes must have started for their uptimes to show which was
// first, despite the link's delay. Closer starts are ordered by the wall clock.
const closeStarts = 5 * time.Second

// Conflict returns why this node cannot stay in the cluster, or nil. Two nodes cannot share a cluster if
// they have the same id, or speak different versions of the messages. The one that started later stops.
func (m *Membership) Conflict() error { return m.conflict }

// startedLater reports whether this node started after e's sender.
func (m *Membership) startedLater(e *clusterpb.Envelope) bool {
	if lead := time.Duration(e.SentMs)*time.Millisecond - m.cfg.Clock.Uptime(); lead.Abs() > closeStarts {
		return lead > 0
	}
	ours := m.cfg.Clock.Started().UnixMilli()
	return ours > e.StartedMs || ours == e.StartedMs && m.cfg.Incarnation > e.Incarnation
}

func (m *Membership) heardOtherRelease(e *clusterpb.Envelope) {
	if e.Kind == clusterpb.Envelope_HEARTBEAT {
		m.yield(e, fmt.Errorf("%.100s runs another release of Lamina, and the two cannot share a cluster: stop every server and center of the old release before you start the new one", e.From))
	}
}

// heardTwin handles a message from another process that has this node's id. It may be a late message
// from this node's previous run, so only an answer to us proves that the other is alive.
func (m *Membership) heardTwin(e *clusterpb.Envelope) {
	switch {
	case !m.isFirst():
	case e.Kind == clusterpb.Envelope_HEARTBEAT:
		proof := &clusterpb.Envelope{Kind: clusterpb.Envelope_TWIN, ToIncarnation: e.Incarnation, StartedMs: m.cfg.Clock.Started().UnixMilli()}
		m.sign(proof)
		data, _ := proof.MarshalVT() // proto3 cannot fail
		m.publish(queue.ToAll, data)
	case e.Kind == clusterpb.Envelope_TWIN && e.ToIncarnation == m.cfg.Incarnation:
		m.yield(e, fmt.Errorf("another node of the cluster has the id %s: give each its own server.id or center.id", m.self.ID))
	}
}

// yield stops this node if it started after e's sender. The node stops sending at once, because
// the others could not tell its heartbeats and its goodbye from those of a node with the same id.
func (m *Membership) yield(e *clusterpb.Envelope, conflict error) {
	switch {
	case !m.isFirst() || m.conflict != nil:
	case m.startedLater(e):
		m.conflict = conflict
		m.cfg.OnConflict()
	case m.beats >= m.nextComplaint:
		m.nextComplaint = m.beats + 20
		m.cfg.Log.Error().Msg(conflict.Error())
	}
}
