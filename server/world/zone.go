package world

import (
	"fmt"
	"hash/fnv"
	"iter"
	"time"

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

	world  *World
	layout *scene.Layout

	// These are nil while this server has no part in the zone.
	scene      *scene.Scene
	schema     uint64
	travellers map[int64]*traveller
	links      map[string]*link
	usedAt     time.Time

	changes []change

	authority
}

// open gives this server a copy of the zone, if it has none.
func (z *Zone) open(t *user.Turn) {
	z.usedAt = t.Now()
	if z.scene != nil {
		return
	}
	schema := fnv.New64a()
	_, _ = fmt.Fprintln(schema, z.layout.Steps(z.Map.Width), z.layout.Steps(z.Map.Height), z.Map.Precision)
	for _, class := range z.world.shapes {
		_, _ = fmt.Fprintln(schema, class.Name, class.Schema())
	}
	z.scene, z.schema = scene.New(z.layout, z.world.shapes, maxSpawned), schema.Sum64()
	z.travellers, z.links = map[int64]*traveller{}, map[string]*link{}
}

func (z *Zone) closeIfIdle(t *user.Turn) {
	if z.term != 0 || len(z.travellers) > 0 {
		z.usedAt = t.Now()
	} else if t.Now().Sub(z.usedAt) > idleTime {
		for e := range z.all(nil) {
			z.remove(e)
		}
		z.scene, z.travellers, z.links = nil, nil, nil
	}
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
		delete(z.travellers, e.Owner())
		e.traveller = nil // other players' views may still refer to e, and must not keep its view in memory
	}
}

// Spawn makes an entity that belongs to the given player, or with 0 to none. Only
// the zone's authority may, and its entities end when the zone is started elsewhere.
// If this server has heard of such a start while the turn waited, Spawn fails with UNAVAILABLE.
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

// Clear reports whether a straight walk stays within the zone and off every wall.
func (z *Zone) Clear(from, to Point) bool { return z.layout.Clear(from, to) }

// TickTime returns the time from one tick to the next.
func (z *Zone) TickTime() time.Duration { return z.world.tickTime() }
