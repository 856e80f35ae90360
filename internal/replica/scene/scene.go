// Package scene owns the entities on a map: their classes and variables, their spawning and
// removal, the queries over them, and each client's view of them. A server's zone (server/world)
// and a hosted map (mapactor) are each a Scene, and add only their rules for who may change what.
//
// A Layout never changes, and nor do Classes once they are declared, so any goroutine may read
// them. A Scene, with its entities and viewers, belongs to the goroutine that runs the map.
package scene

import (
	"cmp"
	"slices"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
)

// SpawnedBit is set in the id of every spawned entity. An avatar's id is its player's, which is lower.
const SpawnedBit = 1 << 62

// A Scene is the entities on one map. In each tick, first change them, then encode the
// snapshots, and then call Advance.
type Scene struct {
	*Layout
	classes    Classes
	maxSpawned int

	source  *snapshot.Source
	byID    map[uint64]*Entity
	avatars int
	found   []*Entity // reused by each call of Near
}

// New returns an empty scene, which can hold maxSpawned entities besides its avatars.
func New(m *Layout, classes Classes, maxSpawned int) *Scene {
	source := snapshot.NewSource(m.Format(classes), m.Steps(m.Sight))
	return &Scene{Layout: m, classes: classes, maxSpawned: maxSpawned, source: source, byID: map[uint64]*Entity{}}
}

// Add makes e an entity with the given state, in place of any that has its id. The caller allocates e,
// so that it can be a field of a larger struct. local says that this scene is the entity's home.
func (s *Scene) Add(e *Entity, state snapshot.State, local bool) {
	s.Remove(s.byID[state.ID])
	e.scene, e.wire = s, s.source.Add(state, local)
	e.wire.Host, s.byID[state.ID] = e, e
	if e.IsAvatar() {
		s.avatars++
	}
}

// Spawn adds e as a new, local entity whose id is made from serial, which has at most 62 bits.
// It reports false if the scene is full. To spawn an avatar is a mistake, and panics.
func (s *Scene) Spawn(e *Entity, serial uint64, class *Class, at Point, owner int64) bool {
	if class == s.classes.Avatars() {
		panic("avatars cannot be spawned")
	}
	if s.Len()-s.avatars >= s.maxSpawned {
		return false
	}
	s.Add(e, s.NewState(SpawnedBit|serial, class, at, owner), true)
	return true
}

// Remove ends an entity. It does nothing if e is nil, or is not in this scene.
func (s *Scene) Remove(e *Entity) {
	if e == nil || e.scene != s || !e.Exists() {
		return
	}
	s.source.Remove(e.wire)
	delete(s.byID, e.ID())
	if e.IsAvatar() {
		s.avatars--
	}
	// Other clients' views may still refer to e. Through its viewer, e would keep every
	// avatar that it saw in memory, and each of those would keep the avatars that they saw.
	e.viewer = nil
}

// Len returns the number of entities, avatars included.
func (s *Scene) Len() int { return len(s.byID) }

// Avatars returns the number of avatars.
func (s *Scene) Avatars() int { return s.avatars }

// Entity returns the entity with this id, or nil.
func (s *Scene) Entity(id uint64) *Entity { return s.byID[id] }

// All calls yield for the entities of a class, or with nil of every class, until it returns false. They may
// be removed meanwhile. It is no iter.Seq, because a second layer of those would make each loop allocate.
func (s *Scene) All(class *Class, yield func(*Entity) bool) {
	s.source.All(func(e *snapshot.Entity) bool {
		return class != nil && e.Class != &class.Wire || yield(e.Host.(*Entity))
	})
}

// Near returns the entities of a class within radius of a point, nearest first. The next call reuses the slice.
func (s *Scene) Near(class *Class, p Point, radius float64) []*Entity {
	x, y, z := s.At(p)
	reach := s.Steps(radius)
	s.found = s.found[:0]
	s.source.Near(x, y, reach, func(e *snapshot.Entity) bool {
		if e.Class == &class.Wire && e.Distance2(x, y, z) <= int64(reach)*int64(reach) {
			s.found = append(s.found, e.Host.(*Entity))
		}
		return true
	})
	slices.SortFunc(s.found, func(a, b *Entity) int { return cmp.Compare(a.wire.Distance2(x, y, z), b.wire.Distance2(x, y, z)) })
	return s.found
}

// Source returns what snapshots are encoded from. Change the entities only through the scene.
func (s *Scene) Source() *snapshot.Source { return s.source }

// Advance ends the tick.
func (s *Scene) Advance() { s.source.Advance() }
