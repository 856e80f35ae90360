package user

import (
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// maxMessageBytes bounds a packet between members, within what NATS carries.
const maxMessageBytes = 512 << 10

// Send sends a one-way packet, and parks the turn until the servers concerned
// have it. A GSCL packet is pushed to clients. A GSGS packet goes to each player's
// handler, if it was registered with [Receive], or once to each shard's, if with
// [Listen]. The turn never waits for a handler.
//
// The packet is sent again until it is acknowledged, and arrives once, also if
// the client resends the request that caused it, unless a server crashes meanwhile.
// Send fails with NOT_FOUND if its one player is offline, with UNAVAILABLE if a server does
// not answer, and with the server's own error, such as BUSY, if one refuses the packet.
//
// A packet for a crowd crosses the cluster once for each server, and is encoded
// once. Clients that are between connections miss it.
func Send(t *Turn, to Address, p packets.Packet) error { return t.sendAll(p, false, to) }

// SendAll is [Send] to several addresses side by side. It passes over players who are
// offline, and a player whom several of the addresses reach gets the packet once.
func SendAll(t *Turn, p packets.Packet, to ...Address) error { return t.sendAll(p, true, to...) }

func (t *Turn) sendAll(p packets.Packet, skipOffline bool, to ...Address) (err error) {
	// The list may differ when the request is resent, so all share one origin.
	frame, origin := oneWay(p), t.nextOrigin()
	var exchanges []*exchange
	for _, address := range to {
		exchanges = t.layer.appendMessages(exchanges, address, frame, origin)
	}
	for _, x := range exchanges {
		x.overlaps = len(to) > 1
	}
	t.exchangeAll(func(_ *clusterpb.Envelope, failure error) {
		if failure != nil && (!skipOffline || packets.CodeOf(failure) != packets.NotFound) {
			err = failure
		}
	}, exchanges...)
	return err
}

// Notify is [Send] without the wait, and so without the outcome. If one has to be
// sent again, two packets may arrive in either order.
func Notify(t *Turn, to Address, p packets.Packet) {
	for _, x := range t.layer.appendMessages(nil, to, oneWay(p), t.nextOrigin()) {
		x.done = func(*clusterpb.Envelope, error) {}
		t.layer.exchange(x)
	}
}

// NotifyOrNudge sends a packet to one player, as [Notify] does. If the player is too busy to take it,
// the player gets a nudge instead: a message that makes it read its friends, blocks and stored whispers
// again, and that a full mailbox does not refuse. Use it only for news that such a read would find.
func (l *Layer) NotifyOrNudge(t *Turn, to Address, p packets.Packet) {
	origin := t.nextOrigin()
	send := func(p packets.Packet, done func(*clusterpb.Envelope, error)) {
		l.exchange(&exchange{to: to, kind: clusterpb.Envelope_MESSAGE, frame: oneWay(p), origin: origin, done: done})
	}
	send(p, func(_ *clusterpb.Envelope, err error) {
		if packets.CodeOf(err) == packets.Busy {
			send(&clusterpb.GSGS_SOCIAL_NOT{}, func(*clusterpb.Envelope, error) {})
		}
	})
}

// Post sends a server or a shard a packet for its handler registered with [Listen], once,
// and it may be lost. It is for state that is sent again and again in any case.
// A packet for an id that no known server or shard has is dropped, and counted as unsent.
func Post(t *Turn, server string, p packets.Packet) {
	t.mustRun()
	t.layer.mail(server, &clusterpb.Envelope{Kind: clusterpb.Envelope_POST, Frame: oneWay(p)})
}

// appendMessages adds the exchanges that take a one-way frame to an address.
func (l *Layer) appendMessages(list []*exchange, to Address, frame []byte, origin *clusterpb.Origin) []*exchange {
	switch to.reach {
	case onePlayer:
		return append(list, &exchange{to: to, kind: clusterpb.Envelope_MESSAGE, frame: frame, origin: origin})
	case leader:
		panic("user: the center takes only requests")
	}
	shards := l.cluster.shardsAt(to.member) // just "", if it is for all servers
	if to.resident != 0 {
		shards = []string{home(shards, to.resident)}
	}
	for _, to.member = range shards {
		list = append(list, &exchange{to: to, kind: clusterpb.Envelope_BROADCAST, frame: frame, origin: origin})
	}
	return list
}

// Whereabouts says where a player is online.
type Whereabouts struct {
	Player int64
	Name   string
	Server string
	Shard  string
}

// Locate finds a player on any server. It fails as [Send] does.
func Locate(t *Turn, who Address) (Whereabouts, error) {
	if who.reach != onePlayer {
		panic("user: Locate needs the address of a player")
	}
	reply, err := t.exchange(&exchange{to: who, kind: clusterpb.Envelope_MESSAGE})
	if err != nil {
		return Whereabouts{}, err
	}
	return Whereabouts{Player: reply.Player, Name: reply.Name, Server: queue.MemberOf(reply.From), Shard: reply.From}, nil
}

func oneWay(p packets.Packet) []byte {
	if info := p.PacketInfo(); info.Kind != packets.NOT || info.Route == packets.CLGS || info.Route == packets.CLCL {
		panic("user: only a server's ..._NOT can be sent one way, not " + info.Name)
	}
	return encode(p)
}

func encode(p packets.Packet) []byte {
	frame := packets.AppendFrame(nil, p, 0)
	if len(frame) > maxMessageBytes {
		panic("user: " + p.PacketInfo().Name + " is larger than the 512 KiB that members can send each other")
	}
	return frame
}
