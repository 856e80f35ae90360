package user

import (
	"slices"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// A server's user layer is one or more shards. Each is a Layer with its own loop,
// features and players, and to letters it is as good as another server.
//
// A player's shard follows from its id, so every member knows where to ask. The
// first shard also does what a server has only one of: it greets new connections,
// counts the places, and sends the heartbeat.

// Shards returns this member's shards, the first at 0.
func (l *Layer) Shards() []*Layer { return l.shards }

// First returns this member's first shard.
func (l *Layer) First() *Layer { return l.shards[0] }

// Home returns the shard that has the player, whenever it is on this server.
func (l *Layer) Home(player int64) *Layer { return home(l.shards, player) }

func home[Shard any](shards []Shard, player int64) Shard {
	return shards[uint64(player)%uint64(len(shards))]
}

// Shard returns this shard's id, which [Server] takes.
func (l *Layer) Shard() string { return l.cluster.self.Shards[l.index] }

// Shard returns the id of the shard that the turn runs on. On a server with one
// shard, that is the server's id.
func (t *Turn) Shard() string { return t.layer.Shard() }

// On runs fn on the loop of a shard of this member, and parks the turn until it has.
// fn may touch only what that shard owns. On the turn's own shard it is a plain call.
func On[R any](t *Turn, shard *Layer, fn func() R) (result R) {
	l := t.layer
	if shard == l {
		return fn()
	}
	t.mustWait()
	l.Hand(shard, func() {
		answer := fn()
		shard.Hand(l, func() {
			result = answer
			l.wake(t)
		})
	})
	t.park("another shard", shard.Shard())
	return result
}

// Hand is [On] without the wait. Functions for one shard run in the order given.
func (l *Layer) Hand(shard *Layer, fn func()) {
	if shard == l {
		fn()
	} else {
		shard.tasks.PutReserved(fn) // each stands for a turn, a login or a leaving
	}
}

// Gather is [On] for each shard in turn.
func Gather[R any](l *Layer, t *Turn, fn func(*Layer) R) []R {
	results := make([]R, len(l.shards))
	for i, shard := range l.shards {
		results[i] = On(t, shard, func() R { return fn(shard) })
	}
	return results
}

// mailSiblings gives a letter to those of this member's other shards that it is for.
func (l *Layer) mailSiblings(to string, data []byte) {
	for _, shard := range l.shards {
		concerned := to == queue.ToAll || to == l.cfg.ID || to == shard.Shard()
		if shard != l && concerned && !shard.deliveries.Put(queue.Delivery{Event: queue.Received, Data: data}) {
			l.stats.Unsent++
		}
	}
}

// IsShard reports whether id is that of a live game server's shard. Check one that a client has given.
func (l *Layer) IsShard(id string) bool {
	c := &l.cluster
	return c.alive(id) && slices.Contains(c.shardsAt(queue.MemberOf(id)), id)
}

// shardsAt returns the shards that an id stands for: all of a known member's, or else itself.
func (c *cluster) shardsAt(id string) []string {
	if id == c.self.ID {
		return c.self.Shards
	}
	if p := c.peers[id]; p != nil {
		return p.Shards
	}
	return []string{id}
}

// alive reports whether a shard's member is this one, or is heard.
func (c *cluster) alive(shard string) bool {
	return c.local(shard) || c.peers[queue.MemberOf(shard)].alive()
}

func (c *cluster) local(shard string) bool { return queue.MemberOf(shard) == c.self.ID }

// knows reports whether id is that of a member that has been heard, or of one of its shards.
func (c *cluster) knows(id string) bool {
	member := queue.MemberOf(id)
	return (c.local(id) || c.peers[member] != nil) && (id == member || slices.Contains(c.shardsAt(member), id))
}

func (c *cluster) reachable(shard string) bool {
	return c.knows(shard) && (c.local(shard) || c.up && c.alive(shard))
}

// otherShards returns the shards of every live game server, but for this one.
func (l *Layer) otherShards() []string {
	ids := slices.Delete(slices.Clone(l.cluster.self.Shards), l.index, l.index+1)
	for _, p := range l.cluster.peers {
		if p.alive() && !p.Center {
			ids = append(ids, p.Shards...)
		}
	}
	return ids
}
