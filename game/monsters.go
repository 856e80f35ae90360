package game

import (
	"math"
	"time"

	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server/world"
)

const (
	monstersPerZone = 24
	respawnTime     = 10 * time.Second
	planTime        = 2 * time.Second        // on average, between a monster's changes of mind
	chaseTime       = 400 * time.Millisecond // between its looks for a way to its prey

	// Distances.
	roaming  = 6  // how far it wanders at a time
	scent    = 5  // it attacks whoever is this near
	pursuit  = 12 // and gives up on whoever is this far
	haven    = 6  // around the spawn point, where it leaves avatars alone
	biteSpan = 1.5
)

// A monster is the mind of one. Clients see only its body.
type monster struct {
	Kind      string
	Lair      *world.Point // where it stands guard until it dies; nil if it roams, and comes back to life
	Body      uint64       // 0 while it is dead
	RespawnAt time.Time

	prey           *world.Entity
	path           []world.Point
	planAt, biteAt time.Time
}

func (m *monster) species(t *user.Turn) species {
	s, _ := tablesOf(t).Monsters.Get(m.Kind) // The tables' Check has made sure of it.
	return s
}

func (w *wilds) respawn(t *user.Turn) error {
	for i := range w.Monsters {
		m := &w.Monsters[i]
		if m.Body != 0 || t.Now().Before(m.RespawnAt) || m.Lair != nil && !m.RespawnAt.IsZero() {
			continue
		}
		body, err := w.zone.Spawn(t, w.monster.Class, w.birthplace(t, m), 0)
		if err != nil {
			return err
		}
		w.monster.kind.Set(body, m.Kind)
		w.monster.health.Set(body, float64(m.species(t).Health))
		m.Body = body.ID()
	}
	return nil
}

func (w *wilds) birthplace(t *user.Turn, m *monster) world.Point {
	if m.Lair != nil {
		return *m.Lair
	}
	for {
		if at := w.zone.Anywhere(t); !w.inHaven(at) {
			return at
		}
	}
}

func (w *wilds) inHaven(p world.Point) bool {
	return math.Hypot(p.X-w.zone.Map.Spawn.X, p.Y-w.zone.Map.Spawn.Y) <= haven
}

// act is one tick of a monster's life.
func (w *wilds) act(t *user.Turn, m *monster) {
	body := w.zone.Entity(m.Body)
	if body == nil {
		return
	}
	if m.prey != nil && !w.canHunt(body, m.prey) {
		m.prey, m.path = nil, nil
	}
	if !t.Now().Before(m.planAt) {
		w.plan(t, m, body)
	}
	if m.prey != nil && body.Distance(m.prey) <= biteSpan && w.zone.Clear(body.Position(), m.prey.Position()) {
		w.bite(t, m, body)
		return
	}
	m.path = body.Follow(m.path)
}

func (w *wilds) canHunt(body, avatar *world.Entity) bool {
	return avatar.Exists() && body.Distance(avatar) <= pursuit && !w.inHaven(avatar.Position())
}

// plan finds a way to the nearest prey in sight, or else to a place to wander to. It hunts prey that it has seen round walls too.
func (w *wilds) plan(t *user.Turn, m *monster, body *world.Entity) {
	at, random, speed := body.Position(), t.Rand(), m.species(t).Speed
	if m.prey == nil {
		m.prey = w.nearestPrey(body)
	}
	goal := world.Point{X: at.X + roaming*(2*random.Float64()-1), Y: at.Y + roaming*(2*random.Float64()-1)}
	m.planAt = t.Now().Add(planTime/2 + time.Duration(random.Int64N(int64(planTime))))
	switch {
	case m.prey != nil:
		goal, m.planAt = m.prey.Position(), t.Now().Add(chaseTime)
	case m.Lair != nil:
		goal, m.planAt = *m.Lair, t.Now().Add(chaseTime)
	default:
		speed /= 2
	}
	w.monster.speed.Set(body, speed)
	m.path, _ = w.zone.Path(at, goal)
}

func (w *wilds) nearestPrey(body *world.Entity) *world.Entity {
	for _, avatar := range w.zone.Near(w.world.Avatars(), body.Position(), scent) {
		if w.canHunt(body, avatar) && w.zone.Sees(body.Position(), avatar.Position()) {
			return avatar
		}
	}
	return nil
}
