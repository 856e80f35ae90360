// Package isles is the reference game's hostable maps, "isle" and "reef", which gates join.
// Walking onto a pearl gathers it. Servers and Go clients both import it.
package isles

import (
	"math"
	"time"

	"github.com/lamina-mmo/lamina/hostmap"
)

// Pearl names the class of pearls, and the reward for one.
const Pearl = "pearl"

const (
	side   = 40
	middle = side / 2

	pearlsPerMap = 6
	reach        = 1
	regrowTime   = 3 * time.Second
)

type classes struct {
	avatar, pearl hostmap.Class
	gathered      hostmap.Number
}

// Atlas returns the maps. An avatar has a "name", and the number of "pearls" that it has gathered.
func Atlas() *hostmap.Atlas {
	atlas := hostmap.New()
	c := classes{avatar: atlas.Avatars(), pearl: atlas.Class(Pearl), gathered: atlas.Avatars().Number("pearls", 1, hostmap.Everyone)}
	atlas.Map(hostmap.Map{
		Name: "isle", Width: side, Height: side, Spawn: hostmap.Point{X: middle, Y: middle}, Sight: 30,
		Walls: []hostmap.Rect{{X: 8, Y: 8, Width: 4, Height: 4}, {X: 26, Y: 28, Width: 6, Height: 3}},
		Gates: []hostmap.Gate{{To: "reef", Area: hostmap.Rect{X: side - 4, Y: middle - 4, Width: 4, Height: 8}, Arrival: hostmap.Point{X: 7, Y: middle}}},
	}, c.start)
	atlas.Map(hostmap.Map{
		Name: "reef", Width: side, Height: side, Spawn: hostmap.Point{X: middle, Y: middle}, Sight: 30,
		Walls: []hostmap.Rect{{X: 14, Y: 9, Width: 12, Height: 2}, {X: 14, Y: 29, Width: 12, Height: 2}},
		Gates: []hostmap.Gate{{To: "isle", Area: hostmap.Rect{Y: middle - 4, Width: 4, Height: 8}, Arrival: hostmap.Point{X: side - 7, Y: middle}}},
	}, c.start)
	return atlas
}

// A bed is the pearls of one map, under one host.
type bed struct {
	classes
	actor  *hostmap.Actor
	growAt time.Time
}

func (c classes) start(a *hostmap.Actor, saved []byte) (hostmap.Logic, error) {
	b := &bed{classes: c, actor: a}
	logic := hostmap.Logic{Tick: b.tick, Save: func() []byte { return []byte{1} }} // that it has been sown
	if len(saved) == 0 {
		for range pearlsPerMap {
			b.grow()
		}
	}
	return logic, nil
}

func (b *bed) tick(now time.Time) {
	lying := 0
	for pearl := range b.actor.All(b.pearl) {
		if lying++; b.gather(pearl) {
			lying--
		}
	}
	switch {
	case lying >= pearlsPerMap || b.growAt.IsZero():
		b.growAt = now.Add(regrowTime)
	case now.After(b.growAt):
		b.growAt = time.Time{}
		b.grow()
	}
}

func (b *bed) gather(pearl *hostmap.Entity) bool {
	for avatar := range b.actor.All(b.avatar) {
		if avatar.Distance(pearl) <= reach {
			b.gathered.Set(avatar, min(b.gathered.Get(avatar)+1, 1e9))
			b.actor.Claim(avatar, pearl.ID(), Pearl, 1)
			b.actor.Remove(pearl)
			return true
		}
	}
	return false
}

// grow puts a pearl where a straight walk from the spawn point reaches it, but not so near that nobody has to walk.
func (b *bed) grow() {
	for {
		at := hostmap.Point{X: 5 + b.actor.Rand().Float64()*(side-10), Y: 5 + b.actor.Rand().Float64()*(side-10)}
		if spawn := b.actor.Map().Spawn; b.actor.Clear(spawn, at) && math.Hypot(at.X-spawn.X, at.Y-spawn.Y) > 2*reach {
			_, _ = b.actor.Spawn(b.pearl, at, 0) // a map that is full can do without
			return
		}
	}
}
