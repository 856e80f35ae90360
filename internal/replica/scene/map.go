package scene

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/lamina-mmo/lamina/internal/replica/snapshot"
	"github.com/lamina-mmo/lamina/internal/replica/terrain"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	maxSteps = 1 << 24 // along a zone's side
	maxWalls = 1024
	// gateLag is how far, in seconds of walking, an avatar may be from a gate that its
	// client stands in: the last steps may have been lost.
	gateLag = 0.25
)

// A Point is a place in a zone. The unit is the game's choice.
type Point struct{ X, Y float64 }

// A Gate leads to a point in another zone.
type Gate struct {
	Name    string // unique in its zone; To by default
	Area    terrain.Rect
	To      string
	Arrival Point
}

// A Map is the fixed part of a zone. Its positions run from 0 to Width and Height.
type Map struct {
	Name          string
	Width, Height float64
	Spawn         Point          // for an avatar that has no other place
	Walls         []terrain.Rect // up to 1,024
	Gates         []Gate

	Capacity int     // the most avatars, on all servers together; 5,000 by default
	Speed    float64 // the fastest that an avatar may move in a second; 5 by default
	Sight    float64 // how far a client sees; 20 by default
	// Precision is the step of positions; 1/32 by default. With fewer than 4,096
	// steps each way a position takes three bytes, and with 65,536 four.
	Precision float64
}

// A Layout is a Map with its defaults filled in.
type Layout struct {
	Map
	ground terrain.Ground
}

// Lay returns a map's layout.
func Lay(m Map) *Layout {
	m.Capacity, m.Speed, m.Sight, m.Precision = cmp.Or(m.Capacity, 5000), cmp.Or(m.Speed, 5), cmp.Or(m.Sight, 20), cmp.Or(m.Precision, 1.0/32)
	m.Gates = slices.Clone(m.Gates)
	for i := range m.Gates {
		m.Gates[i].Name = cmp.Or(m.Gates[i].Name, m.Gates[i].To)
	}
	return &Layout{m, terrain.Ground{Width: m.Width, Height: m.Height, Walls: slices.Clone(m.Walls)}}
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
	case !(min(m.Width, m.Height, m.Speed, m.Sight, m.Precision) > 0) || m.Capacity < 0:
		return errors.New("its size, capacity, speed, sight and precision must be above zero")
	case max(m.Width, m.Height, m.Sight)/m.Precision > maxSteps:
		return fmt.Errorf("its size and sight must be within %d steps of its precision", maxSteps)
	case len(m.Walls) > maxWalls:
		return fmt.Errorf("it has %d walls, and can have %d", len(m.Walls), maxWalls)
	case slices.ContainsFunc(m.Walls, func(r terrain.Rect) bool { return !(min(r.Width, r.Height) >= 0) }):
		return errors.New("a wall has a size below zero")
	case !m.Clear(m.Spawn, m.Spawn):
		return errors.New("its spawn point is in a wall or out of bounds")
	}
	for i, gate := range m.Gates {
		switch to := slices.IndexFunc(all, func(other *Layout) bool { return other.Name == gate.To }); {
		case to < 0:
			return fmt.Errorf("gate %q leads to %q, which is no zone", gate.Name, gate.To)
		case !all[to].Clear(gate.Arrival, gate.Arrival):
			return fmt.Errorf("gate %q arrives in a wall or out of bounds", gate.Name)
		case slices.IndexFunc(m.Gates, func(other Gate) bool { return other.Name == gate.Name }) != i:
			return fmt.Errorf("it has two gates named %q", gate.Name)
		}
	}
	return nil
}

// Clear reports whether a straight walk stays within the map and off every wall.
func (m *Layout) Clear(from, to Point) bool { return m.ground.Clear(from.X, from.Y, to.X, to.Y) }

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
func (m *Layout) Point(x, y int32) Point {
	return Point{float64(x) * m.Precision, float64(y) * m.Precision}
}

// NewState returns the state of a new entity, at the nearest point within the map and with every variable zero.
func (m *Layout) NewState(id uint64, class *Class, at Point, owner int64) snapshot.State {
	return snapshot.State{
		ID: id, Class: &class.Wire, Owner: owner, Values: make([]snapshot.Value, len(class.Variables)),
		X: min(m.Steps(at.X), m.Steps(m.Width)), Y: min(m.Steps(at.Y), m.Steps(m.Height)),
	}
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
	for _, wall := range m.Walls {
		zone.Walls = append(zone.Walls, describeRect(wall))
	}
	for _, gate := range m.Gates {
		zone.Gates = append(zone.Gates, &pb.Gate{Name: gate.Name, Area: describeRect(gate.Area), To: gate.To})
	}
	for _, class := range classes {
		described := &pb.EntityClass{Name: class.Name}
		for _, v := range class.Variables {
			described.Variables = append(described.Variables, &pb.Variable{Name: v.Name, Precision: v.Precision, Writable: v.Writer == Client})
		}
		zone.Classes = append(zone.Classes, described)
	}
	return zone
}
