package world

import (
	"fmt"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/layers/user"
)

// position stands for the position among the indexes of variables.
const position = -1

// An Entity is a thing in a zone, as this server has it. An avatar that passes a
// gate is another Entity there, with the same id.
type Entity struct {
	body  scene.Entity
	zone  *Zone
	class *Class
	home  string

	traveller *traveller        // of an avatar whose player is here
	dressing  bool              // it is being made, so any variable may be set
	versions  map[int32]version // of other servers' latest changes, by variable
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

// MoveTo puts it at a point within the zone, whatever is in the way. The zone's
// authority may do so, and for an avatar also its player's turns.
func (e *Entity) MoveTo(p Point) {
	z := e.zone
	x, y := z.layout.Steps(p.X), z.layout.Steps(p.Y)
	switch {
	case !e.Exists():
	case e.body.Local():
		e.place(x, y)
	case z.term != 0:
		z.tellHome(e, z.term, &clusterpb.GSGS_ENTITY_NOT{Variable: position, X: uint32(x), Y: uint32(y)})
	default:
		panic("world: only the zone's authority can move another server's entity")
	}
}

func (e *Entity) place(x, y int32) {
	e.body.Place(x, y)
	if e.traveller != nil {
		e.traveller.unsaved = true
	}
}

func (e *Entity) set(v *scene.Variable, number float64, text string) {
	value, changes := v.Change(&e.body, number, text)
	switch z := e.zone; {
	case !changes:
	case v.Writer == Authority && z.term == 0 && !e.dressing:
		panic(fmt.Sprintf("world: only the zone's authority can set %s", v.Name))
	case v.Writer != Authority && !e.body.Local():
		panic(fmt.Sprintf("world: only the entity's home server can set %s", v.Name))
	default:
		// The authority's copy changes at once, so that its next decision builds on this one.
		e.body.Store(v.Index, value)
		if !e.body.Local() {
			z.tellHome(e, z.term, &clusterpb.GSGS_ENTITY_NOT{Variable: int32(v.Index), Number: value.Number, Text: value.Text})
		}
	}
}

// A change is a request to an entity's home, which leaves with the next tick.
type change struct {
	home string
	*clusterpb.GSGS_ENTITY_NOT
}

// A version orders the changes to one variable.
type version struct{ epoch, number int64 }

// tellHome queues a change. epoch is that of its writer: the term of the authority, or the epoch of the owner's session.
func (z *Zone) tellHome(e *Entity, epoch int64, c *clusterpb.GSGS_ENTITY_NOT) {
	c.Zone, c.Entity, c.Epoch, c.Sequence = z.Map.Name, e.ID(), epoch, z.world.sequence.next()
	z.changes = append(z.changes, change{e.home, c})
}

func (z *Zone) sendChanges(t *user.Turn) {
	for _, c := range z.changes {
		user.Notify(t, user.Server(c.home), c.GSGS_ENTITY_NOT)
	}
	z.changes = nil
}

func (w *World) entityChanged(_ *user.Turn, c *clusterpb.GSGS_ENTITY_NOT) error {
	z := w.named[c.Zone]
	if z == nil {
		return nil
	}
	e := z.Entity(c.Entity)
	if e == nil || !e.body.Local() || c.Variable < position || int(c.Variable) >= len(e.class.shape.Variables) {
		return nil
	}
	if last := e.versions[c.Variable]; c.Epoch < last.epoch || c.Epoch == last.epoch && overtaken(c.Sequence, last.number) {
		return nil
	}
	if e.versions == nil {
		e.versions = map[int32]version{}
	}
	e.versions[c.Variable] = version{c.Epoch, c.Sequence}
	if c.Variable == position {
		e.place(int32(c.X), int32(c.Y))
	} else {
		e.body.Store(int(c.Variable), snapshot.Value{Number: c.Number, Text: c.Text})
	}
	return nil
}
