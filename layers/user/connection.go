package user

import (
	"net/netip"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// floodMailboxes is how many mailboxes' worth of packets a client may send in a
// row into a full one, before it is closed.
const floodMailboxes = 16

// A connection is the layer's note of one socket. It is a guest's until it has
// logged in, and then a player's.
type connection struct {
	id        queue.ConnID
	addr      netip.Addr
	transport queue.Transport
	closed    bool
	refused   int // packets in a row that found the mailbox full
	guest     *guest
	player    *player

	// After a redirect, the client counts as moving until the layer's uptime reaches this value. It is 0 if there was no redirect.
	movingUntil time.Duration

	// A request from an earlier connection may be answered here while its resend
	// is still on the way. Those are at most a mailbox's worth.
	asked uint32   // the highest seq that has come on this one
	early []uint32 // seqs that were answered here before they came
}

func (l *Layer) arrived(a *queue.Arrival) {
	if a.Event == queue.Opened || a.Event == queue.Expected {
		l.welcome(a)
		return
	}
	c := l.connections[a.Conn]
	if c == nil {
		return // we have closed it
	}
	if a.Event != queue.Received {
		l.forget(c)
		l.runReady()
		return
	}
	if c.player != nil {
		c.player.pushes.heard(l.uptime())
	}
	l.reading = reading{conn: c, arrival: a, frames: a.Frames}
	l.runReady()
}

// reading is what is left of the read in hand.
type reading struct {
	conn    *connection
	arrival *queue.Arrival
	frames  []byte
	request []byte // the frame of the latest request; see digest.go
}

// nextFrame takes one frame of the read in hand, and reports false if there is none.
func (l *Layer) nextFrame() bool {
	r := &l.reading
	h, body, _, ok := packets.CutFrame(r.frames)
	if !ok || r.conn.closed {
		r.frames = nil
		return false
	}
	frame := r.frames[:packets.HeaderSize+len(body)]
	r.frames = r.frames[len(frame):]
	l.received(r.conn, h, frame, r.arrival)
	return true
}

// received decodes one frame from a client.
func (l *Layer) received(c *connection, h packets.Header, frame []byte, a *queue.Arrival) {
	l.stats.Packets++
	body := frame[packets.HeaderSize:]
	handler := l.registry.handler(h.ID)
	if handler == nil || handler.info.Route != h.Route || h.Route != packets.CLGS && h.Route != packets.CLCL {
		l.refuse(c, h.Seq, packets.Errorf(packets.BadRequest, "no packet from a client has id %d and route %#02x", h.ID, uint8(h.Route)))
		return
	}
	if a.Datagram && handler.info.Kind == packets.REQ {
		l.refuse(c, h.Seq, packets.Errorf(packets.BadRequest, "%s is a request, which cannot go in a datagram", handler.info.Name))
		return
	}
	j := &job{handler: handler, packet: handler.newPacket(), seq: noSeq, arrived: a.At, size: int32(len(body)), fromClient: true}
	if err := packets.Decode(j.packet, body); err != nil {
		l.turnedAway(c, j, packets.BadRequest)
		l.refuse(c, h.Seq, packets.RefusalOf(err))
		return
	}
	if handler.info.Kind == packets.REQ {
		if j.seq = int64(h.Seq); handler.audience == players {
			l.identify(j, frame, c.player)
		}
	}
	if p := c.player; p != nil && !p.pushes.answerRead {
		// The protocol lets a client send these only after it has read the answer to its RESUME. Any other
		// packet may have been sent right behind a RESUME that the client then gave up on.
		switch j.packet.(type) {
		case *pb.CLGS_PUSHES_SEEN_NOT, *pb.CLGS_SERVERS_REQ:
			p.pushes.confirm()
		}
	}
	l.dispatch(c, c.player, j)
}

// dispatch runs or queues a packet from c, whose player is p, if it has one.
func (l *Layer) dispatch(c *connection, p *player, j *job) {
	switch h := j.handler; {
	case h.audience == anyone:
		l.runNow(Turn{player: p, conn: c, job: *j})
	case p == nil:
		// It may stand behind a login, so it is judged when its time comes.
		if !l.admit(c, &c.guest.mailbox, j) && j.seq != noSeq {
			l.refuse(c, uint32(j.seq), c.guest.mailboxFull())
		}
	case h.audience == guests:
		l.turnedAway(c, j, errLoggedIn.Code)
		l.refuse(c, uint32(j.seq), errLoggedIn)
	case j.seq != noSeq:
		l.request(c, p, j)
	case p.phase != playing:
	case p.runsNow(h):
		l.runNow(Turn{player: p, job: *j})
	case l.overloaded(&p.mailbox, j):
		l.shed(c, j)
	default:
		l.admit(c, &p.mailbox, j)
	}
}

// admit posts a client's packet, and closes a client that ignores a full mailbox.
func (l *Layer) admit(c *connection, m *mailbox, j *job) bool {
	if l.post(m, j) {
		c.refused = 0
		return true
	}
	l.shed(c, j)
	if c.refused++; c.refused > floodMailboxes*max(l.cfg.Mailbox, 256) {
		l.hangUp(c, closeFlooded)
	}
	return false
}

func (l *Layer) refuse(c *connection, seq uint32, why *packets.Error) {
	l.write(c, errorAck(why), seq)
}

func errorAck(refusal *packets.Error) *pb.GSCL_ERROR_ACK {
	return &pb.GSCL_ERROR_ACK{Code: refusal.Code, Message: refusal.Message}
}

// hangUp says goodbye to c, which may be nil or closed.
func (l *Layer) hangUp(c *connection, why *packets.Error) {
	if c == nil || c.closed {
		return
	}
	if why != nil && queue.IsResumed(why) {
		why = closeResumed
	}
	l.depart(queue.Departure{Conn: c.id, Close: why})
	l.forget(c)
}

func (l *Layer) forget(c *connection) {
	c.closed = true
	delete(l.connections, c.id)
	if g := c.guest; g != nil {
		l.timers.stop(g.deadline)
		if g.passing {
			l.wake(&g.mailbox.turn)
		}
	}
	if c.player != nil {
		l.detach(c.player)
	}
}

// handleHeartbeats registers the two packets that keep a connection alive. They
// never wait, so a slow database does not look like a dead link.
func (l *Layer) handleHeartbeats() {
	HandleAnyone(&l.registry, func(_ *Turn, req *pb.CLGS_PING_REQ) (*pb.GSCL_PING_ACK, error) {
		return &pb.GSCL_PING_ACK{Payload: req.Payload}, nil
	})

	add[pb.CLGS_PUSHES_SEEN_NOT](&l.registry, &handler{
		audience:  anyone,
		immediate: true,
		run: func(t *Turn, p packets.Packet) (packets.Packet, error) {
			if t.player != nil {
				t.player.pushes.acknowledge(p.(*pb.CLGS_PUSHES_SEEN_NOT).LastPush)
			}
			return nil, nil
		},
	}, packets.NOT, packets.CLGS)
}
