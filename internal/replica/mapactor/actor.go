package mapactor

import (
	"fmt"
	"iter"
	"math/rand/v2"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	maxSpawned = 1000
	// spawnedBit keeps the ids of spawned entities apart from players'.
	spawnedBit = 1 << 62
)

// An Actor is one map under one host: a client or the server.
type Actor struct {
	kind   *Kind
	term   uint32
	logic  Logic
	random *rand.Rand

	source  *snapshot.Source
	spawned map[uint64]*Entity
	serial  uint64 // of the last that was spawned
	guests  map[int64]*guest
	roster  uint32 // its version

	claims []*pb.CLGS_HOST_CLAIM_REQ
}

// Map returns the map, with its defaults filled in. Do not change it.
func (a *Actor) Map() *Map { return &a.kind.Map }

// Rand returns the actor's source of randomness.
func (a *Actor) Rand() *rand.Rand { return a.random }

// Clear reports whether a straight walk stays within the map and off every wall.
func (a *Actor) Clear(from, to Point) bool { return a.kind.Clear(from, to) }

// Spawn makes an entity that belongs to the given player, or with 0 to none. A map can have 1,000.
func (a *Actor) Spawn(class Class, at Point, owner int64) (*Entity, error) {
	if class == a.kind.atlas.Avatars() {
		panic("hostmap: avatars cannot be spawned")
	}
	if len(a.spawned) >= maxSpawned {
		return nil, fmt.Errorf("the map has %d entities already", maxSpawned)
	}
	// Each term counts on from a random number, so an id is neither foreseen nor used again after a return to a checkpoint.
	a.serial++
	e := a.add(snapshot.State{
		ID: spawnedBit | a.serial, Class: &class.shape.Wire, Owner: owner, Values: make([]snapshot.Value, len(class.shape.Variables)),
	})
	e.MoveTo(at)
	return e, nil
}

func (a *Actor) add(state snapshot.State) *Entity {
	e := &Entity{actor: a, wire: a.source.Add(state, true)}
	if e.wire.Host = e; state.ID >= spawnedBit {
		a.Remove(a.spawned[state.ID])
		a.spawned[state.ID] = e
	}
	return e
}

// Remove ends an entity that Spawn has made. e may be nil.
func (a *Actor) Remove(e *Entity) {
	if e != nil && a.spawned[e.ID()] == e {
		a.source.Remove(e.wire)
		delete(a.spawned, e.ID())
	}
}

// Entity returns the entity with this id, or nil.
func (a *Actor) Entity(id uint64) *Entity {
	if g := a.guests[int64(id)]; g != nil && g.avatar.Exists() {
		return g.avatar
	}
	return a.spawned[id]
}

// All yields the entities of a class, in no order. They may be removed meanwhile.
func (a *Actor) All(class Class) iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		a.source.All(func(e *snapshot.Entity) bool { return e.Class != &class.shape.Wire || yield(e.Host.(*Entity)) })
	}
}

// Claim asks the server to reward an avatar's player. The game's check there decides. Of
// a room's claims with one key only the first counts, so use the id of what was taken.
func (a *Actor) Claim(avatar *Entity, key uint64, reward string, amount int64) {
	a.claims = append(a.claims, &pb.CLGS_HOST_CLAIM_REQ{Term: a.term, Player: avatar.Owner(), Key: key, Reward: reward, Amount: amount})
}
