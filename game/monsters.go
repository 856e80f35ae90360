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
	planTime        = 2 * time.Second // on average, between a monster's changes of mind

	// Distances.
	roaming  = 6  // how far it wanders at a time
	scent    = 5  // it attacks whoever is this near
	pursuit  = 12 // and gives up on whoever is this far
	haven    = 6  // around the spawn point, where it leaves avatars alone
	biteSpan = 1.5
)

// A monster is the mind of one. Clients see only its body.
type monster struct {
	body      *world.Entity // nil while it is dead
	prey      *world.Entity
	goal      world.Point
	planAt    time.Time
	biteAt    time.Time
	respawnAt time.Time
}

func (w *wilds) respawn(t *user.Turn) error {
	for i, m := range w.monsters {
		if m.body != nil || t.Now().Before(m.respawnAt) {
			continue
		}
		at := w.lair(t)
		body, err := w.zone.Spawn(t, w.monster.Class, at, 0)
		if err != nil {
			return err
		}
		w.monster.kind.Set(body, w.dweller.Kind)
		w.monster.health.Set(body, float64(w.dweller.Health))
		w.monsters[i] = monster{body: body, goal: at}
	}
	return nil
}

// lair returns a random place for a monster to appear.
func (w *wilds) lair(t *user.Turn) world.Point {
	for {
		at := world.Point{X: float64(t.Rand().IntN(side)), Y: float64(t.Rand().IntN(side))}
		if w.zone.Clear(at, at) && !w.inHaven(at) {
			return at
		}
	}
}

func (w *wilds) inHaven(p world.Point) bool {
	return math.Hypot(p.X-w.zone.Map.Spawn.X, p.Y-w.zone.Map.Spawn.Y) <= haven
}

// act is one tick of a monster's life.
func (w *wilds) act(t *user.Turn, m *monster) {
	if m.body == nil {
		return
	}
	if m.prey != nil && !w.canHunt(m, m.prey) {
		m.prey = nil
	}
	if m.prey == nil && !t.Now().Before(m.planAt) {
		w.plan(t, m)
	}
	switch {
	case m.prey == nil:
		w.step(m, m.goal, w.dweller.Speed/2)
	case m.body.Distance(m.prey) > biteSpan:
		w.step(m, m.prey.Position(), w.dweller.Speed)
	default:
		w.bite(t, m)
	}
}

func (w *wilds) canHunt(m *monster, avatar *world.Entity) bool {
	at := avatar.Position()
	return avatar.Exists() && m.body.Distance(avatar) <= pursuit && !w.inHaven(at) && w.zone.Clear(m.body.Position(), at)
}

// plan picks the nearest prey, and a place to wander to when there is none.
func (w *wilds) plan(t *user.Turn, m *monster) {
	at, random := m.body.Position(), t.Rand()
	m.planAt = t.Now().Add(planTime/2 + time.Duration(random.Int64N(int64(planTime))))
	m.goal = world.Point{X: at.X + roaming*(2*random.Float64()-1), Y: at.Y + roaming*(2*random.Float64()-1)}
	for _, avatar := range w.zone.Near(w.world.Avatars(), at, scent) {
		if w.canHunt(m, avatar) {
			m.prey = avatar
			return
		}
	}
}

// step takes a monster one tick's way towards a point, unless a wall is in the way.
func (w *wilds) step(m *monster, to world.Point, speed float64) {
	at, stride := m.body.Position(), speed*w.zone.TickTime().Seconds()
	left := math.Hypot(to.X-at.X, to.Y-at.Y)
	if left <= stride {
		return
	}
	// Rounded as MoveTo will, so that the point that is checked is the one that is reached.
	grain := w.zone.Map.Precision
	along := func(from, to float64) float64 { return math.Round((from+(to-from)*stride/left)/grain) * grain }
	if next := (world.Point{X: along(at.X, to.X), Y: along(at.Y, to.Y)}); w.zone.Clear(at, next) {
		m.body.MoveTo(next)
	}
}
