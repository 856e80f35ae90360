package engine

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/packets"
)

// This file has what a turn sends to other turns. messages.go has the receiving side.

// maxMessageBytes bounds a packet between nodes, within what NATS carries.
const maxMessageBytes = 512 << 10

var errTooLarge = packets.Errorf(packets.BadRequest, "a request for an actor, a zone or a room has at most 512 KiB")

// An Address wraps a cluster.Address, so that user.Address, which is defined as this type, shows no fields.
type Address struct{ to cluster.Address }

// AddressOf wraps an address.
func AddressOf(to cluster.Address) Address { return Address{to} }

// Unwrap undoes AddressOf.
func (a Address) Unwrap() cluster.Address { return a.to }

// Ask sends a request and parks the turn until the answer comes.
func Ask[Ack packets.Packet](t *Turn, to cluster.Address, req packets.Request[Ack]) (ack Ack, err error) {
	if to.Reach == cluster.AllServers {
		panic("user: Ask needs the address of one player, one actor or one server")
	}
	if tooLargeToForward(req) {
		return ack, errTooLarge
	}
	reply, err := t.ask(&cluster.Exchange{To: to, Kind: clusterpb.Envelope_REQUEST, Frame: encode(req)})
	if err != nil {
		return ack, err
	}
	_, body, _, _ := packets.CutFrame(reply.Frame)
	ack = req.NewAck()
	return ack, packets.Decode(ack, body)
}

// ask is the one way in which a request is forwarded. If its handler may write, the request counts as one of the turn's writes.
func (t *Turn) ask(x *cluster.Exchange) (reply *clusterpb.Envelope, err error) {
	t.mustWait()
	defer func() { t.spend(time.Duration(reply.GetCostUs()) * time.Microsecond) }()
	x.To.ReadOnly = x.To.ReadOnly || t.asker().GetReadOnly()
	if x.To.Reach == cluster.OnePlayer || x.To.ReadOnly {
		return t.exchange(x)
	}
	unclaimed := t.beforeCall() != nil
	x.Origin = writes.OriginOf(t.nextKey())
	// The handler may well need no database, so it runs even if it will not be able to write.
	x.Unsaved = unclaimed || t.mayWrite() != nil || t.saveAhead() != nil
	reply, err = t.exchange(x)
	o := x.Outcome(reply, err)
	if o.Unknown && packets.CodeOf(err) != packets.StaleSeq && reply.GetCode() != packets.OutcomeUnknown {
		err = errUnanswered
	}
	t.writes.Add(o, nil)
	t.heed(err)
	t.heedDeposed(err)
	return reply, err
}

// Send sends a one-way packet to each address, and parks the turn until the servers concerned have it.
// With skipOffline, a player who is offline is no failure.
func (t *Turn) Send(p packets.Packet, skipOffline bool, to ...cluster.Address) (err error) {
	// The list may differ when the request is resent, so all share one origin.
	frame, origin := oneWay(p), t.nextOrigin()
	var exchanges []*cluster.Exchange
	for _, address := range to {
		exchanges = t.shard.exchanges.AppendOneWay(exchanges, address, frame, origin)
	}
	for _, x := range exchanges {
		x.Overlaps = len(to) > 1
	}
	t.exchangeAll(func(_ *clusterpb.Envelope, failure error) {
		if failure != nil && (!skipOffline || packets.CodeOf(failure) != packets.NotFound) {
			err = failure
		}
	}, exchanges...)
	return err
}

// Notify is Send without the wait.
func (t *Turn) Notify(to cluster.Address, p packets.Packet) {
	for _, x := range t.shard.exchanges.AppendOneWay(nil, to, oneWay(p), t.nextOrigin()) {
		t.start(x)
	}
}

// start sends the first attempt at one of the turn's messages.
func (t *Turn) start(x *cluster.Exchange) {
	if x.To.Reach == cluster.OneActor {
		if !ValidKey(x.To.Actor.Key) {
			x.End(nil, errBadKey)
			return
		}
		x.Caller = t.asCaller()
	}
	t.shard.exchanges.Start(x)
}

