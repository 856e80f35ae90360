package cluster

import (
	"math"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	heartbeatPause = 500 * time.Millisecond
	// deadBeats is how many of our heartbeats may pass without a word from a node. Counting
	// them, and not time, means that a stall of our own does not make others look dead. The actors'
	// leaseTime and chat's whisperPatience are chosen to fit this time.
	deadBeats = 6
	// forgetBeats is when a dead node's record is dropped.
	forgetBeats = 1200
	// settleBeats is how long after the link comes up others may still be
	// reconnecting, so that their silence proves nothing.
	settleBeats = 3
	// recoveryTime is how long after losing the link or the leader a message waits
	// for a new one, in place of failing at once.
	recoveryTime = 1500 * time.Millisecond
)

func (m *Membership) beat() {
	m.beats++
	m.heartbeat(queue.ToAll)
	for id, p := range m.peers {
		if p.offset != math.MaxInt64 {
			p.offset, p.lastOffset = math.MaxInt64, p.offset
		}
		p.silence++
		switch p.silence {
		case deadBeats:
			m.lost(p)
		case forgetBeats:
			delete(m.peers, id)
		}
	}
}

func (m *Membership) heartbeat(to string) {
	if !m.isFirst() {
		return
	}
	self := m.Self()
	status := &clusterpb.Status{
		State: string(self.State), Pinned: self.Pinned, Players: int64(self.Players), Capacity: int64(self.Capacity),
		DelayUs: self.Delay.Microseconds(), Addresses: map[uint32]string{}, ActorKinds: m.actorKinds,
		Build: self.Build, DataVersion: self.Data,
	}
	for transport, address := range self.Addresses {
		status.Addresses[uint32(transport)] = address
	}
	m.Send(to, &clusterpb.Envelope{Kind: clusterpb.Envelope_HEARTBEAT, Status: status, StartedMs: m.cfg.Clock.Started().UnixMilli()})
}

func (n *Node) update(s *clusterpb.Status) {
	if s == nil {
		return
	}
	n.State, n.Pinned, n.Players, n.Capacity = State(s.State), s.Pinned, int(s.Players), int(s.Capacity)
	n.Build, n.Data = s.Build, s.DataVersion
	n.Delay = time.Duration(s.DelayUs) * time.Microsecond
	n.Addresses = make(map[queue.Transport]string, len(s.Addresses))
	for transport, address := range s.Addresses {
		n.Addresses[queue.Transport(transport)] = address
	}
}

func (m *Membership) lost(p *peer) {
	p.silence = max(p.silence, deadBeats)
	m.depose(p)
	m.logChange(p, "member is gone")
}

func (m *Membership) logChange(p *peer, message string) {
	if m.isFirst() {
		m.cfg.Log.Info().Str("member", p.ID).Msg(message)
	}
}

// depose notes that p does not lead.
func (m *Membership) depose(p *peer) {
	if m.leader == p && p != nil {
		m.leader, m.troubleAt = nil, m.cfg.Clock.Now()
	}
}

func (m *Membership) recovering() bool { return m.cfg.Clock.Now().Sub(m.troubleAt) < recoveryTime }

// settled reports whether the servers that we hear are all that there are.
func (m *Membership) settled() bool {
	for _, p := range m.peers {
		if p.silence <= 2 { // so the link does carry messages
			return m.up && m.beats >= settleBeats
		}
	}
	return false
}

// heard notes that e's sender is alive, and reports whether e is still of use.
func (m *Membership) heard(e *clusterpb.Envelope) bool {
	from := queue.NodeOf(e.From)
	switch {
	case e.Protocol != protocol:
		m.heardOtherRelease(e)
		return false
	case from != m.self.ID:
	case e.Incarnation == m.cfg.Incarnation: // another of our shards
		m.self.update(e.Status)
		return true
	default:
		m.heardTwin(e)
		return false
	}
	p := m.peers[from]
	if p == nil || p.incarnation != e.Incarnation {
		m.depose(p)
		p = newPeer(from, e)
		m.peers[from] = p
	}
	if e.Kind == clusterpb.Envelope_GOODBYE {
		m.lost(p)
		return false
	}
	if !p.alive() {
		m.logChange(p, "member is here")
		m.heartbeat(p.ID)
	}
	p.silence = 0
	p.update(e.Status)
	if e.Status != nil {
		p.actorKinds = e.Status.ActorKinds
	}
	offset := m.cfg.Clock.Uptime().Milliseconds() - e.SentMs
	p.offset = min(p.offset, offset)
	inTime := e.TtlMs == 0 || offset-min(p.offset, p.lastOffset) < e.TtlMs
	return (!p.Center || m.heardCenter(p, e)) && inTime
}

// heardCenter follows who leads, and reports false for a deposed leader's order.
func (m *Membership) heardCenter(p *peer, e *clusterpb.Envelope) bool {
	p.Term = e.Term
	if e.Term == 0 || e.Term < m.term {
		p.Term = 0
		m.depose(p)
		// A GSGS request is no order. Any node may send one, for example on behalf of an operator.
		h, _ := packets.ParseHeader(e.Frame)
		return e.Kind != clusterpb.Envelope_REQUEST || h.Route == packets.GSGS
	}
	if m.up && (m.leader != p || e.Term > m.term) {
		if m.leader != nil && m.leader != p {
			m.leader.Term = 0
		}
		m.term, m.leader = e.Term, p
		m.cfg.OnLeader()
	}
	return true
}
