package scene

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lamina-mmo/lamina/internal/replica/navmesh"
	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/internal/replica/terrain"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	maxSteps = 1 << 24 // along a zone's side
	maxWalls = 1024
	maxRise  = 1<<16 - 1 // in steps
	// MaxCopiedName leaves room for the rest of an instance's id.
	MaxCopiedName = 64
	// gateLag is how far, in seconds of walking, an avatar may be from a gate that its
	// client stands in: the last steps may have been lost.
	gateLag = 0.25
)

// A Point is a place in a zone. The unit is the game's choice. Z is the height, which is 0 in a flat zone.
type Point struct{ X, Y, Z float64 }

// A Gate leads to a point in another zone.
type Gate struct {
	Name    string // unique in its zone; To by default
	Area    terrain.Rect
	To      string
	Arrival Point
}

// A Map is the fixed part of a zone. Its positions run from 0 to Width and Height, unless it has a Ground.
type Map struct {
	Name          string
	Width, Height float64
	Spawn         Point          // for an avatar that has no other place
	Walls         []terrain.Rect // up to 1,024
	Gates         []Gate
	// Ground, if it names a mesh, takes the place of Width, Height and Walls.
	Ground Ground

	Capacity int     // the most avatars, on all servers together; 5,000 by default
	Speed    float64 // the fastest that an avatar may move in a second; 5 by default
	Sight    float64 // how far a client sees; 20 by default
	// ViewLimit is the most entities that a client sees at a time; 200 by default.
	ViewLimit int
	// Copies is how many overflow copies a server's zone may get when it is full; none by default.
	Copies int
	// Precision is the step of positions; 1/32 by default. With fewer than 4,096
	// steps each way a position takes three bytes, and with 65,536 four.
	Precision float64
}

// A Layout is a Map with its defaults filled in.
type Layout struct {
	Map
	origin Point   // from which the steps of a position are counted
	rise   float64 // from there to the highest position

	flat      terrain.Ground
	mesh      *navmesh.Mesh // nil if the map is flat
	solid     *navmesh.Solid
	routes    func() *navmesh.Mesh // on which paths are found
	meshBytes []byte               // for clients
}

// Lay returns a map's layout.
func Lay(m Map) *Layout {
	m.Capacity, m.Speed, m.Sight, m.Precision = cmp.Or(m.Capacity, 5000), cmp.Or(m.Speed, 5), cmp.Or(m.Sight, 20), cmp.Or(m.Precision, 1.0/32)
	m.Gates = slices.Clone(m.Gates)
	for i := range m.Gates {
		m.Gates[i].Name = cmp.Or(m.Gates[i].Name, m.Gates[i].To)
	}
	m.ViewLimit = cmp.Or(m.ViewLimit, 200)
	l := &Layout{Map: m, flat: terrain.Ground{Width: m.Width, Height: m.Height, Walls: slices.Clone(m.Walls)}}
	l.routes = sync.OnceValue(func() *navmesh.Mesh { return navmesh.FromWalls(m.Width, m.Height, l.flat.Walls, l.tolerance()) })
	return l
}

// Check fails if one of a game's maps is unsound. The error starts with that map's name, in quotes.
func Check(maps []*Layout) error {
	for _, m := range maps {
		if err := m.check(maps); err != nil {
			return fmt.Errorf("%q: %w", m.Name, err)
		}
	}
	return nil
}

func (m *Layout) check(all []*Layout) error {
	switch {
	case m.Name == "":
		return errors.New("it needs a name")
	case m.Ground.Mesh != "" && m.mesh == nil:
		return errors.New("only a server's zone can have a mesh")
	case !(min(m.Width, m.Height, m.Speed, m.Sight, m.Precision) > 0) || min(m.Capacity, m.ViewLimit, m.Copies) < 0:
		return errors.New("its size, capacity, speed, sight, view limit and precision must be above zero")
	case m.rise/m.Precision > maxRise || m.Format(nil).PositionBits() > 64:
		return fmt.Errorf("its mesh is too large for its precision: it may rise by %d steps, and a position may take 64 bits", maxRise)
	case m.Copies > 0 && len(m.Name) > MaxCopiedName:
		return fmt.Errorf("the name of a zone that has copies may have %d bytes", MaxCopiedName)
	case max(m.Width, m.Height, m.Sight)/m.Precision > maxSteps:
		return fmt.Errorf("its size and sight must be within %d steps of its precision", maxSteps)
	case len(m.Walls) > maxWalls:
		return fmt.Errorf("it has %d walls, and can have %d", len(m.Walls), maxWalls)
	case slices.ContainsFunc(m.Walls, func(r terrain.Rect) bool { return !(min(r.Width, r.Height) >= 0) }):
		return errors.New("a wall has a size below zero")
	case !m.Clear(m.Spawn, m.Spawn):
		return errors.New("its spawn point is in a wall or out of bounds, or off the mesh")
	}
	for i, gate := range m.Gates {
		switch to := slices.IndexFunc(all, func(other *Layout) bool { return other.Name == gate.To }); {
		case to < 0:
			return fmt.Errorf("gate %q leads to %q, which is no zone", gate.Name, gate.To)
		case !all[to].Clear(gate.Arrival, gate.Arrival):
			return fmt.Errorf("gate %q arrives in a wall or out of bounds, or off the mesh", gate.Name)
		case slices.IndexFunc(m.Gates, func(other Gate) bool { return other.Name == gate.Name }) != i:
			return fmt.Errorf("it has two gates named %q", gate.Name)
		}
	}
	return nil
}

