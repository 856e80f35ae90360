package world

import (
	"slices"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// An Entity is a copy of an entity in sight, as of the latest snapshot. That is true of the
// player's own avatar too, whose predicted place is [View.Position].
type Entity struct {
	ID    uint64
	Class string
	Owner int64 // a player's id, or 0
	X, Y  float64
	Z     float64 // its height, which is 0 in a flat zone
	// Facing is in radians from the x axis towards the y axis. It is 0 if the class has no facing variable.
	Facing float64

	variables []*pb.Variable
	values    []snapshot.Value
}

// Number returns a variable's value, or 0 if the class has no such number or this
// player may not see it.
func (e Entity) Number(name string) float64 {
	if i := e.index(name); i >= 0 {
		return float64(e.values[i].Number) * e.variables[i].Precision
	}
	return 0
}

// Text is [Entity.Number] for text.
func (e Entity) Text(name string) string {
	if i := e.index(name); i >= 0 {
		return e.values[i].Text
	}
	return ""
}

func (e Entity) index(name string) int {
	return slices.IndexFunc(e.variables, func(v *pb.Variable) bool { return v.Name == name })
}

// Entity returns the entity with this id, if it is in sight.
func (v *View) Entity(id uint64) (_ Entity, found bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	c := v.byID[id]
	if c == nil {
		return Entity{}, false
	}
	return v.entity(c, slices.Clone(c.Values)), true
}

// Entities returns all that are in sight, in no order.
func (v *View) Entities() []Entity {
	v.mu.Lock()
	defer v.mu.Unlock()
	count := 0
	for _, c := range v.byID {
		count += len(c.Values)
	}
	all, values := make([]Entity, 0, len(v.byID)), make([]snapshot.Value, 0, count)
	for _, c := range v.byID {
		values = append(values, c.Values...)
		all = append(all, v.entity(c, values[len(values)-len(c.Values):]))
	}
	return all
}

func (v *View) entity(c *snapshot.Copy, values []snapshot.Value) Entity {
	class, at := v.zone.Classes[c.Class.Index], v.ground.point(placeOf(c))
	e := Entity{ID: c.ID, Class: class.Name, Owner: c.Owner, X: at.X, Y: at.Y, Z: at.Z, variables: class.Variables, values: values}
	if i := slices.IndexFunc(class.Variables, (*pb.Variable).GetFacing); i >= 0 {
		e.Facing = float64(values[i].Number) * class.Variables[i].Precision
	}
	return e
}
