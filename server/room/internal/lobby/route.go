package lobby

import (
	"encoding/binary"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// letterBytes is the size at which what waits for one shard leaves before the flush.
const letterBytes = 128 << 10

// A route is a handler at a room's home, with its types erased.
type route func(t *user.Turn, r *Room, from *Peer, body []byte) (packets.Packet, error)

// Route has a client's one-way packet carried to a room's home, where fn takes it, and
// may not wait. It may be lost on the way. roomOf reads the room's id from the packet; if
// it is nil or gives "", that is the sender's own room. fn must check who the sender is.
func Route[T any, P packets.Pointer[T]](l *Lobby, roomOf func(P) string, fn func(t *user.Turn, r *Room, from *Peer, p P)) {
	l.routes[P(nil).PacketInfo().ID] = func(t *user.Turn, r *Room, from *Peer, body []byte) (packets.Packet, error) {
		p := P(new(T))
		err := packets.Decode(p, body)
		if err == nil {
			r.guard(t, func() { fn(t, r, from, p) })
		}
		return nil, err
	}
	user.ReceiveNow(l.feature, func(_ *struct{}, t *user.Turn, p P) error {
		if room := target(l, t, roomOf, p); l.Layer.Cluster.IsShard(Home(room)) {
			from := l.Peer(t)
			from.Name = t.Name()
			user.Post(t, Home(room), &clusterpb.GSGS_ROOM_IN_NOT{Room: room, Peer: from, Frame: packets.AppendFrame(nil, p, 0)})
		}
		return nil
	})
}

// Request is the REQ *T that an Ack answers.
type Request[T any, Ack packets.Packet] interface {
	*T
	packets.Request[Ack]
}

// RouteRequest is [Route] for a request. fn may wait, after which the room may have
// changed or closed. Its writes count as the sender's.
func RouteRequest[T any, Req Request[T, Ack], Ack packets.Packet](l *Lobby, roomOf func(Req) string, fn func(t *user.Turn, r *Room, from *Peer, req Req) (Ack, error)) {
	l.routes[Req(nil).PacketInfo().ID] = func(t *user.Turn, r *Room, from *Peer, body []byte) (packets.Packet, error) {
		req := Req(new(T))
		if err := packets.Decode(req, body); err != nil {
			return nil, err
		}
		return fn(t, r, from, req)
	}
	user.Handle(l.feature, func(_ *struct{}, t *user.Turn, req Req) (Ack, error) {
		room, ack := target(l, t, roomOf, req), req.NewAck()
		if room == "" {
			return ack, errNotInRoom
		}
		reply, err := AskHome(t, room, &clusterpb.GSGS_ROOM_ASK_REQ{Room: room, Peer: l.Peer(t), Frame: packets.AppendFrame(nil, req, 0)})
		if err != nil {
			return ack, err
		}
		_, body, _, _ := packets.CutFrame(reply.Frame)
		return ack, packets.Decode(ack, body)
	})
}

func target[P any](l *Lobby, t *user.Turn, roomOf func(P) string, p P) string {
	if roomOf != nil && roomOf(p) != "" {
		return roomOf(p)
	}
	return l.Current(t)
}

func (l *Lobby) heard(t *user.Turn, in *clusterpb.GSGS_ROOM_IN_NOT) error {
	_, err := l.dispatch(t, in.Room, in.Peer, in.Frame)
	return err
}

func (l *Lobby) asked(t *user.Turn, req *clusterpb.GSGS_ROOM_ASK_REQ) (*clusterpb.GSGS_ROOM_ASK_ACK, error) {
	ack, err := l.dispatch(t, req.Room, req.Peer, req.Frame)
	if err != nil {
		return nil, err
	}
	return &clusterpb.GSGS_ROOM_ASK_ACK{Frame: packets.AppendFrame(nil, ack, 0)}, nil
}

func (l *Lobby) dispatch(t *user.Turn, room string, from *Peer, frame []byte) (packets.Packet, error) {
	defer l.Flush(t)
	h, body, _, _ := packets.CutFrame(frame)
	switch r, handle := l.rooms[room], l.routes[h.ID]; {
	case r == nil:
		return nil, errNoRoom
	case handle == nil:
		return nil, packets.Errorf(packets.Unavailable, "the room's server does not know this packet")
	default:
		return handle(t, r, from, body)
	}
}

// outgoing is what waits for the clients of one shard.
type outgoing struct {
	letter clusterpb.GSGS_ROOM_OUT_NOT
	bytes  int
}

// Stream sends members a packet that may be lost or overtaken. It is encoded once, and
// crosses the cluster once for each shard. What must arrive goes by [user.Notify].
func (r *Room) Stream(t *user.Turn, p packets.Packet, to ...*Member) {
	frame := packets.AppendFrame(nil, p, 0)
	for _, m := range to {
		r.lobby.stream(t, r.ID, frame, m.Peer)
	}
}

// StreamTo is [Room.Stream] for a player who need not be a member.
func (l *Lobby) StreamTo(t *user.Turn, p packets.Packet, to *Peer) {
	l.stream(t, "", packets.AppendFrame(nil, p, 0), to)
}

func (l *Lobby) stream(t *user.Turn, room string, frame []byte, to *Peer) {
	if o := l.outbox[to.Shard]; o != nil && o.bytes >= letterBytes {
		l.Flush(t)
	}
	o := l.outbox[to.Shard]
	if o == nil {
		o = new(outgoing)
		l.outbox[to.Shard] = o
	}
	items := o.letter.Items
	if len(items) == 0 || &items[len(items)-1].Frame[0] != &frame[0] {
		items, o.bytes = append(items, &clusterpb.GSGS_ROOM_OUT_NOT_Item{Frame: frame, Room: room}), o.bytes+len(frame)+len(room)
	}
	last := items[len(items)-1]
	last.Players, o.letter.Items, o.bytes = append(last.Players, to.Player), items, o.bytes+binary.MaxVarintLen64
}

// Flush sends what has been streamed. It follows every call of a play or a route by itself.
func (l *Lobby) Flush(t *user.Turn) {
	for shard, o := range l.outbox {
		user.Post(t, shard, &o.letter)
	}
	clear(l.outbox)
}

func (l *Lobby) streamed(_ *user.Turn, out *clusterpb.GSGS_ROOM_OUT_NOT) error {
	for _, item := range out.Items {
		for _, player := range item.Players {
			if item.Room == "" || l.visits[player].room == item.Room {
				l.Layer.Players.StreamFrame(player, item.Frame)
			}
		}
	}
	return nil
}
