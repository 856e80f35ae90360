package user

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/internal/names"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// maxMessageBytes bounds a packet between members, within what NATS carries.
const maxMessageBytes = 512 << 10

// An Address is a player, wherever it is, or a member of the cluster.
type Address struct {
	player   int64
	nameKey  string
	member   string
	patience time.Duration
}

// Player addresses the player with this id.
func Player(id int64) Address { return Address{player: id} }

// Named addresses the player with this name, in any case or Unicode form.
func Named(name string) Address { return Address{nameKey: names.Key(name)} }

// NameKey returns the form in which names are compared, which is the one in the
// name_key column of lamina.players.
func NameKey(name string) string { return names.Key(name) }

// Server addresses a game server, which may be this one.
func Server(id string) Address { return Address{member: id} }

// Center addresses the center.
func Center() Address { return Address{member: queue.ToCenter} }

// Within returns a with a time limit of its own, in place of cluster.request_timeout.
func (a Address) Within(d time.Duration) Address {
	a.patience = d
	return a
}

// Send gives a player a one-way packet, and parks the turn until the player's
// server has it. A GSCL packet is pushed to the player's client; a GSGS or CSGS
// packet goes to the handler registered with [Receive]. The turn never waits for
// that handler.
//
// The packet is sent again until it is acknowledged, and arrives once, also if
// the client resends the request that caused it. Send fails with NOT_FOUND if
// the player is offline, and with UNAVAILABLE if that cannot be told.
func Send(t *Turn, to Address, p packets.Packet) error {
	_, err := t.exchange(t.message(to, oneWay(p)))
	return err
}

// SendAll is [Send] to several players at once. It passes over those offline.
func SendAll(t *Turn, to []int64, p packets.Packet) (err error) {
	frame := oneWay(p)
	// The list may differ when the request is resent, so all share one origin.
	origin := t.nextOrigin()
	exchanges := make([]*exchange, len(to))
	for i, id := range to {
		exchanges[i] = &exchange{to: Player(id), kind: clusterpb.Envelope_MESSAGE, frame: frame, origin: origin}
	}
	t.exchangeAll(func(_ *clusterpb.Envelope, failure error) {
		if failure != nil && packets.CodeOf(failure) != packets.NotFound {
			err = failure
		}
	}, exchanges...)
	return err
}

// Notify is [Send] without the wait, and so without the outcome. Two packets may
// arrive in either order.
func Notify(t *Turn, to Address, p packets.Packet) {
	x := t.message(to, oneWay(p))
	x.done = func(*clusterpb.Envelope, error) {}
	t.layer.exchange(x)
}

// Whereabouts says where a player is online.
type Whereabouts struct {
	Player int64
	Name   string
	Server string
}

// Locate finds a player on any server. It fails as [Send] does.
func Locate(t *Turn, who Address) (Whereabouts, error) {
	reply, err := t.exchange(&exchange{to: who.mustBePlayer(), kind: clusterpb.Envelope_MESSAGE})
	if err != nil {
		return Whereabouts{}, err
	}
	return Whereabouts{Player: reply.Player, Name: reply.Name, Server: reply.From}, nil
}

// Broadcast sends a one-way packet to every server, once and at best effort. A
// GSCL packet is pushed to each connected player; any other goes to the handler
// registered with [Listen].
func Broadcast(t *Turn, p packets.Packet) {
	t.mustRun()
	e := &clusterpb.Envelope{Kind: clusterpb.Envelope_BROADCAST, Frame: oneWay(p)}
	t.layer.mailAll(e)
	t.layer.mail(t.layer.cfg.ID, e)
}

// Ask sends a request to a member, whose handler is registered with [Serve], and
// parks the turn until the answer. It fails with UNAVAILABLE if the member does
// not take the request, and with OUTCOME_UNKNOWN if it does and then falls silent.
func Ask[Ack packets.Packet](t *Turn, to Address, req packets.Request[Ack]) (ack Ack, err error) {
	if to.member == "" {
		panic("user: Ask needs the address of a server or of the center")
	}
	key := t.nextKey()
	reply, err := t.exchange(&exchange{
		to: to, kind: clusterpb.Envelope_REQUEST, frame: encode(req),
		origin: &clusterpb.Origin{Player: key.Player, Epoch: key.Epoch, Login: key.Login, Seq: key.Seq, Index: key.Index},
	})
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

func (a Address) mustBePlayer() Address {
	if a.member != "" {
		panic("user: this needs the address of a player")
	}
	return a
}

func (t *Turn) message(to Address, frame []byte) *exchange {
	return &exchange{to: to.mustBePlayer(), kind: clusterpb.Envelope_MESSAGE, frame: frame, origin: t.nextOrigin()}
}

// nextOrigin names the turn's next message. Under a client's request, a second
// run of the turn gives the same names, on any server.
func (t *Turn) nextOrigin() *clusterpb.Origin {
	t.mustRun()
	t.messages++
	if o := t.asker.GetOrigin(); o.GetPlayer() != 0 {
		return &clusterpb.Origin{Player: o.Player, Login: o.Login, Seq: o.Seq, Index: -(o.Index<<20 + t.messages)}
	}
	if p := t.player; p != nil && t.job.seq != noSeq {
		return &clusterpb.Origin{Player: p.Player, Login: p.First, Seq: t.job.seq, Index: t.messages}
	}
	c := &t.layer.cluster
	c.lastExchange++
	return &clusterpb.Origin{Login: int64(c.incarnation), Seq: int64(c.lastExchange)}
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
