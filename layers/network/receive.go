package network

import (
	"math"
	"slices"

	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// smallDelivery is the most that one read brings in ordinary play.
const smallDelivery = 512

var (
	helloID  = (*pb.CLGS_HELLO_REQ)(nil).PacketInfo().ID
	resumeID = (*pb.CLGS_RESUME_REQ)(nil).PacketInfo().ID

	errBusy          = packets.Errorf(packets.Busy, "the server is overloaded")
	errResendRefused = packets.Errorf(packets.OutcomeUnknown, "the server could not take this resend, and the request may have run before")
	errFlooding      = packets.Errorf(packets.RateLimited, "kept sending far too fast")

	resendRefusedFrame = packets.AppendFrame(nil, &pb.GSCL_ERROR_ACK{Code: errResendRefused.Code, Message: errResendRefused.Message}, 0)
	tooFastFrame       = packets.AppendFrame(nil, &pb.GSCL_ERROR_ACK{Code: packets.RateLimited, Message: "sent too fast"}, 0)
)

// receive takes the next bytes of a connection's stream of frames, and may
// overwrite them. A flush must follow.
func (l *loop) receive(c *conn, data []byte) {
	if len(c.partial) > 0 {
		c.partial = append(c.partial, data...)
		data = c.partial
	}
	admitted, rest, fault := l.filterFrames(c, data)
	// A flooder is about to be disconnected, so its last frames are not worth running.
	if len(admitted) > 0 && fault != errFlooding {
		c.note("read", admitted)
		l.deliver(c, admitted, false)
	}
	switch {
	case fault != nil:
		l.expel(c, fault)
	case len(rest) == 0:
		c.partial = nil
	case len(rest) < len(data) || len(c.partial) == 0:
		// In the remaining case rest is c.partial already. To copy it then would be quadratic for a frame that comes byte by byte.
		c.partial = append([]byte(nil), rest...)
	}
}

// filterFrames goes through the whole frames in data, and moves those that are for the
// user layer to its front. A fault ends the connection, after what came before it.
func (l *loop) filterFrames(c *conn, data []byte) (admitted, rest []byte, fault *packets.Error) {
	admitted, rest = data[:0], data
	for len(rest) >= packets.HeaderSize {
		h, body, next, whole := packets.CutFrame(rest)
		fault = l.checkHeader(c, h, packets.Flags(rest))
		if fault != nil || !whole {
			break
		}
		frame := rest[:len(rest)-len(next)]
		rest = next
		c.deadline = l.after(l.Limits.IdleTimeout)
		if h.ID == resumeID {
			c.resendsThrough = math.MaxUint32 // until the user layer reports the login's highest seq
		}
		switch {
		case c.state == greeting:
			fault = l.greet(c, h, body)
		case len(frame) > smallDelivery && l.clogged(c):
			c.backlog.refusedBytes += len(frame)
			_ = l.refuse(c, h, errNotReading)
		case l.rates.admit(&c.usage, l.now, len(frame)):
			admitted = append(admitted, frame...)
		default:
			l.refuseTooFast(c, h)
			if !l.rates.tolerate(&c.usage, l.now, len(frame)) {
				fault = errFlooding
			}
		}
		if fault != nil {
			break
		}
	}
	return admitted, rest, fault
}

// checkHeader judges a frame before its body is waited for.
func (l *loop) checkHeader(c *conn, h packets.Header, flags uint8) *packets.Error {
	switch {
	case int64(h.Length) > int64(l.Limits.FrameBytes):
		return packets.Errorf(packets.FrameTooLarge, "a body of %d bytes is over the limit of %d", h.Length, l.Limits.FrameBytes)
	case h.Route != packets.CLGS && h.Route != packets.CLCL:
		return packets.Errorf(packets.BadRequest, "a client cannot send on route %#02x", uint8(h.Route))
	case flags != 0:
		return packets.Errorf(packets.BadRequest, "flags must be 0, not %#02x", flags)
	case c.state == greeting && (h.ID != helloID || h.Route != packets.CLGS):
		return l.refuse(c, h, packets.Errorf(packets.BadRequest, "the first frame must be CLGS_HELLO_REQ"))
	case c.state == open && h.ID == helloID:
		return l.refuse(c, h, packets.Errorf(packets.BadRequest, "CLGS_HELLO_REQ may be sent only once"))
	}
	return nil
}

// greet answers HELLO, and makes the connection known to the user layer.
func (l *loop) greet(c *conn, h packets.Header, body []byte) *packets.Error {
	var hello pb.CLGS_HELLO_REQ
	if fault := l.checkHello(&hello, body); fault != nil {
		return l.refuse(c, h, fault)
	}
	c.version = queue.NewClientVersion(version.Clean(hello.ClientVersion))
	// This Put may fail, unlike the one for Closed: connections can come and go without bound while the user layer is behind.
	if !l.arrivals[c.shard].Put(queue.Arrival{Conn: c.id, Event: queue.Opened, Transport: c.transport, Addr: c.addr, Version: c.version}) {
		return l.refuse(c, h, errBusy)
	}
	c.state, c.usage = open, l.rates.opening(l.now) // the handshakes' bytes do not count against it
	l.outbox.addPacket(c, &pb.GSCL_HELLO_ACK{
		Protocol:    packets.Protocol,
		ServerId:    l.ServerID,
		HeartbeatMs: uint32(l.Limits.IdleTimeout.Milliseconds() / 3),
	}, h.Seq)
	return nil
}

func (l *loop) checkHello(hello *pb.CLGS_HELLO_REQ, body []byte) *packets.Error {
	oldest := l.oldestClient.Load()
	switch err := packets.Decode(hello, body); {
	case err != nil:
		return packets.RefusalOf(err)
	case hello.Protocol != packets.Protocol:
		return packets.Errorf(packets.VersionMismatch, "this server speaks protocol %d, not %d", packets.Protocol, hello.Protocol)
	case hello.Game != "" && hello.Game != l.Game:
		return packets.Errorf(packets.VersionMismatch, "this server runs the game %q, not %.64q", l.Game, hello.Game)
	case oldest.Version != "" && version.Compare(version.Clean(hello.ClientVersion), oldest.Version) < 0:
		l.metrics.outdated.Inc()
		return &packets.Error{Code: packets.VersionMismatch, Message: oldest.Message}
	}
	return nil
}

// deliver hands whole frames to the user layer, or refuses each of them.
func (l *loop) deliver(c *conn, frames []byte, datagram bool) {
	arrival := func(kept []byte) queue.Arrival {
		return queue.Arrival{Conn: c.id, Event: queue.Received, Datagram: datagram, Frames: kept, At: l.meter.readAt}
	}
	if l.arrivals[c.shard].PutCopy(frames, arrival) {
		return
	}
	// A few senders of large frames can use up the queue's bytes. Small frames
	// then bring their own, which the queue's length bounds.
	if len(frames) <= smallDelivery && l.arrivals[c.shard].Put(arrival(slices.Clone(frames))) {
		return
	}
	for len(frames) > 0 {
		h, _, rest, _ := packets.CutFrame(frames)
		_ = l.refuse(c, h, errBusy)
		frames = rest
	}
}

// pass gives connections to other shards. The new one hears of it first, so it is
// ready by the time that the old one hands over.
func (l *loop) pass(passes []queue.Pass) {
	for _, pass := range passes {
		if c := l.conns[pass.Conn]; c != nil && c.state == open {
			l.arrivals[pass.Shard].PutReserved(queue.Arrival{Conn: c.id, Event: queue.Expected, Transport: c.transport, Addr: c.addr, Version: c.version})
			l.arrivals[c.shard].PutReserved(queue.Arrival{Conn: c.id, Event: queue.Passed})
			c.shard = uint8(pass.Shard)
		}
	}
}

// noteLogins learns which seqs each connection's login had used before.
func (l *loop) noteLogins(logins []queue.Login) {
	for _, login := range logins {
		if c := l.conns[login.Conn]; c != nil {
			c.resendsThrough = login.HighestSeq
		}
	}
}

// mayHaveRun reports whether a frame could be the resend of a request that has run. A
// plain refusal would then tell the client, wrongly, that nothing was stored.
func (c *conn) mayHaveRun(h packets.Header) bool {
	return h.Seq != 0 && h.Seq <= c.resendsThrough && h.ID != resumeID
}

// refuse answers a frame that will not be run, and returns the reason.
func (l *loop) refuse(c *conn, h packets.Header, reason *packets.Error) *packets.Error {
	l.metrics.refusals.WithLabelValues(reason.Code).Inc()
	told := reason
	if reason.Code == packets.Busy && c.mayHaveRun(h) {
		told = errResendRefused
	}
	if awaitsAnswer(h) {
		l.outbox.addPacket(c, &pb.GSCL_ERROR_ACK{Code: told.Code, Message: told.Message}, h.Seq)
	}
	return reason
}

// refuseTooFast is refuse with no allocation or look-up, because it runs for each frame of a flood.
func (l *loop) refuseTooFast(c *conn, h packets.Header) {
	l.metrics.tooFast.Inc()
	switch {
	case c.mayHaveRun(h):
		l.outbox.addCopy(c, resendRefusedFrame, h.Seq)
	case awaitsAnswer(h):
		l.outbox.addCopy(c, tooFastFrame, h.Seq)
	}
}

// Seq 0 marks a one-way packet, but HELLO and RESUME may carry any seq.
func awaitsAnswer(h packets.Header) bool { return h.Seq != 0 || h.ID == helloID || h.ID == resumeID }
