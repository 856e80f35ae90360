package scene

import (
	"math"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
)

// An Entity is a thing in a scene. Once it is removed it can still be read, and changing it does nothing.
// It exports no field, because games would see that field in hostmap.Entity.
type Entity struct {
	scene   *Scene
	wire    *snapshot.Entity
	viewer  *Viewer // of an avatar whose client has started a view
	wrapper any
}

// SetWrapper notes the struct that e is a field of, so that the results of a query lead to it.
func (e *Entity) SetWrapper(wrapper any) { e.wrapper = wrapper }

// Wrapper returns what SetWrapper was given.
func (e *Entity) Wrapper() any { return e.wrapper }

// ID returns its id.
func (e *Entity) ID() uint64 { return e.wire.ID }

// Owner returns the id of the player who owns it, or 0.
func (e *Entity) Owner() int64 { return e.wire.Owner }

// Class returns its class.
func (e *Entity) Class() *Class { return e.scene.classes[e.wire.Class.Index] }

// IsAvatar reports whether it is a player's own entity.
func (e *Entity) IsAvatar() bool { return e.Class() == e.scene.classes.Avatars() }

// Exists reports whether it is still in its scene.
func (e *Entity) Exists() bool { return e.wire.Listed() }

// Local reports whether this scene is its home. If not, it is a copy of another server's entity.
func (e *Entity) Local() bool { return e.wire.Local }

// State returns it as snapshots carry it. Do not change the result.
func (e *Entity) State() *snapshot.State { return &e.wire.State }

// Position returns where it stands.
func (e *Entity) Position() Point { return e.scene.Point(e.wire.X, e.wire.Y, e.wire.Z) }

// Distance returns how far it is from another entity of its scene.
func (e *Entity) Distance(other *Entity) float64 {
	return math.Sqrt(float64(e.wire.Distance2(other.wire.X, other.wire.Y, other.wire.Z))) * e.scene.Precision
}

// MoveTo puts it at the nearest point within the map, whatever is in the way.
// An avatar's client is made to continue from there.
func (e *Entity) MoveTo(p Point) { e.Place(e.scene.At(e.scene.OnFloor(p))) }

// Speed returns the fastest that it may move in a second.
func (e *Entity) Speed() float64 {
	if v := e.Class().Speed; v != nil {
		return max(v.Number(e), 0)
	}
	return e.scene.Speed
}

// Face turns it towards a direction, if its class has a facing.
func (e *Entity) Face(radians float64) {
	if v := e.Class().Facing; v != nil {
		e.Store(v.Index, snapshot.Value{Number: snapshot.Steps(radians, v.Precision) & (facingSteps - 1)})
	}
}

// Place is MoveTo for a position in steps.
func (e *Entity) Place(x, y, z int32) {
	e.scene.source.Move(e.wire, x, y, z)
	if e.viewer != nil {
		e.viewer.correct()
	}
}

// Store gives the variable with this index a value that has been checked already.
func (e *Entity) Store(index int, value snapshot.Value) {
	if e.Exists() {
		e.scene.source.Set(e.wire, index, value)
	}
}
