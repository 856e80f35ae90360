package hostmap

import (
	"iter"
	"math/rand/v2"

	"github.com/lamina-mmo/lamina/internal/replica/mapactor"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
)

// An Actor is one map under one host: a client or the server.
type Actor struct{ own *mapactor.Actor }

// Map returns the map, with its defaults filled in. Do not change it.
func (a *Actor) Map() *Map { return &a.own.Scene.Map }

// Rand returns the actor's source of randomness.
func (a *Actor) Rand() *rand.Rand { return a.own.Random }

// Clear reports whether a straight walk stays within the map and off every wall.
func (a *Actor) Clear(from, to Point) bool { return a.own.Scene.Clear(from, to) }

// Spawn makes an entity that belongs to the given player, or with 0 to none. A map can have 1,000.
func (a *Actor) Spawn(class Class, at Point, owner int64) (*Entity, error) {
	e, err := a.own.Spawn(class.own, at, owner)
	return (*Entity)(e), err
}

// Remove ends an entity that Spawn has made. e may be nil.
func (a *Actor) Remove(e *Entity) {
	if e != nil && !e.own().IsAvatar() {
		a.own.Scene.Remove(e.own())
	}
}

// Entity returns the entity with this id, or nil.
func (a *Actor) Entity(id uint64) *Entity { return (*Entity)(a.own.Scene.Entity(id)) }

// All yields the entities of a class, in no order. They may be removed meanwhile.
func (a *Actor) All(class Class) iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		a.own.Scene.All(class.own, func(e *scene.Entity) bool { return yield((*Entity)(e)) })
	}
}

// Claim asks the server to reward an avatar's player. The game's check there decides. Of
// a room's claims with one key only the first counts, so use the id of what was taken.
func (a *Actor) Claim(avatar *Entity, key uint64, reward string, amount int64) {
	a.own.Claim(avatar.Owner(), key, reward, amount)
}
