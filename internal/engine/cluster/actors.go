package cluster

import (
	"hash/fnv"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/engine/writes"
)

// failoverTime is how long it takes to notice that a node has died. A message for an actor
// waits that much longer than others, so that it can reach the actor's next owner.
const failoverTime = deadBeats * heartbeatPause

// An ActorID names an actor.
type ActorID struct{ Kind, Key string }

// ActorOf returns the actor that a message is for.
func ActorOf(e *clusterpb.Envelope) ActorID { return ActorID{e.ActorKind, e.ActorKey} }

func (id ActorID) String() string { return id.Kind + " " + id.Key }

// Hash is the same on every node.
func (id ActorID) Hash() int64 { return Hash(id.Kind + "\x00" + id.Key) }

// Hash returns a hash of some text that is the same on every node.
func Hash(text string) int64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text)) // it never fails
	return int64(h.Sum64())
}

// AddActorKind has this node's heartbeats say that it runs a kind of actor.
func (m *Membership) AddActorKind(kind string) { m.actorKinds = append(m.actorKinds, kind) }

// Incarnations returns the incarnations of the nodes that are heard, this node's first.
func (m *Membership) Incarnations() []int64 {
	heard := []int64{int64(m.cfg.Incarnation)}
	for _, p := range m.peers {
		if p.alive() {
			heard = append(heard, int64(p.incarnation))
		}
	}
	return heard
}

// ShouldPassOn reports whether this server should leave a kind of actor to others, because it is not active and one of them is.
func (m *Membership) ShouldPassOn(kind string) bool {
	return m.self.State != Active && m.RunsElsewhere(kind)
}

// RunsElsewhere reports whether another server that is active and within reach runs a kind of actor.
func (m *Membership) RunsElsewhere(kind string) bool {
	for _, p := range m.peers {
		if m.up && p.alive() && p.State == Active && slices.Contains(p.actorKinds, kind) {
			return true
		}
	}
	return false
}

// pickShard returns the shard that should load an actor whose owner is not known, or "" if no server runs its kind.
// Nodes that hear the same servers pick the same shard, and a server that comes or goes changes few picks.
func (m *Membership) pickShard(id ActorID) (best string) {
	var highest uint64
	hash := id.Hash()
	consider := func(n *Node, kinds []string) {
		if !slices.Contains(kinds, id.Kind) {
			return
		}
		for _, shard := range n.Shards {
			score := writes.Mix(hash, Hash(shard))>>1 | 1
			if n.State == Active {
				score |= 1 << 63
			}
			if score > highest {
				best, highest = shard, score
			}
		}
	}
	consider(&m.self, m.actorKinds)
	for _, p := range m.peers {
		if m.up && p.alive() {
			consider(&p.Node, p.actorKinds)
		}
	}
	return best
}

// routeToActor returns where the next attempt at a message for an actor goes, or "".
//
// No sender reads who owns an actor. It asks the shard that had the actor last time, or else the one that
// pickShard gives. That shard tries to claim the actor, and if another has it, answers MOVED and names that one.
func (all *Exchanges) routeToActor(id ActorID) string {
	if shard, known := all.local.FindActor(id); known {
		return shard
	}
	if shard, _ := all.owners.Get(id); all.nodes.reachable(shard) {
		all.owners.Put(id, shard) // so that it is not forgotten while it is in use
		return shard
	}
	return all.nodes.pickShard(id)
}

// ForgetOwner forgets which other shard had an actor, because this shard has it now.
func (all *Exchanges) ForgetOwner(id ActorID) { all.owners.Delete(id) }

// moved follows a MOVED answer.
func (all *Exchanges) moved(x *Exchange, e *clusterpb.Envelope) {
	all.owners.Delete(x.To.Actor)
	if e.Owner != "" {
		all.owners.Put(x.To.Actor, e.Owner)
	}
	x.redirects++
	if x.redirects == 1 {
		all.try(x)
	} else { // the actor is between owners
		all.retryAfter(x, shortPause*time.Duration(min(x.redirects-1, 4)))
	}
}
