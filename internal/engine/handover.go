package engine

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/session"
)

// A player who moves takes along what only its old server knew: the pushes and
// answers that its client may have missed, and which messages it has had. While
// it is on its way, the old server tells senders to try again.

// moveTime is how long a player may take from leaving one server to being listed on the next.
const moveTime = 3 * time.Second

// noteMove says that the player is about to be on another server, or on this one anew.
func (p *player) noteMove() {
	moved, now := &p.shard.Players.moved, p.shard.clock.Now()
	moved.Put(cluster.Identity{ID: p.Player}, now)
	moved.Put(cluster.Identity{NameKey: p.nameKey}, now)
}

func (all *PlayerIndex) isMoving(who cluster.Identity) bool {
	at, moved := all.moved.Get(who)
	return moved && all.shard.clock.Now().Sub(at) < moveTime
}

// handover packs up a player that has gone.
func (p *player) handover() []byte {
	h, exit := p.memory.Handover(), p.exit
	// The next server catches up on broadcasts only as far back as a move usually takes.
	tooOld := exit.missedChannelAt != 0 && p.shard.clock.Uptime()-exit.missedChannelAt > moveTime/2
	h.MissedChannel, h.NeedsGoodbye = tooOld || exit.mayLackChannel && !exit.redirected, exit.mayLackChannel && exit.redirected
	h.States, h.Broadcasts = p.packStates(), exit.broadcasts
	data, _ := h.MarshalVT() // proto3 cannot fail
	return data
}

// restore brings a new player as far as its login had come.
func (p *player) restore(from *session.Resumption) {
	h := new(clusterpb.Handover)
	if len(from.Handover) == 0 || h.UnmarshalVT(from.Handover) != nil {
		p.continuation = p.memory.Restore(from, nil)
		return
	}
	slices.Sort(h.Broadcasts)
	p.unpackStates(h.States)
	p.arrival = &arrival{since: p.shard.clock.Now().Add(-moveTime), ids: h.Broadcasts}
	p.continuation = p.memory.Restore(from, h)
}
