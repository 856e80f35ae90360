package world

import (
	"fmt"
	"math"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// An Entity is a thing in a zone, as this server has it. An avatar that passes a
// gate is another Entity there, with the same id.
type Entity struct {
	body  scene.Entity
	zone  *Zone
	class *Class
	home  string

	traveller *traveller         // of an avatar whose player is here
	seat      int                // its index among the zone's travellers
	dressing  bool               // it is being made, so any variable may be set
	versions  map[string]version // of other servers' latest changes, by variable; "" stands for the position
	// foreign holds what a server of another version has set in variables that we lack. It moves on with the player.
	foreign map[string]value
	// written has a bit for each variable that this shard has set in it as the authority, in the term writtenIn.
	written   uint64
	writtenIn int64
	exact     Point // where Follow has left it, before that was rounded
}

// ID returns the entity's id, which is unique in the cluster. An avatar's is its player's.
func (e *Entity) ID() uint64 { return e.body.ID() }

// Owner returns the id of the player who owns it, or 0.
func (e *Entity) Owner() int64 { return e.body.Owner() }

// Class returns its class.
func (e *Entity) Class() *Class { return e.class }

// Zone returns the zone that it is or was in.
func (e *Entity) Zone() *Zone { return e.zone }

// Exists reports whether it is still in its zone. Changing one that is not does nothing.
func (e *Entity) Exists() bool { return e.body.Exists() }

// Position returns where it stands.
func (e *Entity) Position() Point { return e.body.Position() }

// Distance returns how far it is from another entity of its zone.
func (e *Entity) Distance(other *Entity) float64 { return e.body.Distance(&other.body) }

// Speed returns the fastest that it may move in a second: its own speed if its class has one, or else the map's.
func (e *Entity) Speed() float64 { return e.body.Speed() }

// MoveTo puts it at a point within the zone, whatever is in the way. On a mesh, it stands on the floor that is nearest to
// the point's height. The zone's authority may do so, and for an avatar also its player's turns.
func (e *Entity) MoveTo(p Point) {
	switch z := e.zone; {
	case !e.Exists():
	case e.body.Local():
		e.place(p)
	case z.term != 0:
		z.tellHome(e, z.term, &clusterpb.GSGS_ENTITY_NOT{To: spotOf(p)})
	default:
		panic("world: only the zone's authority can move another server's entity")
	}
}

func spotOf(p Point) *clusterpb.Spot { return &clusterpb.Spot{X: p.X, Y: p.Y, Z: p.Z} }

func pointOf(s *clusterpb.Spot) Point { return Point{X: s.GetX(), Y: s.GetY(), Z: s.GetZ()} }

func (e *Entity) place(p Point) {
	e.body.MoveTo(p)
	if e.traveller != nil {
		e.traveller.unsaved = true
	}
}

// Follow takes a spawned entity one tick's way along the corners that [Zone.Path] has found, at its speed, and turns it that way.
// It returns the corners that are left, of which there are none once it has arrived.
func (e *Entity) Follow(path []Point) (rest []Point) {
	if !e.Exists() || len(path) == 0 {
		return nil
	}
	if !e.body.Local() || e.traveller != nil {
		panic("world: only the zone's authority can have an entity follow a path, and no avatar")
	}
	// A slow entity would never leave its step if each tick began from the rounded position.
	at, step := e.Position(), e.zone.Map.Precision
	if math.Abs(e.exact.X-at.X) <= step && math.Abs(e.exact.Y-at.Y) <= step && math.Abs(e.exact.Z-at.Z) <= 1 {
		at = e.exact
	}
	for stride := e.Speed() * e.zone.TickTime().Seconds(); len(path) > 0 && stride > 0; {
		to := path[0]
		left := math.Hypot(to.X-at.X, to.Y-at.Y)
		if left > 0 {
			e.body.Face(math.Atan2(to.Y-at.Y, to.X-at.X))
		}
		if part := stride / left; part < 1 {
			at = Point{X: at.X + (to.X-at.X)*part, Y: at.Y + (to.Y-at.Y)*part, Z: at.Z + (to.Z-at.Z)*part}
			break
		}
		at, stride, path = to, stride-left, path[1:]
	}
	e.exact = at
	e.body.MoveTo(at)
	return path
}

// Push sends a GSCL_..._NOT to the client of the player who owns the entity, on any server, and does not wait.
func (e *Entity) Push(t *user.Turn, p packets.Packet) {
	if e.Owner() != 0 {
		user.Notify(t, user.Player(e.Owner()), p)
	}
}

// Travel is [World.Travel] for a zone's turn, which has no player. It asks the avatar's server to take it
// to a point in another zone, and does not wait. If that zone refuses the avatar, it stays.
func (e *Entity) Travel(t *user.Turn, zone string, to Point) error {
	if e.class != e.zone.world.Avatars() {
		panic("world: only an avatar can travel")
	}
	_, err := e.zone.world.destination(zone, to)
	if err == nil {
		user.Notify(t, user.Player(e.Owner()), &clusterpb.GSGS_TRAVEL_NOT{From: e.zone.ID(), To: zone, At: spotOf(to)})
	}
	return err
}

func (e *Entity) set(v *scene.Variable, number float64, text string) {
	stored, changes := v.Change(&e.body, number, text)
	switch z := e.zone; {
	case !changes:
	case v.Writer == Authority && z.term == 0 && !e.dressing:
		panic(fmt.Sprintf("world: only the zone's authority can set %s", v.Name))
	case v.Writer != Authority && !e.body.Local():
		panic(fmt.Sprintf("world: only the entity's home server can set %s", v.Name))
	default:
		// The authority's copy changes at once, so that its next decision builds on this one.
		e.body.Store(v.Index, stored)
		if !e.body.Local() {
			if e.writtenIn != z.term {
				e.written, e.writtenIn = 0, z.term
			}
			e.written |= 1 << v.Index
			z.tellHome(e, z.term, &clusterpb.GSGS_ENTITY_NOT{Variable: v.Name, Number: number, Text: text})
		}
	}
}

// decidedHere reports whether this shard has set a variable as the authority that it still is. What
// the entity's home says of it is then only an echo, which may be out of date. The result is false
// once the zone is packed for a handover, because the home may then be passing on a write of the next authority.
func (e *Entity) decidedHere(v *scene.Variable) bool {
	z := e.zone
	return e.written&(1<<v.Index) != 0 && e.writtenIn == z.term && !z.deposed() && (!z.leaving() || z.handover == nil)
}
