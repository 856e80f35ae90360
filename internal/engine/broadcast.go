package engine

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// The latest broadcasts are kept, for players who were between servers.
const (
	keepBroadcasts      = 10 * time.Second
	maxKeptBroadcasts   = 1024
	trimBroadcastsEvery = 500 * time.Millisecond
)

// broadcasts hands out the packets that are for all of a shard's players, or for a channel.
type broadcasts struct {
	shard  *Shard
	seen   cluster.Recent[uint64, struct{}]
	latest []broadcast
}

type broadcast struct {
	*clusterpb.Envelope
	id uint64 // identifies the message together with its address
	at time.Time
}

func (all *broadcasts) trim() {
	oldest := all.shard.clock.Now().Add(-keepBroadcasts)
	for len(all.latest) > maxKeptBroadcasts || len(all.latest) > 0 && all.latest[0].at.Before(oldest) {
		all.latest[0], all.latest = broadcast{}, all.latest[1:]
	}
}

// ids returns the ids of the broadcasts that are kept.
func (all *broadcasts) ids() []uint64 {
	ids := make([]uint64, len(all.latest))
	for i, b := range all.latest {
		ids[i] = b.id
	}
	return ids
}

func (all *broadcasts) open(e *clusterpb.Envelope) *packets.Error {
	s := all.shard
	if !forClient(e.Frame) {
		switch it, refusal := s.unpack(e.Frame, packets.NOT, ForShard, ForPlayer); {
		case refusal != nil:
			return refusal
		case it.handler.Audience == ForShard:
			return all.once(writes.MessageID(e.Origin), func() *packets.Error { return s.listen(it) })
		}
	}
	b := broadcast{e, broadcastID(e), s.clock.Now()}
	return all.once(b.id, func() *packets.Error {
		all.latest = append(all.latest, b)
		all.trim()
		receivers := s.Players.byID
		if e.Channel != "" {
			receivers = s.Players.channels[e.Channel]
		}
		for _, p := range receivers {
			p.show(b)
		}
		return nil
	})
}

// broadcastID tells apart the addresses that one SendAll broadcasts its packet to.
func broadcastID(e *clusterpb.Envelope) uint64 {
	return writes.Mix(int64(writes.MessageID(e.Origin)), cluster.Hash(e.Channel+"\x00"+e.Name), e.Player)
}

// once calls take unless the message with this id has been taken before. A message that is refused may be sent again.
func (all *broadcasts) once(id uint64, take func() *packets.Error) *packets.Error {
	if _, repeat := all.seen.Get(id); repeat {
		return nil
	}
	refusal := take()
	if refusal == nil {
		all.seen.Put(id, struct{}{})
	}
	return refusal
}

// show gives a broadcast to one of its receivers. A push goes out unnumbered, and
// shares its bytes with all the others.
func (p *player) show(b broadcast) {
	leftOut := b.Player == p.Player || b.Player == 0 && b.Name == p.nameKey
	if p.phase == loading || leftOut || p.arrival.had(b.id) || p.ignores(b.Sender) {
		return
	}
	push := forClient(b.Frame)
	if push && b.Channel != "" {
		p.noteChannel()
	}
	if push && p.conn == nil || !push && p.phase != playing {
		return
	}
	if b.Overlapping {
		if p.memory.HasReceived(writes.MessageID(b.Origin)) {
			return
		}
		p.memory.MarkReceived(writes.MessageID(b.Origin))
	}
	if !push {
		_ = p.handle(b.Frame) // one full mailbox must not fail the whole broadcast
		return
	}
	p.notePush(b.Frame)
	p.shard.out.depart(queue.Departure{Conn: p.conn.id, Frames: b.Frame, Bulk: true})
}

// noteChannel remembers that a channel has a push for the player, which its client may miss.
func (p *player) noteChannel() {
	now := max(p.shard.clock.Uptime(), 1)
	p.memory.Pushes.NoteChannel(now)
	if p.exit != nil && p.conn == nil && p.exit.missedChannelAt == 0 {
		p.exit.missedChannelAt = now
	}
}

// An arrival says which broadcasts a player that has just moved in had on its old server.
type arrival struct {
	since time.Time // it may have missed broadcasts from then on
	ids   []uint64  // sorted
}

func (a *arrival) had(id uint64) bool {
	if a == nil {
		return false
	}
	_, found := slices.BinarySearch(a.ids, id)
	return found
}

// catchUp shows a player that has just moved in the broadcasts that it missed.
func (all *broadcasts) catchUp(p *player) {
	if p.arrival == nil || p.arrival.since.IsZero() {
		return
	}
	// If the list is full, the old server's list may lack the older half of it.
	for _, b := range all.latest[max(0, len(all.latest)-maxKeptBroadcasts/2):] {
		if !b.at.Before(p.arrival.since) && (b.Channel == "" || slices.Contains(p.channels, b.Channel)) {
			p.show(b)
		}
	}
	p.arrival.since = time.Time{}
	// For a while, a broadcast that the player had on its old server may still be on its way here.
	all.shard.clock.After(max(all.shard.cfg.RequestTimeout, keepBroadcasts), func() { p.arrival = nil })
}
