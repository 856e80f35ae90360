package game

import (
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/world"
)

const (
	fullHealth = 100
	armsLength = 3 // how far a player can strike or take
)

// A realm is the game's classes of entities, and its rewards.
type realm struct {
	world  *world.World
	prizes *world.Reward[prize]

	avatar struct {
		name   world.Text
		health world.Number
	}
	monster struct {
		*world.Class
		kind          world.Text
		health, speed world.Number
	}
	loot struct {
		*world.Class
		item  world.Text
		count world.Number
	}
}

func declareWorld(w *world.World, registry *user.Registry) {
	r := &realm{world: w}
	r.declareClasses()
	w.OnEnter(r.dress)
	ring := regions()
	for i, region := range ring {
		w.Zone(region.between(ring[(i+len(ring)-1)%len(ring)], ring[(i+1)%len(ring)]), r.starter(slices.Repeat([]monster{{Kind: region.dweller}}, monstersPerZone)...))
	}
	r.declareDungeon(registry)
	world.Handle(w, r.attack)
	world.Handle(w, r.pickUp)
	world.Handle(w, r.drink)
	user.Handle(user.NewFeature[speaker](registry, nil), r.say)
}

func (r *realm) declareClasses() {
	decided := world.Rule{Writer: world.Authority, Audience: world.Everyone}
	avatars := r.world.Avatars()
	r.avatar.name = avatars.Text("name", world.Rule{Writer: world.Server})
	r.avatar.health = avatars.Number("health", 1, decided)
	avatars.Text("emote", world.Rule{Writer: world.Client})
	avatars.Facing()

	r.monster.Class = r.world.Class("monster")
	r.monster.kind = r.monster.Text("kind", decided)
	r.monster.health = r.monster.Number("health", 1, decided)
	r.monster.speed = r.monster.Speed(world.Authority)
	r.monster.Facing()
	r.monster.SetPriority(2) // In a crowd, a player must still see what attacks it.

	r.loot.Class = r.world.Class("loot")
	r.loot.item = r.loot.Text("item", decided)
	r.loot.count = r.loot.Number("count", 1, decided)
	r.loot.SetPriority(2)
}

func (r *realm) dress(t *user.Turn) (func(*world.Entity), error) {
	return func(avatar *world.Entity) {
		r.avatar.name.Set(avatar, t.Name())
		r.avatar.health.Set(avatar, fullHealth)
	}, nil
}

// The wilds are a zone on its authority. A drain moves the exported fields to the next server, and a stop stores them.
type wilds struct {
	*realm
	Monsters []monster
	Drops    []drop // oldest first

	zone   *world.Zone
	rested map[uint64]time.Time // when each avatar that has struck may strike again
}

func wildsOf(z *world.Zone) *wilds { return z.Kept().(*wilds) }

func (r *realm) starter(monsters ...monster) world.StartFunc {
	return func(z *world.Zone, t *user.Turn) (func(*user.Turn) error, error) {
		w := &wilds{realm: r, zone: z, rested: map[uint64]time.Time{}}
		if !z.Keep(t, w) {
			w.Monsters = slices.Clone(monsters)
		}
		return w.tick, w.respawn(t)
	}
}

func (w *wilds) tick(t *user.Turn) error {
	maps.DeleteFunc(w.rested, func(_ uint64, at time.Time) bool { return !t.Now().Before(at) })
	w.expireLoot(t)
	if w.visited() {
		for i := range w.Monsters {
			w.act(t, &w.Monsters[i])
		}
	}
	return w.respawn(t)
}

func (w *wilds) visited() bool {
	for range w.zone.All(w.world.Avatars()) {
		return true
	}
	return false
}

// inReach returns the entity of a class that an avatar reaches for.
func inReach(avatar *world.Entity, class *world.Class, id uint64) (*world.Entity, error) {
	switch e := avatar.Zone().Entity(id); {
	case e == nil || e.Class() != class:
		return nil, packets.Errorf(packets.NotFound, "there is no such thing here")
	case avatar.Distance(e) > armsLength:
		return nil, packets.Errorf("TOO_FAR", "come within %d units of it", armsLength)
	case !avatar.Zone().Clear(avatar.Position(), e.Position()):
		return nil, packets.Errorf("TOO_FAR", "a wall is in the way")
	default:
		return e, nil
	}
}
