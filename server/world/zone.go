package world

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"iter"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/internal/replica/zonemap"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// maxSpawned bounds the entities of a zone that are not avatars.
	maxSpawned = 50000
	// maxOrders is the length of a zone's mailbox.
	maxOrders = 4096
	// idleTime is how long a server keeps its copy of a zone that it has no part in.
	idleTime = 10 * time.Second
)

// A Zone is this server's copy of one part of the world.
type Zone struct {
	// Map is as declared, with its defaults filled in. Do not change it.
	Map Map

	world  *World
	layout *zonemap.Layout

	// These are nil while this server has no part in the zone.
	source     *snapshot.Source
	format     *snapshot.Format
	schema     uint64
	entities   map[uint64]*Entity
	travellers map[int64]*traveller
	links      map[string]*link
	avatars    int
	usedAt     time.Time

	changes     []change
	lastVersion int64

	authority
}

func newZone(w *World, m *zonemap.Layout, start func(*Zone, *user.Turn) (func(*user.Turn) error, error)) *Zone {
	return &Zone{Map: m.Map, world: w, layout: m, authority: authority{
		start: start, mailbox: user.NewPool(1, maxOrders), assignment: &clusterpb.Assignment{Zone: m.Name},
	}}
}

// open gives this server a copy of the zone, if it has none.
func (z *Zone) open(t *user.Turn) {
	if z.usedAt = t.Now(); z.source != nil {
		return
	}
	z.format = z.layout.Format(z.world.shapes)
	schema := fnv.New64a()
	_, _ = fmt.Fprintln(schema, z.format.Width, z.format.Height, z.Map.Precision)
	for _, class := range z.world.shapes {
		_, _ = fmt.Fprintln(schema, class.Name, class.Schema())
	}
	z.source, z.schema = snapshot.NewSource(z.format, z.layout.Steps(z.Map.Sight)), schema.Sum64()
	z.entities, z.travellers, z.links, z.avatars = map[uint64]*Entity{}, map[int64]*traveller{}, map[string]*link{}, 0
}

func (z *Zone) closeIfIdle(t *user.Turn) {
	if z.term != 0 || len(z.travellers) > 0 {
		z.usedAt = t.Now()
	} else if t.Now().Sub(z.usedAt) > idleTime {
		for _, e := range z.entities {
			z.remove(e)
		}
		z.source, z.entities, z.travellers, z.links = nil, nil, nil, nil
	}
}

// add makes an entity, in place of any with its id.
func (z *Zone) add(state snapshot.State, home string) *Entity {
	if old := z.entities[state.ID]; old != nil {
		z.remove(old)
	}
	e := &Entity{zone: z, class: z.world.classes[state.Class.Index], home: home}
	e.wire = z.source.Add(state, home == z.world.layer.ID())
	e.wire.Host, z.entities[state.ID] = e, e
	if e.class == z.world.Avatars() {
		z.avatars++
		delete(z.reservations, state.Owner)
	}
	return e
}

func (z *Zone) remove(e *Entity) {
	if !e.Exists() {
		return
	}
	z.source.Remove(e.wire)
	delete(z.entities, e.ID())
	if e.class == z.world.Avatars() {
		z.avatars--
	}
	if e.traveller != nil {
		delete(z.travellers, e.Owner())
		// Other players' views may still refer to e. Unless its traveller is cleared, e would keep every
		// avatar that it saw in memory, and each of those would keep the avatars that they saw.
		e.traveller = nil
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
	case len(z.entities)-z.avatars >= maxSpawned:
		return nil, packets.Errorf(packets.Busy, "the zone has too many entities")
	}
	// 62 random bits need no coordination, and the bit above keeps them apart from players' ids.
	return z.add(z.state(1<<62|z.world.layer.Rand().Uint64()>>2, class, at, owner), z.world.layer.ID()), nil
}

func (z *Zone) state(id uint64, class *Class, at Point, owner int64) snapshot.State {
	return snapshot.State{
		ID: id, Class: &class.shape.Wire, Owner: owner, Values: make([]snapshot.Value, len(class.variables)),
		X: min(z.layout.Steps(at.X), z.format.Width), Y: min(z.layout.Steps(at.Y), z.format.Height),
	}
}

// Remove ends an entity that Spawn has made. If the zone has started on another server while
// the turn waited, Remove does nothing to the entities that were spawned there.
func (z *Zone) Remove(e *Entity) {
	if z.deposed() && e.zone == z && e.class != z.world.Avatars() && !e.wire.Local {
		return // The zone has started elsewhere while this turn waited, and e is the new authority's.
	}
	if e.Exists() && (e.zone != z || !e.wire.Local || e.traveller != nil) {
		panic("world: only the zone's authority can remove, and only what it has spawned")
	}
	z.remove(e)
}

// Entity returns the entity with this id, or nil.
func (z *Zone) Entity(id uint64) *Entity { return z.entities[id] }

// All yields the entities of a class, in no order.
func (z *Zone) All(class *Class) iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		if z.source != nil {
			z.source.All(func(e *snapshot.Entity) bool { return e.Class != &class.shape.Wire || yield(e.Host.(*Entity)) })
		}
	}
}

// Near returns the entities of a class within radius of a point, nearest first.
func (z *Zone) Near(class *Class, p Point, radius float64) (found []*Entity) {
	if z.source == nil {
		return nil
	}
	x, y := z.layout.Steps(p.X), z.layout.Steps(p.Y)
	z.source.Near(x, y, z.layout.Steps(radius), func(e *snapshot.Entity) bool {
		if e.Class == &class.shape.Wire {
			found = append(found, e.Host.(*Entity))
		}
		return true
	})
	slices.SortFunc(found, func(a, b *Entity) int { return cmp.Compare(a.wire.Distance2(x, y), b.wire.Distance2(x, y)) })
	return found
}

// Clear reports whether a straight walk stays within the zone and off every wall.
func (z *Zone) Clear(from, to Point) bool { return z.layout.Clear(from, to) }

// TickTime returns the time from one tick to the next.
func (z *Zone) TickTime() time.Duration { return z.world.tickTime() }
