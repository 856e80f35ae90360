package lobby

import (
	"encoding/binary"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// messageBytes is the size at which what waits for one shard leaves before the flush.
const messageBytes = 128 << 10

// outgoing is what waits for the clients of one shard.
type outgoing struct {
	message clusterpb.GSGS_ROOM_OUT_NOT
	bytes   int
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
	if o := l.outbox[to.Shard]; o != nil && o.bytes >= messageBytes {
		l.Flush(t)
	}
	o := l.outbox[to.Shard]
	if o == nil {
		o = new(outgoing)
		l.outbox[to.Shard] = o
	}
	items := o.message.Items
	if len(items) == 0 || &items[len(items)-1].Frame[0] != &frame[0] {
		items, o.bytes = append(items, &clusterpb.GSGS_ROOM_OUT_NOT_Item{Frame: frame, Room: room}), o.bytes+len(frame)+len(room)
	}
	last := items[len(items)-1]
	last.Players, o.message.Items, o.bytes = append(last.Players, to.Player), items, o.bytes+binary.MaxVarintLen64
}

// Flush sends what has been streamed. It follows every call of a play or a route by itself.
func (l *Lobby) Flush(t *user.Turn) {
	for shard, o := range l.outbox {
		user.Post(t, shard, &o.message)
	}
	clear(l.outbox)
}

func (l *Lobby) streamed(_ *user.Turn, out *clusterpb.GSGS_ROOM_OUT_NOT) error {
	for _, item := range out.Items {
		for _, player := range item.Players {
			if v := l.visits.Peek(player); item.Room == "" || v != nil && v.Room == item.Room {
				l.Shard.Players.StreamFrame(player, item.Frame)
			}
		}
	}
	return nil
}
