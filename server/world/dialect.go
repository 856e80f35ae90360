package world

import (
	"hash/fnv"
	"slices"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/replica/scene"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// maxDialects is far above the versions of a game that run at one time.
const maxDialects = 16

// A dialect is how one version of a game describes a zone's entities. Classes and variables match ours by their names,
// and numbers and positions by their units. So servers of different versions can share a zone.
type dialect struct {
	schema      uint64
	description *pb.GSCL_ZONE_NOT
	format      *snapshot.Format
	layout      *scene.Layout // ours
	classes     []classMatch  // by their index
	sameSteps   bool          // its positions are ours
}

type classMatch struct {
	ours      *scene.Class      // nil if we have no class of that name
	variables []*scene.Variable // ours, by their index; nil where we have none of that name and sort
}

func (w *World) ownDialect(a *area) *dialect {
	description := a.layout.Describe(w.shapes, 0)
	description.Walls, description.Gates = nil, nil
	return w.newDialect(a, description)
}

func (w *World) newDialect(a *area, theirs *pb.GSCL_ZONE_NOT) *dialect {
	sum := fnv.New64a()
	_, _ = sum.Write(packets.AppendFrame(nil, theirs, 0))
	d := &dialect{schema: sum.Sum64(), description: theirs, format: snapshot.FormatOf(theirs), layout: a.layout}
	d.sameSteps = theirs.Precision == a.layout.Precision && d.point(&snapshot.State{}) == a.layout.Point(0, 0, 0)
	for _, class := range theirs.Classes {
		var match classMatch
		if i := slices.IndexFunc(w.shapes, func(c *scene.Class) bool { return c.Name == class.Name }); i >= 0 {
			match.ours = w.shapes[i]
			for _, described := range class.Variables {
				v := match.ours.Variable(described.Name)
				if v != nil && (v.Precision == 0) != (described.Precision == 0) {
					v = nil
				}
				match.variables = append(match.variables, v)
			}
		}
		d.classes = append(d.classes, match)
	}
	return d
}

// dialectOf returns the dialect of a message, or nil if its sender has yet to describe that.
func (z *Zone) dialectOf(message *clusterpb.GSGS_ZONE_SYNC_NOT) *dialect {
	if message.Schema == z.own.schema {
		return z.own
	}
	if z.dialects[message.Schema] == nil && message.Description != nil {
		if z.dialects == nil || len(z.dialects) == maxDialects {
			z.dialects = map[uint64]*dialect{}
		}
		z.dialects[message.Schema] = z.world.newDialect(z.area, message.Description)
	}
	return z.dialects[message.Schema]
}

func (d *dialect) point(s *snapshot.State) Point {
	step, g := d.description.Precision, d.description.Ground
	return Point{X: g.GetOriginX() + float64(s.X)*step, Y: g.GetOriginY() + float64(s.Y)*step, Z: g.GetOriginZ() + float64(s.Z)*step}
}

// position returns an entity's position in our steps.
func (d *dialect) position(s *snapshot.State) (x, y, z int32) {
	if d.sameSteps {
		return s.X, s.Y, s.Z
	}
	return d.layout.At(d.point(s))
}

// value returns our variable for one of an entity's, or nil, and its value in our steps.
func (d *dialect) value(s *snapshot.State, index int) (*scene.Variable, snapshot.Value) {
	v, value := d.classes[s.Class.Index].variables[index], s.Values[index]
	if theirs := d.description.Classes[s.Class.Index].Variables[index].Precision; v != nil && theirs != v.Precision {
		value.Number = snapshot.Steps(float64(value.Number)*theirs, v.Precision)
	}
	return v, value
}

// state returns an entity in our terms, unless we do not know its class.
func (d *dialect) state(s *snapshot.State) (ours snapshot.State, known bool) {
	class := d.classes[s.Class.Index].ours
	if class == nil {
		return ours, false
	}
	ours = d.layout.NewState(s.ID, class, d.point(s), s.Owner)
	ours.Stamp = s.Stamp
	for i := range s.Values {
		if v, value := d.value(s, i); v != nil {
			ours.Values[v.Index] = value
		}
	}
	return ours, true
}
