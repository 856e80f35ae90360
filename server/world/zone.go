package world

import (
	"iter"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// maxSpawned bounds the entities of a zone that are not avatars.
	maxSpawned = 50000
	// idleTime is how long a server keeps its copy of a zone that it has no part in.
	idleTime = 10 * time.Second
)

// A Zone is this server's copy of one part of the world.
type Zone struct {
	// Map is as declared, with its defaults filled in. Do not change it.
	Map Map

	*area
	world *World

	// These are nil while this server has no part in the zone.
	scene      *scene.Scene
	travellers []*traveller
	links      map[string]*link
	usedAt     time.Time
	nextViewer int // among the travellers

	changes []change
	events

	authority
	copyState
}

func (w *World) newZone(a *area, assignment *clusterpb.Assignment) *Zone {
	return &Zone{Map: a.layout.Map, area: a, world: w, authority: authority{assignment: assignment}}
}

// zone returns a declared zone, or a copy in which this shard has a part, or nil.
func (w *World) zone(id string) *Zone {
	if a := w.named[id]; a != nil {
		return a.main
	}
	return w.byID[id]
}

// ID returns what [World.Travel] knows the zone by. That is its map's name, unless it is an instance or an overflow copy.
func (z *Zone) ID() string { return z.assignment.Zone }

// open gives this server a copy of the zone, if it has none.
func (z *Zone) open(t *user.Turn) {
	w := z.world
	z.usedAt = t.Now()
	if z.scene != nil {
		return
	}
	z.scene, z.links, w.opened = scene.New(z.layout, w.shapes, maxSpawned), map[string]*link{}, append(w.opened, z)
	if z.isCopy() {
		w.byID[z.ID()] = z
	}
}

// closeIfIdle forgets the entities of a zone that this server has no part in, and reports whether it has.
func (z *Zone) closeIfIdle(t *user.Turn) bool {
	if z.actor != nil || len(z.travellers) > 0 || z.handover != nil {
		z.usedAt = t.Now()
	}
	// The other servers are first told that the last avatar has gone.
	patience := idleTime
	if z.isCopy() {
		patience = silenceTime / 2
	}
	if t.Now().Sub(z.usedAt) < patience {
		return false
	}
	for e := range z.all(nil) {
		z.remove(e)
	}
	z.scene, z.travellers, z.links = nil, nil, nil
	if z.world.byID[z.ID()] == z { // A copy that has failed to start may have been opened again.
		delete(z.world.byID, z.ID())
	}
	return true
}

// newEntity returns an entity that is not in the scene yet.
func (z *Zone) newEntity(class *Class, home string) *Entity {
	e := &Entity{zone: z, class: class, home: home}
	e.body.SetWrapper(e)
	return e
}

// add makes an entity, in place of any with its id.
func (z *Zone) add(state snapshot.State, home string) *Entity {
	if old := z.Entity(state.ID); old != nil {
		z.remove(old)
	}
	e := z.newEntity(z.world.classes[state.Class.Index], home)
	z.scene.Add(&e.body, state, home == z.world.shard.ID())
	if e.body.IsAvatar() {
		delete(z.reservations, state.Owner)
	}
	return e
}

func (z *Zone) remove(e *Entity) {
	if !e.Exists() {
		return
	}
	z.scene.Remove(&e.body)
	if e.traveller != nil {
		last := z.travellers[len(z.travellers)-1]
		z.travellers[e.seat], last.avatar.seat = last, e.seat
		z.travellers = slices.Delete(z.travellers, len(z.travellers)-1, len(z.travellers))
		delete(z.world.travellers, e.Owner())
		e.traveller = nil // The game may keep e, which must not keep a view in memory.
	}
}

// Spawn makes an entity that belongs to the given player, or with 0 to none. Only
// the zone's authority may call it. A drain moves the entities with a zone that has called Keep, and a crash ends them.
// If the zone has started elsewhere or has closed while the turn waited, Spawn fails with UNAVAILABLE.
// A zone can have 50,000.
func (z *Zone) Spawn(_ *user.Turn, class *Class, at Point, owner int64) (*Entity, error) {
	switch {
	case z.term == 0 || class == z.world.Avatars():
		panic("world: only the zone's authority can spawn, and no avatars")
	case z.deposed():
		return nil, errDeposed
	}
	e := z.newEntity(class, z.world.shard.ID())
	// 62 random bits make an id that is unique in the cluster, with no coordination.
	if !z.scene.Spawn(&e.body, z.world.shard.Rand().Uint64()>>2, class.shape, at, owner) {
		return nil, packets.Errorf(packets.Busy, "the zone has too many entities")
	}
	return e, nil
}

// Remove ends an entity that Spawn has made. If the zone has started on another server while
// the turn waited, Remove does nothing to the entities that were spawned there.
func (z *Zone) Remove(e *Entity) {
	if z.deposed() && e.zone == z && e.class != z.world.Avatars() && !e.body.Local() {
		return // The zone has started elsewhere while this turn waited, and e is the new authority's.
	}
	if e.Exists() && (e.zone != z || !e.body.Local() || e.traveller != nil) {
		panic("world: only the zone's authority can remove, and only what it has spawned")
	}
	z.remove(e)
}

// Entity returns the entity with this id, or nil.
func (z *Zone) Entity(id uint64) *Entity {
	if z.scene != nil {
		if e := z.scene.Entity(id); e != nil {
			return e.Wrapper().(*Entity)
		}
	}
	return nil
}

// All yields the entities of a class, in no order.
func (z *Zone) All(class *Class) iter.Seq[*Entity] { return z.all(class.shape) }

// all is All, and with nil yields the entities of every class.
func (z *Zone) all(class *scene.Class) iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		if z.scene != nil {
			z.scene.All(class, func(e *scene.Entity) bool { return yield(e.Wrapper().(*Entity)) })
		}
	}
}

// Near returns the entities of a class within radius of a point, nearest first.
func (z *Zone) Near(class *Class, p Point, radius float64) (found []*Entity) {
	if z.scene == nil {
		return nil
	}
	near := z.scene.Near(class.shape, p, radius)
	if len(near) > 0 {
		found = make([]*Entity, 0, len(near))
	}
	for _, e := range near {
		found = append(found, e.Wrapper().(*Entity))
	}
	return found
}

// TickTime returns the time from one tick to the next.
func (z *Zone) TickTime() time.Duration { return z.world.tickTime() }
