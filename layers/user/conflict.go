package user

import (
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// Two members cannot share a cluster if they have the same id, or speak different
// versions of the messages between members. The one that started later then stops.

// clusterProtocol is raised whenever a release of Lamina cannot work beside the one before.
const clusterProtocol = 2

// closeStarts is how far apart two members must have started for their uptimes to show which was
// first, despite the link's delay. Closer starts are ordered by the wall clock.
const closeStarts = 5 * time.Second

// startedLater reports whether this member started after e's sender.
func (l *Layer) startedLater(e *clusterpb.Envelope) bool {
	if lead := time.Duration(e.SentMs)*time.Millisecond - l.uptime(); lead.Abs() > closeStarts {
		return lead > 0
	}
	ours := l.started.UnixMilli()
	return ours > e.StartedMs || ours == e.StartedMs && l.cluster.incarnation > e.Incarnation
}

func (l *Layer) heardOtherRelease(e *clusterpb.Envelope) {
	if e.Kind == clusterpb.Envelope_HEARTBEAT {
		l.yield(e, fmt.Errorf("%.100s runs another release of Lamina, and the two cannot share a cluster: stop every server and center of the old release before you start the new one", e.From))
	}
}

// heardTwin handles a message from another process that has this member's id. It may be a late message
// from this member's previous run, so only an answer to us proves that the other is alive.
func (l *Layer) heardTwin(e *clusterpb.Envelope) {
	switch {
	case l != l.First():
	case e.Kind == clusterpb.Envelope_HEARTBEAT:
		proof := &clusterpb.Envelope{Kind: clusterpb.Envelope_TWIN, ToIncarnation: e.Incarnation, StartedMs: l.started.UnixMilli()}
		l.sign(proof)
		data, _ := proof.MarshalVT() // proto3 cannot fail
		l.publish(queue.ToAll, data)
	case e.Kind == clusterpb.Envelope_TWIN && e.ToIncarnation == l.cluster.incarnation:
		l.yield(e, fmt.Errorf("another member of the cluster has the id %s: give each its own server.id or center.id", l.cfg.ID))
	}
}

// yield stops this member if it started after e's sender. The member stops sending at once, because
// the others could not tell its heartbeats and its goodbye from those of a member with the same id.
func (l *Layer) yield(e *clusterpb.Envelope, conflict error) {
	switch {
	case l != l.First() || l.conflict != nil:
	case l.startedLater(e):
		if l.conflict = conflict; l.cancel != nil {
			l.cancel()
		}
	case l.cluster.beats >= l.cluster.nextComplaint:
		l.cluster.nextComplaint = l.cluster.beats + 20
		l.cfg.Log.Error().Msg(conflict.Error())
	}
}
