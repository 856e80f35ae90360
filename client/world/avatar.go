package world

import (
	"math"
	"slices"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// facingRepeats is how many inputs carry a new facing, since any of them may be lost.
const facingRepeats = 5

// own returns the first of the avatar's variables that has a role, or nil, and its steps in the latest snapshot.
// Before the first snapshot those are not known.
func (v *View) own(hasRole func(*pb.Variable) bool) (_ *pb.Variable, steps int64, known bool) {
	avatar := v.byID[v.zone.Avatar]
	class := slices.IndexFunc(v.zone.Classes, func(c *pb.EntityClass) bool { return c.Name == "avatar" })
	if avatar != nil {
		class = avatar.Class.Index
	}
	if class < 0 {
		return nil, 0, false
	}
	variables := v.zone.Classes[class].Variables
	switch i := slices.IndexFunc(variables, hasRole); {
	case i < 0:
		return nil, 0, false
	case avatar == nil:
		return variables[i], 0, false
	default:
		return variables[i], avatar.Values[i].Number, true
	}
}

// Speed returns the fastest that the avatar may move now, in units a second. That is its speed variable
// if its class has one, and otherwise the zone's speed, which also holds until the first snapshot.
func (v *View) Speed() float64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	if variable, steps, known := v.own((*pb.Variable).GetSpeed); known {
		return float64(steps) * variable.Precision
	}
	return v.zone.Speed
}

// Face turns the avatar to an angle, in radians from the x axis towards the y axis. A snapshot shows the change.
// It reports false if the avatar's class has no facing variable, or while the view starts afresh.
func (v *View) Face(radians float64) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	variable, shown, known := v.own((*pb.Variable).GetFacing)
	turns := radians / (2 * math.Pi)
	if !v.live || variable == nil || math.IsNaN(turns) || math.IsInf(turns, 0) {
		return false
	}
	steps := snapshot.Steps((turns-math.Floor(turns))*2*math.Pi, variable.Precision)
	if float64(steps)*variable.Precision >= 2*math.Pi {
		steps = 0
	}
	if facing := uint32(steps) + 1; facing != v.facing || !known || shown != steps {
		v.facing, v.facingDue = facing, facingRepeats
		v.sendWithin(v.tick()) // a waypoint may come to travel with
	}
	return true
}