// GateAt returns the gate with this name, if an avatar at p stands in it.
func (m *Layout) GateAt(name string, p Point) (Gate, error) {
	i := slices.IndexFunc(m.Gates, func(g Gate) bool { return g.Name == name })
	if i < 0 || !terrain.Holds(m.Gates[i].Area, p.X, p.Y, gateLag*m.Speed) {
		return Gate{}, packets.Errorf(packets.NotFound, "you are not in such a gate")
	}
	return m.Gates[i], nil
}

// Steps returns a length in steps of the map's precision.
func (m *Layout) Steps(length float64) int32 {
	return int32(min(max(snapshot.Steps(length, m.Precision), 0), maxSteps))
}

// Point returns a position in the map's units.
func (m *Layout) Point(x, y, z int32) Point {
	return Point{m.origin.X + float64(x)*m.Precision, m.origin.Y + float64(y)*m.Precision, m.origin.Z + float64(z)*m.Precision}
}

// At returns the position within the map, in steps, that is nearest to a point.
func (m *Layout) At(p Point) (x, y, z int32) {
	return m.Steps(min(p.X-m.origin.X, m.Width)), m.Steps(min(p.Y-m.origin.Y, m.Height)), m.Steps(min(p.Z-m.origin.Z, m.rise))
}

// Format returns how snapshots of the map are written.
func (m *Layout) Format(classes Classes) *snapshot.Format {
	format := &snapshot.Format{Width: m.Steps(m.Width), Height: m.Steps(m.Height), Rise: m.Steps(m.rise)}
	for _, class := range classes {
		format.Classes = append(format.Classes, &class.Wire)
	}
	return format
}

// NewState returns the state of a new entity, at the nearest point within the map. Every variable is zero, except a speed, which is the map's.
func (m *Layout) NewState(id uint64, class *Class, at Point, owner int64) snapshot.State {
	s := snapshot.State{ID: id, Class: &class.Wire, Owner: owner, Values: make([]snapshot.Value, len(class.Variables))}
	s.X, s.Y, s.Z = m.At(m.OnFloor(at))
	if v := class.Speed; v != nil {
		s.Values[v.Index].Number = snapshot.Steps(m.Speed, v.Precision)
	}
	return s
}

func describeRect(r terrain.Rect) *pb.Rectangle {
	return &pb.Rectangle{X: r.X, Y: r.Y, Width: r.Width, Height: r.Height}
}

// Describe returns what a client needs to know of the map.
func (m *Layout) Describe(classes Classes, tickRate int) *pb.GSCL_ZONE_NOT {
	zone := &pb.GSCL_ZONE_NOT{
		Zone: m.Name, Width: m.Width, Height: m.Height, Precision: m.Precision, Speed: m.Speed, Sight: m.Sight,
		TicksPerSecond: uint32(tickRate),
	}
	if m.mesh != nil {
		zone.Ground = &pb.Ground{
			OriginX: m.origin.X, OriginY: m.origin.Y, OriginZ: m.origin.Z, Rise: m.rise, Digest: m.mesh.Digest(), Bytes: uint32(len(m.meshBytes)),
		}
	}
	for _, wall := range m.Walls {
		zone.Walls = append(zone.Walls, describeRect(wall))
	}
	for _, gate := range m.Gates {
		zone.Gates = append(zone.Gates, &pb.Gate{Name: gate.Name, Area: describeRect(gate.Area), To: gate.To})
	}
	for _, class := range classes {
		described := &pb.EntityClass{Name: class.Name}
		for _, v := range class.Variables {
			described.Variables = append(described.Variables, &pb.Variable{
				Name: v.Name, Precision: v.Precision, Writable: v.Writer == Client, Facing: v == class.Facing, Speed: v == class.Speed,
			})
		}
		zone.Classes = append(zone.Classes, described)
	}
	return zone
}