// NotifyOrNudge sends a packet to one player, as Notify does. If the player is too busy to take it,
// the player gets a nudge instead: a message that makes it read its friends, blocks and stored whispers
// again, and that a full mailbox does not refuse. Use it only for news that such a read would find.
func (t *Turn) NotifyOrNudge(to cluster.Address, p packets.Packet) {
	exchanges, origin := t.shard.exchanges, t.nextOrigin()
	send := func(p packets.Packet, done func(*clusterpb.Envelope, error)) {
		exchanges.Start(&cluster.Exchange{To: to, Kind: clusterpb.Envelope_MESSAGE, Frame: oneWay(p), Origin: origin, Done: done})
	}
	send(p, func(_ *clusterpb.Envelope, err error) {
		if packets.CodeOf(err) == packets.Busy {
			send(&clusterpb.GSGS_SOCIAL_NOT{}, nil)
		}
	})
}

// Post sends a server or a shard a one-way packet, once. It may be lost.
func (t *Turn) Post(server string, p packets.Packet) {
	t.mustRun()
	t.shard.Cluster.Send(server, &clusterpb.Envelope{Kind: clusterpb.Envelope_POST, Frame: oneWay(p)})
}

// Locate finds a player on any server, and returns the answer of the shard that has it.
func (t *Turn) Locate(who cluster.Address) (*clusterpb.Envelope, error) {
	if who.Reach != cluster.OnePlayer {
		panic("user: Locate needs the address of a player")
	}
	return t.exchange(&cluster.Exchange{To: who, Kind: clusterpb.Envelope_MESSAGE})
}

// exchangeAll runs the exchanges side by side, and parks t until all have ended.
func (t *Turn) exchangeAll(done func(*clusterpb.Envelope, error), exchanges ...*cluster.Exchange) {
	t.mustWait()
	forActor := t.forActor()
	if forActor && slices.ContainsFunc(exchanges, func(x *cluster.Exchange) bool {
		return x.To.Reach == cluster.OnePlayer || x.To.Reach == cluster.OneActor
	}) {
		panic("user: an actor cannot wait for a player or another actor, which may be waiting for it; use Notify or a job")
	}
	open, parked := len(exchanges), false
	for _, x := range exchanges {
		x.ForActor = forActor
		x.Done = func(reply *clusterpb.Envelope, err error) {
			done(reply, err)
			open--
			if open == 0 && parked {
				t.wake()
			}
		}
		t.start(x)
	}
	if open == 0 {
		return
	}
	parked = true
	waited := t.park("the cluster", exchanges[0].To.String())
	if t.mailbox != nil {
		t.mailbox.excuseWait(waited)
	}
}

// exchange runs x, and parks t until it has ended.
func (t *Turn) exchange(x *cluster.Exchange) (reply *clusterpb.Envelope, err error) {
	t.exchangeAll(func(r *clusterpb.Envelope, e error) { reply, err = r, e }, x)
	return reply, err
}

func oneWay(p packets.Packet) []byte {
	if info := p.PacketInfo(); info.Kind != packets.NOT || info.Route == packets.CLGS || info.Route == packets.CLCL {
		panic("user: only a server's ..._NOT can be sent one way, not " + info.Name)
	}
	return encode(p)
}

// tooLargeToForward reports whether p comes from a client, and is larger than nodes can send each other.
// The limits.frame_bytes setting may let such a packet in.
func tooLargeToForward(p packets.Packet) bool {
	return p.PacketInfo().Route == packets.CLGS && packets.HeaderSize+p.SizeVT() > maxMessageBytes
}

func encode(p packets.Packet) []byte {
	frame := packets.AppendFrame(nil, p, 0)
	if len(frame) > maxMessageBytes {
		panic("user: " + p.PacketInfo().Name + " is larger than the 512 KiB that nodes can send each other")
	}
	return frame
}
