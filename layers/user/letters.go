package user

import (
	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/packets"
)

// maxServing bounds the turns that run for other members.
const maxServing = 1 << 14

// A messageID is the same for each copy of a message to one player.
type messageID struct{ to, player, login, seq, index int64 }

// A requestID is the same for each attempt at one exchange.
type requestID struct{ incarnation, exchange uint64 }

// open acts on a letter from a member, which may be this one.
func (l *Layer) open(e *clusterpb.Envelope) {
	switch e.Kind {
	case clusterpb.Envelope_BROADCAST:
		l.openBroadcast(e)
	case clusterpb.Envelope_MESSAGE:
		l.openMessage(e)
	case clusterpb.Envelope_REQUEST:
		l.openRequest(e)
	case clusterpb.Envelope_ABSENT, clusterpb.Envelope_TAKEN, clusterpb.Envelope_DONE:
		l.answered(e)
	}
}

func (l *Layer) reply(to, e *clusterpb.Envelope) {
	e.Exchange, e.Attempt, e.ToIncarnation = to.Exchange, to.Attempt, to.Incarnation
	l.mail(to.From, e)
}

func done(refusal *packets.Error) *clusterpb.Envelope {
	e := &clusterpb.Envelope{Kind: clusterpb.Envelope_DONE}
	if refusal != nil {
		e.Code, e.Message = refusal.Code, refusal.Message
	}
	return e
}

func forClient(frame []byte) bool {
	h, _ := packets.ParseHeader(frame)
	return h.Route == packets.GSCL
}

// unpack finds the handler for a member's frame, and decodes its packet.
func (l *Layer) unpack(frame []byte, kind packets.Kind, whom audience) (job, *packets.Error) {
	h, body, _, ok := packets.CutFrame(frame)
	handler := l.registry.handler(h.ID)
	if !ok || handler == nil || handler.info.Route != h.Route || handler.info.Kind != kind || handler.audience != whom {
		return job{}, packets.Errorf(packets.Unavailable, "%s has no handler of this sort for packet %d", l.cfg.ID, h.ID)
	}
	j := job{handler: handler, packet: handler.newPacket(), seq: noSeq, size: int32(len(body))}
	return j, packets.RefusalOf(packets.Decode(j.packet, body))
}

func (l *Layer) openBroadcast(e *clusterpb.Envelope) {
	if l.cfg.Center {
		return
	}
	if forClient(e.Frame) {
		l.pushToAll(e.Frame)
		return
	}
	j, refusal := l.unpack(e.Frame, packets.NOT, members)
	if refusal == nil && l.parked() >= l.cfg.Capacity+maxServing {
		refusal = errClusterBusy
	}
	if refusal != nil {
		l.cfg.Log.Warn().Err(refusal).Str("from", e.From).Msg("dropped a broadcast")
		return
	}
	l.wake(&Turn{layer: l, job: j})
}

func (l *Layer) openMessage(e *clusterpb.Envelope) {
	if l.cfg.Center {
		return
	}
	p := l.roll.find(e.Player, e.Name)
	if p == nil {
		l.reply(e, &clusterpb.Envelope{Kind: clusterpb.Envelope_ABSENT})
		return
	}
	reply := done(l.deliver(p, e))
	reply.Player, reply.Name = p.Player, p.Name
	l.reply(e, reply)
}

// deliver gives p the packet in e, if there is one and p has not had it.
func (l *Layer) deliver(p *player, e *clusterpb.Envelope) *packets.Error {
	o := e.Origin
	id := messageID{p.Player, o.GetPlayer(), o.GetLogin(), o.GetSeq(), o.GetIndex()}
	if _, repeat := l.cluster.delivered.get(id); repeat || len(e.Frame) == 0 {
		return nil
	}
	if forClient(e.Frame) {
		l.pushFrame(p, e.Frame)
	} else {
		j, refusal := l.unpack(e.Frame, packets.NOT, players)
		switch {
		case refusal != nil:
			return refusal
		case p.runsNow(j.handler):
			l.runNow(p, nil, j)
		case !l.post(&p.mailbox, j):
			l.stats.Shed++
			return errMailboxFull
		}
	}
	l.cluster.delivered.put(id, struct{}{})
	return nil
}

func (l *Layer) openRequest(e *clusterpb.Envelope) {
	c := &l.cluster
	id := requestID{e.Incarnation, e.Exchange}
	reply, repeat := c.replies.get(id)
	if !repeat {
		j, refusal := l.unpack(e.Frame, packets.REQ, members)
		switch {
		case refusal != nil:
			reply = done(refusal)
		case c.serving >= maxServing:
			reply = done(errClusterBusy)
		case l.stopping && len(l.roll.all) == 0:
			reply = done(errStopping)
		default:
			c.serving++
			c.replies.put(id, nil)
			l.wake(&Turn{layer: l, asker: e, job: j})
		}
	}
	if reply == nil {
		reply = &clusterpb.Envelope{Kind: clusterpb.Envelope_TAKEN}
	}
	l.reply(e, reply)
}

// served answers the request that t has handled.
func (l *Layer) served(t *Turn, ack packets.Packet, refusal *packets.Error) {
	reply := done(refusal)
	if reply.Replayed = t.replayed; refusal == nil {
		reply.Frame = packets.AppendFrame(nil, ack, 0)
	}
	l.cluster.serving--
	l.cluster.replies.put(requestID{t.asker.Incarnation, t.asker.Exchange}, reply)
	l.reply(t.asker, reply)
}
