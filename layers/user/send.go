package user

import (
	"github.com/lamina-mmo/lamina/internal/clusterpb"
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
// Send fails with NOT_FOUND if its one player is offline, and with UNAVAILABLE if a server does not answer.
//
// A packet for a crowd crosses the cluster once for each server, and is encoded
// once. Clients that are between connections miss it.
func Send(t *Turn, to Address, p packets.Packet) error {
	return t.sendAll(p, "", to)
}

// SendAll is [Send] to several addresses side by side. It passes over players who are offline.
func SendAll(t *Turn, p packets.Packet, to ...Address) error {
	return t.sendAll(p, packets.NotFound, to...)
}

// sendAll returns a failure, unless each has the harmless code.
func (t *Turn) sendAll(p packets.Packet, harmless string, to ...Address) (err error) {
	// The list may differ when the request is resent, so all share one origin.
	frame, origin := oneWay(p), t.nextOrigin()
	var exchanges []*exchange
	for _, address := range to {
		exchanges = t.layer.appendMessages(exchanges, address, frame, origin)
	}
	t.exchangeAll(func(_ *clusterpb.Envelope, failure error) {
		if failure != nil && (harmless == "" || packets.CodeOf(failure) != harmless) {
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

// Post sends a server or a shard a packet for its handler registered with [Listen], once,
// and it may be lost. It is for state that is sent again and again in any case.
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

// Ask sends a request and parks the turn until the answer: from a player's handler
// registered with [Answer], or from a member's registered with [Serve]. It fails
// with NOT_FOUND if the player is offline, with UNAVAILABLE if nobody takes the
// request, and with OUTCOME_UNKNOWN if a member does and then falls silent.
func Ask[Ack packets.Packet](t *Turn, to Address, req packets.Request[Ack]) (ack Ack, err error) {
	x := &exchange{to: to, kind: clusterpb.Envelope_REQUEST, frame: encode(req)}
	switch to.reach {
	case allServers:
		panic("user: Ask needs the address of one player or one member")
	case oneServer, leader:
		key := t.nextKey()
		x.origin = &clusterpb.Origin{Player: key.Player, Epoch: key.Epoch, Login: key.Login, Seq: key.Seq, Index: key.Index}
	}
	reply, err := t.exchange(x)
	t.replayed = t.replayed || reply.GetReplayed()
	if t.player != nil && packets.CodeOf(err) == packets.Replaced {
		t.layer.leave(t.player, closeReplaced)
	}
	if err != nil {
		return ack, err
	}
	_, body, _, _ := packets.CutFrame(reply.Frame)
	ack = req.NewAck()
	return ack, packets.Decode(ack, body)
}

// nextOrigin names the turn's next message. Under a client's request, a second
// run of the turn gives the same names, on any server.
func (t *Turn) nextOrigin() *clusterpb.Origin {
	t.mustRun()
	t.messages++
	if o := t.asker.GetOrigin(); o.GetPlayer() != 0 {
		return &clusterpb.Origin{Player: o.Player, Login: o.Login, Seq: o.Seq, Index: -(o.Index<<20 + t.messages)}
	}
	if p := t.player; p != nil && t.job.seq != noSeq && t.conn == nil {
		return &clusterpb.Origin{Player: p.Player, Login: p.First, Seq: t.job.seq, Index: t.messages}
	}
	c := &t.layer.cluster
	c.lastExchange++
	return &clusterpb.Origin{Login: int64(c.incarnation), Seq: int64(c.lastExchange)}
}

// MessageID returns a new id, which looks random. A request that is resent gets
// the same ids again, on any server.
func (l *Layer) MessageID(t *Turn) int64 { return int64(messageID(t.nextOrigin())) }

// messageID boils an origin down to 64 bits, alike on every server.
func messageID(o *clusterpb.Origin) (id uint64) {
	for _, part := range [...]int64{o.GetPlayer(), o.GetLogin(), o.GetSeq(), o.GetIndex()} {
		// The steps of SplitMix64.
		id += uint64(part) + 0x9e3779b97f4a7c15
		id = (id ^ id>>30) * 0xbf58476d1ce4e5b9
		id = (id ^ id>>27) * 0x94d049bb133111eb
		id ^= id >> 31
	}
	return id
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
