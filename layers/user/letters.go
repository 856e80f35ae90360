package user

import (
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/packets"
)

// open acts on a letter from a member, which may be this one.
func (l *Layer) open(e *clusterpb.Envelope) {
	switch e.Kind {
	case clusterpb.Envelope_ABSENT, clusterpb.Envelope_LATER, clusterpb.Envelope_TAKEN, clusterpb.Envelope_DONE:
		l.answered(e)
	case clusterpb.Envelope_RECEIVED:
		l.cluster.served.dropAnswer(requestID{e.Incarnation, e.Exchange})
	case clusterpb.Envelope_DEBTS:
		l.heardDebts(e)
	case clusterpb.Envelope_POST:
		if j, refusal := l.unpack(e.Frame, packets.NOT, members); refusal == nil {
			_ = l.listen(j) // it may be lost
		}
	case clusterpb.Envelope_BROADCAST:
		if !l.cfg.Center {
			l.reply(e, done(l.openBroadcast(e)))
		}
	case clusterpb.Envelope_MESSAGE, clusterpb.Envelope_REQUEST:
		switch {
		case !e.ForPlayer:
			l.openRequest(e)
		case !l.cfg.Center:
			l.openForPlayer(e)
		}
	}
}

func (l *Layer) reply(to, e *clusterpb.Envelope) {
	e.Exchange, e.Attempt, e.ToIncarnation = to.Exchange, to.Attempt, to.Incarnation
	l.mail(to.From, e)
}

func (l *Layer) replyWith(to *clusterpb.Envelope, kind clusterpb.Envelope_Kind) {
	l.reply(to, &clusterpb.Envelope{Kind: kind})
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
func (l *Layer) unpack(frame []byte, kind packets.Kind, whom ...audience) (job, *packets.Error) {
	h, body, _, ok := packets.CutFrame(frame)
	handler := l.registry.handler(h.ID)
	if !ok || handler == nil || handler.info.Route != h.Route || handler.info.Kind != kind || !slices.Contains(whom, handler.audience) {
		return job{}, packets.Errorf(packets.Unavailable, "%s has no handler of this sort for packet %d", l.cfg.ID, h.ID)
	}
	j := job{handler: handler, packet: handler.newPacket(), seq: noSeq, size: int32(len(body))}
	return j, packets.RefusalOf(packets.Decode(j.packet, body))
}

func (l *Layer) openForPlayer(e *clusterpb.Envelope) {
	who := identity{e.Player, e.Name}
	switch p := l.roll.find(who); {
	// A load may yet fail, and would take what was acknowledged with it.
	case p == nil && l.moving(who), p != nil && p.phase == loading:
		l.replyWith(e, clusterpb.Envelope_LATER)
	case p == nil:
		l.replyWith(e, clusterpb.Envelope_ABSENT)
	case e.Kind == clusterpb.Envelope_REQUEST:
		l.lookUp(p, e)
	default:
		lastPush := p.pushes.last
		reply := done(l.deliver(p, e))
		reply.Player, reply.Name = p.Player, p.Name
		if e.Watched && reply.Code == "" {
			l.replyWhenSeen(p, lastPush, e, reply)
		} else {
			l.reply(e, reply)
		}
	}
}

// lookUp answers a request for p outside its mailbox, so that no turn waits for another.
func (l *Layer) lookUp(p *player, e *clusterpb.Envelope) {
	j, refusal := l.unpack(e.Frame, packets.REQ, players)
	if refusal != nil {
		l.reply(e, done(refusal))
		return
	}
	l.cluster.serving++
	l.runNow(Turn{player: p, asker: e, job: j})
}

// deliver gives p the packet in e, if there is one and p has not had it.
func (l *Layer) deliver(p *player, e *clusterpb.Envelope) *packets.Error {
	id := messageID(e.Origin)
	if len(e.Frame) == 0 || p.ignores(e.Sender) || p.received.has(id) {
		return nil
	}
	if !l.admitSpoken(p, e) {
		l.stats.Shed++
		return errFlooded
	}
	if forClient(e.Frame) {
		l.pushFrame(p, e.Frame)
	} else if refusal := l.hand(p, e.Frame); refusal != nil {
		return refusal
	}
	p.received.add(id)
	return nil
}

// hand gives a frame to p's handler, as a packet of its own.
func (l *Layer) hand(p *player, frame []byte) *packets.Error {
	j, refusal := l.unpack(frame, packets.NOT, players)
	if refusal == nil && j.handler.screen != nil {
		refusal = packets.RefusalOf(j.handler.screen(p.Player, j.packet))
	}
	switch {
	case refusal != nil:
		return refusal
	case p.runsNow(j.handler):
		l.runNow(Turn{player: p, job: j})
	case !l.post(&p.mailbox, &j):
		l.stats.Shed++
		return errMailboxFull
	}
	return nil
}
