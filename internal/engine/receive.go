package engine

import (
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine/session"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// This file takes a client's packet from the network layer's queue to a mailbox.

// floodMailboxes is how many mailboxes' worth of packets a client may send in a
// row into a full one, before it is closed.
const floodMailboxes = 16

func (s *Shard) arrived(a *queue.Arrival) {
	switch c := s.connections[a.Conn]; {
	case a.Event == queue.Opened || a.Event == queue.Expected:
		s.welcome(a)
		return
	case c == nil:
		return // we have closed it
	case a.Event != queue.Received:
		c.forget()
	default:
		if c.player != nil {
			c.player.memory.Pushes.Heard(s.clock.Uptime())
		}
		s.reading = reading{conn: c, arrival: a, frames: a.Frames}
	}
	s.sched.RunReady()
}

// reading is what is left of one read from a socket. The scheduler takes its frames one by one,
// whenever no turn is ready.
type reading struct {
	conn    *connection
	arrival *queue.Arrival
	frames  []byte
	request []byte // the frame of the latest request; see digest.go
}

// next takes one frame, and reports false if there is none.
func (r *reading) next() bool {
	h, body, _, ok := packets.CutFrame(r.frames)
	if !ok || r.conn.closed {
		r.frames = nil
		return false
	}
	frame := r.frames[:packets.HeaderSize+len(body)]
	r.frames = r.frames[len(frame):]
	r.conn.received(h, frame, r.arrival)
	return true
}

// received decodes one frame from the client.
func (c *connection) received(h packets.Header, frame []byte, a *queue.Arrival) {
	s := c.shard
	s.stats.Packets++
	body := frame[packets.HeaderSize:]
	handler := s.registry.handler(h.ID)
	if handler == nil || handler.Info.Route != h.Route || h.Route != packets.CLGS && h.Route != packets.CLCL {
		c.refuse(h.Seq, packets.Errorf(packets.BadRequest, "no packet from a client has id %d and route %#02x", h.ID, uint8(h.Route)))
		return
	}
	if a.Datagram && handler.Info.Kind == packets.REQ {
		c.refuse(h.Seq, packets.Errorf(packets.BadRequest, "%s is a request, which cannot go in a datagram", handler.Info.Name))
		return
	}
	it := &item{handler: handler, packet: handler.NewPacket(), seq: noSeq, arrived: a.At, size: int32(len(body)), fromClient: true}
	if err := packets.Decode(it.packet, body); err != nil {
		c.turnedAway(it, packets.BadRequest)
		c.refuse(h.Seq, packets.RefusalOf(err))
		return
	}
	if handler.Info.Kind == packets.REQ {
		it.seq = int64(h.Seq)
		if handler.Audience == ForPlayer {
			s.reading.identify(it, frame, c.player)
		}
	}
	if p := c.player; p != nil && !p.memory.Pushes.Confirmed() {
		// The protocol lets a client send these only after it has read the answer to its RESUME. Any other
		// packet may have been sent right behind a RESUME that the client then gave up on.
		switch it.packet.(type) {
		case *pb.CLGS_PUSHES_SEEN_NOT, *pb.CLGS_SERVERS_REQ:
			p.memory.Pushes.Confirm()
		}
	}
	c.dispatch(c.player, it)
}

// dispatch runs or queues a packet of the connection, whose player is p, if it has one.
func (c *connection) dispatch(p *player, it *item) {
	switch h := it.handler; {
	case h.Audience == ForAnyone:
		c.shard.runAtOnce(Turn{player: p, conn: c, item: *it})
	case p == nil:
		// It may stand behind a login, so it is judged when its time comes.
		if !c.admit(&c.anonymous.mailbox, it) && it.seq != noSeq {
			c.refuse(uint32(it.seq), c.anonymous.mailboxFull())
		}
	case h.Audience == ForAnonymous:
		c.turnedAway(it, errLoggedIn.Code)
		c.refuse(uint32(it.seq), errLoggedIn)
	case it.seq != noSeq:
		c.request(p, it)
	case p.phase != playing:
	case p.runsAtOnce(h):
		c.shard.runAtOnce(Turn{player: p, item: *it})
	case p.mailbox.overloaded(it):
		c.shed(it)
	default:
		c.admit(&p.mailbox, it)
	}
}

// admit posts a client's packet, and closes a client that ignores a full mailbox.
func (c *connection) admit(m *mailbox, it *item) bool {
	if m.post(it) {
		c.refused = 0
		return true
	}
	c.shed(it)
	c.refused++
	if c.refused > floodMailboxes*max(c.shard.cfg.Mailbox, 256) {
		c.hangUp(closeFlooded)
	}
	return false
}

// shed counts a packet that gets no turn for want of room or time.
func (c *connection) shed(it *item) {
	c.shard.stats.Shed++
	c.turnedAway(it, packets.Busy)
}

// request queues a player's request, unless it is a resend that need not run.
func (c *connection) request(p *player, it *item) {
	seq := uint32(it.seq)
	c.asked = max(c.asked, seq)
	if !p.memory.Requests.Arrived(seq, it.arrived) && c.answerRepeat(p, it) {
		return
	}
	// While the player leaves, requests go unanswered: the client resends them
	// wherever it resumes.
	if p.phase != playing {
		return
	}
	it.repeatsWrite = p.memory.Requests.HasStored(seq)
	var refusal *packets.Error
	switch {
	case !it.repeatsWrite && p.mailbox.overloaded(it):
		c.shed(it)
		refusal = errOverloaded
	case c.admit(&p.mailbox, it):
		return
	case it.repeatsWrite:
		refusal = errResendRefused
	default:
		refusal = errMailboxFull
	}
	p.answer(it, c.shard.out.draft(errorAck(refusal), seq), false)
}

// answerRepeat handles a request whose seq is not the highest so far. It reports false if the request is to run.
func (c *connection) answerRepeat(p *player, it *item) bool {
	seq := uint32(it.seq)
	kept, refusal := p.memory.Requests.Recall(seq, it.tag, it.digest)
	switch first := p.mailbox.find(it.seq); {
	case first != nil && first.digest == it.digest:
		return true // its answer will go to the connection that the player has then
	case first != nil:
		refusal = session.ErrSeqReused
	case refusal != session.ErrSeqReused && slices.Contains(c.early, seq):
		c.early = slices.DeleteFunc(c.early, func(early uint32) bool { return early == seq })
		return true // the answer is already on its way to the client
	case refusal == nil:
		c.writeFrames(kept)
		return kept != nil
	}
	c.turnedAway(it, refusal.Code)
	c.refuse(seq, refusal)
	return true
}

// answer sends and keeps the answer to a request.
func (p *player) answer(it *item, frame []byte, wrote bool) {
	seq := uint32(it.seq)
	if c := p.conn; c != nil && seq > c.asked {
		c.early = append(c.early, seq)
	}
	p.memory.Requests.Answered(seq, it.tag, frame, wrote)
	p.conn.writeFrames(frame)
}

// repeatsWrite reports whether t is for a resent request that has stored something in an earlier
// session. Such a request must get its first outcome, even if its packet is now switched off.
func (t *Turn) repeatsWrite() bool { return t.item.repeatsWrite && !t.detached }

// addKeepAlive registers the two packets that keep a connection alive. They
// never wait, so a slow database does not look like a dead link.
func (r *Registry) addKeepAlive() {
	ping := func(_ *Turn, p packets.Packet) (packets.Packet, error) {
		return &pb.GSCL_PING_ACK{Payload: p.(*pb.CLGS_PING_REQ).Payload}, nil
	}
	seen := func(t *Turn, p packets.Packet) (packets.Packet, error) {
		if t.player != nil {
			t.player.memory.Pushes.Acknowledge(p.(*pb.CLGS_PUSHES_SEEN_NOT).LastPush)
		}
		return nil, nil
	}
	r.Add(HandlerOf[pb.CLGS_PING_REQ](Handler{Audience: ForAnyone, AtOnce: true, Run: ping}, packets.REQ, packets.CLGS))
	r.Add(HandlerOf[pb.CLGS_PUSHES_SEEN_NOT](Handler{Audience: ForAnyone, AtOnce: true, Run: seen}, packets.NOT, packets.CLGS))
}
