package cluster

import (
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// Receive takes an event from the link or from another shard. It returns the message to act on, or nil.
func (m *Membership) Receive(d queue.Delivery) *clusterpb.Envelope {
	switch d.Event {
	case queue.Opened:
		m.up, m.beats, m.nextComplaint = true, 0, 0
		m.cfg.Stats.Connects++
		m.heartbeat(queue.ToAll)
	case queue.Closed:
		m.up, m.leader, m.troubleAt = false, nil, m.cfg.Clock.Now()
	case queue.Received:
		e := new(clusterpb.Envelope)
		if err := e.UnmarshalVT(d.Data); err != nil {
			m.cfg.Log.Warn().Err(err).Msg("dropped a message that is no envelope")
		} else if m.heard(e) {
			return e
		}
	}
	return nil
}

// TakeLocal returns the messages that this shard has sent to itself. They take the same path
// as others, so that local and remote receivers behave alike.
func (m *Membership) TakeLocal() []*clusterpb.Envelope {
	messages := m.local
	m.local = nil
	return messages
}

// Send sends e to one shard, which may be this one, or to all the shards of a node. It reports false
// if e could not be sent. Even a message that was sent may be lost on its way.
func (m *Membership) Send(to string, e *clusterpb.Envelope) (sent bool) {
	if to != queue.ToAll && !m.knows(to) { // NATS closes a connection that uses an invalid subject
		m.cfg.Stats.Unsent++
		return false
	}
	m.sign(e)
	if to == m.Shard() || to == m.self.ID {
		m.local = append(m.local, e)
	}
	if to == m.Shard() {
		return true
	}
	data, _ := e.MarshalVT() // proto3 cannot fail
	for i, inbox := range m.cfg.Inboxes {
		concerned := to == queue.ToAll || to == m.self.ID || to == m.self.Shards[i]
		if i != m.cfg.Shard && concerned && !inbox.Put(queue.Delivery{Event: queue.Received, Data: data}) {
			m.cfg.Stats.Unsent++
		}
	}
	return m.IsLocal(to) || m.publish(to, data)
}

// Reply sends the answer to a message.
func (m *Membership) Reply(to, answer *clusterpb.Envelope) {
	answer.Exchange, answer.Attempt, answer.ToIncarnation = to.Exchange, to.Attempt, to.Incarnation
	m.Send(to.From, answer)
}

// ReplyWith sends an answer that has only a kind.
func (m *Membership) ReplyWith(to *clusterpb.Envelope, kind clusterpb.Envelope_Kind) {
	m.Reply(to, &clusterpb.Envelope{Kind: kind})
}

// Done returns a final answer. refusal is nil for success.
func Done(refusal *packets.Error) *clusterpb.Envelope {
	e := &clusterpb.Envelope{Kind: clusterpb.Envelope_DONE}
	if refusal != nil {
		e.Code, e.Message = refusal.Code, refusal.Message
	}
	return e
}

// sign fills in who sends e.
func (m *Membership) sign(e *clusterpb.Envelope) {
	e.Protocol, e.From, e.Shards, e.Incarnation = protocol, m.Shard(), uint32(len(m.self.Shards)), m.cfg.Incarnation
	e.FromCenter, e.Term, e.SentMs = m.self.Center, m.Term(), m.cfg.Clock.Uptime().Milliseconds()
}

// publish hands an encoded message to the link, and reports whether the link accepted it.
func (m *Membership) publish(to string, data []byte) bool {
	if !m.up || m.conflict != nil || !m.cfg.Link.Put(queue.Message{To: to, Data: data}) {
		m.cfg.Stats.Unsent++
		return false
	}
	return true
}
