package engine

import (
	"cmp"
	"maps"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	tendActorsEvery = 250 * time.Millisecond
	// maxUnloading bounds the actors that one shard unloads at once, so that their saves do not fill the database's queue.
	maxUnloading = 1024
)

var errTooManyActors = packets.Errorf(packets.Busy, "the server has as many actors of this kind as it may")

// Claims is how the engine asks the database who owns an actor. The engine may not import
// the database's stubs, so package internal/node/claims implements it.
type Claims interface {
	// Claim returns the epoch under which this shard now owns an actor. If that is 0, another shard may be named as the owner.
	Claim(t *Turn, id cluster.ActorID) (epoch int64, owner string, err error)
	// Release gives up a claim, in the background.
	Release(epoch int64)
	// Lapsed reports whether the shard has been out of touch for so long that it may have lost its claims.
	Lapsed() bool
	// Recover waits until the database has said whether it has. If they are lost, it has called [Actors.DiscardAll].
	Recover(t *Turn)
	// Busy reports whether claims are still being released.
	Busy() bool
}

// Actors holds a shard's kinds of actor.
type Actors struct {
	Claims Claims // set it before the loops start

	shard        *Shard
	kinds        map[string]*ActorKind
	unloading    int
	queuedBytes  int  // in all their mailboxes
	closed       bool // the server is stopping, and loads no more actors
	redeliveries map[cluster.ActorID]*redelivery
}

// Count returns how many claimed actors are live on the shard.
func (all *Actors) Count() (n int) {
	for _, k := range all.kinds {
		if k.claimed() {
			n += len(k.live)
		}
	}
	return n
}

// Closed reports whether a stop has come so far that the shard loads no more actors.
func (all *Actors) Closed() bool { return all.closed }

// Moving reports whether the shard still has actors that are to move to other servers.
func (all *Actors) Moving() bool {
	for _, k := range all.kinds {
		if k.claimed() && len(k.live) > 0 && k.leaving() {
			return true
		}
	}
	return false
}

// DiscardAll drops every claimed actor from memory, because the shard has lost their claims.
func (all *Actors) DiscardAll() {
	for _, k := range all.kinds {
		for _, a := range k.live {
			if k.claimed() && a.epoch != 0 {
				a.discard(lostClaim)
			}
		}
	}
}

// find tells a sender on this shard where an actor is, if this shard knows that for certain.
func (all *Actors) find(id cluster.ActorID) (shard string, known bool) {
	switch k := all.kinds[id.Kind]; {
	case k == nil:
		return "", false
	case !k.claimed():
		return k.Place(id.Key), true
	default:
		a := k.live[id.Key]
		return all.shard.ID(), a != nil && a.epoch != 0
	}
}

// tend unloads the actors that are idle, and all of them if the server drains or stops.
func (k *ActorKind) tend() {
	s := k.actors.shard
	idleSince := s.clock.Uptime() - cmp.Or(k.IdleTime, s.cfg.ActorIdleTime)
	leaving := k.leaving()
	for range k.byUse.Len() {
		switch a := k.byUse.Front().Value.(*Actor); {
		case k.actors.unloading >= maxUnloading:
			return
		case leaving:
			a.unload(drained)
		case a.usedAt > idleSince:
			return
		case a.occupied():
			a.touch()
		default:
			a.unload(idle)
		}
	}
}

// leaving reports whether this shard is to have no actors of the kind.
func (k *ActorKind) leaving() bool {
	return k.actors.closed || k.actors.shard.Cluster.ShouldPassOn(k.Name)
}

// makeRoom reports whether one more actor fits, if need be in the place of one that has been idle the longest.
// A client chooses the key, so without this it could fill the shard and keep others' actors out.
func (k *ActorKind) makeRoom() bool {
	if len(k.live) < k.actors.shard.cfg.ActorsPerShard {
		return true
	}
	const candidates = 16
	for range min(candidates, k.byUse.Len()) {
		switch a := k.byUse.Front().Value.(*Actor); {
		case k.actors.unloading >= maxUnloading:
			return false
		case a.occupied():
			a.touch()
		default:
			a.unload(crowdedOut)
			return true
		}
	}
	return false
}

func (all *Actors) tendAll() {
	for _, k := range all.kinds {
		k.tend()
	}
}

// unsaved names the actors that a stop has not unloaded, if they had anything to save.
func (all *Actors) unsaved() (names []string) {
	for _, k := range all.kinds {
		for _, a := range k.live {
			if k.OnUnload != nil || a.holdsMessages() {
				names = append(names, a.String())
			}
		}
	}
	for id, r := range all.redeliveries {
		if len(r.messages) > 0 {
			names = append(names, id.String())
		}
	}
	return names
}

// ActorStats returns the figures of each kind of actor, for all the node's shards together.
func (t *Turn) ActorStats() map[string]ActorStats {
	sums := map[string]ActorStats{}
	Gather(t, func(s *Shard) any { // one shard after another, so they can share sums
		for name, k := range s.Actors.kinds {
			sum, unloads := sums[name], maps.Clone(k.stats.Unloads)
			for cause, n := range sum.Unloads {
				unloads[cause] += n
			}
			sums[name] = ActorStats{sum.Live + len(k.live), sum.Waiting + k.stats.Waiting, sum.Loads + k.stats.Loads, unloads}
		}
		return nil
	})
	return sums
}

// An ActorInspection is what an operator may see of an actor.
type ActorInspection struct {
	Epoch       int64
	Mailbox     int    // turns that have not started
	Parked      string // the handler of the turn in progress, if there is one
	Timers      int
	IdleSeconds float64
	State       any // what OnInspect returns
}

// Inspect describes an actor that is live on this shard.
func (all *Actors) Inspect(id cluster.ActorID) (_ ActorInspection, here bool) {
	k := all.kinds[id.Kind]
	if k == nil || k.live[id.Key] == nil {
		return ActorInspection{}, false
	}
	a := k.live[id.Key]
	seen := ActorInspection{
		Epoch: a.epoch, Mailbox: len(a.mailbox.items), Parked: a.mailbox.running(), Timers: len(a.timers),
		IdleSeconds: (all.shard.clock.Uptime() - a.usedAt).Seconds(),
	}
	if k.OnInspect != nil && a.state != nil {
		seen.State = k.OnInspect(a.state)
	}
	return seen, true
}
