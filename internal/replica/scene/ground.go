package scene

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"

	"github.com/lamina-mmo/lamina/internal/replica/navmesh"
)

// eyeHeight is how far above a point a line of sight starts, unless the map says otherwise. It suits a unit of one metre.
const eyeHeight = 1.5

// Ground names the files that give a zone floors at any height. Each is OBJ or glTF, with Y up, as engines export them.
type Ground struct {
	Files fs.FS
	// Mesh is the walkable surface, such as a baked navigation mesh.
	Mesh string
	// Solid, if set, is the level's walls, floors and ceilings, which block sight. Without it, sight is blocked by the floors of Mesh and by its holes.
	Solid string
	// EyeHeight is how far above a point a line of sight starts and ends; 1.5 by default.
	EyeHeight float64
}

// LayOnMesh is Lay for a map whose Ground has been read. solid may be nil.
func LayOnMesh(m Map, mesh *navmesh.Mesh, solid *navmesh.Solid) (*Layout, error) {
	if m.Width != 0 || m.Height != 0 || len(m.Walls) > 0 {
		return nil, errors.New("its mesh says where one can walk, so leave out Width, Height and Walls")
	}
	l := Lay(m)
	low, high := mesh.Bounds()
	// The origin lies on a step, so that round numbers of the game's are positions.
	down := func(n float64) float64 { return math.Floor(n/l.Precision) * l.Precision }
	up := func(n float64) float64 { return math.Ceil(n/l.Precision) * l.Precision }
	l.origin = Point{down(low.X), down(low.Y), down(low.Z)}
	l.Width, l.Height, l.rise = up(high.X-l.origin.X), up(high.Y-l.origin.Y), up(high.Z-l.origin.Z)
	l.mesh, l.solid, l.meshBytes, l.routes = mesh, solid, mesh.Bytes(), func() *navmesh.Mesh { return mesh }
	return l, nil
}

// MeshBytes returns the mesh as clients get it, or nil if the map is flat.
func (m *Layout) MeshBytes() []byte { return m.meshBytes }

// MeshDigest returns what clients know the mesh by, or 0 if the map is flat.
func (m *Layout) MeshDigest() uint64 {
	if m.mesh == nil {
		return 0
	}
	return m.mesh.Digest()
}

// tolerance is how far a position may be off a mesh, since it is rounded to steps.
func (m *Layout) tolerance() float64 { return 2 * m.Precision }

// OnFloor returns the point on the floor that is nearest to p in height. If no floor is above or below p, it returns p.
func (m *Layout) OnFloor(p Point) Point {
	if m.mesh == nil {
		return Point{X: p.X, Y: p.Y}
	}
	if on, ok := m.mesh.Snap(navmesh.Point(p), m.tolerance()); ok {
		p.Z = on.Z
	}
	return p
}

// walk returns the height at which a straight walk ends, if nothing is in its way.
func (m *Layout) walk(from Point, x, y float64) (z float64, ok bool) {
	if m.mesh == nil {
		return 0, m.flat.Clear(from.X, from.Y, x, y)
	}
	return m.mesh.Walk(navmesh.Point(from), x, y, m.tolerance())
}

// Clear reports whether a straight walk stays within the map and off every wall. On a mesh, it must also end on the floor of to.
func (m *Layout) Clear(from, to Point) bool {
	z, ok := m.walk(from, to.X, to.Y)
	return ok && (m.mesh == nil || math.Abs(m.OnFloor(to).Z-m.OnFloor(Point{to.X, to.Y, z}).Z) <= m.tolerance())
}

// Path returns the corners of a short way, of which the last is to.
func (m *Layout) Path(from, to Point) (corners []Point, found bool) {
	if m.mesh == nil {
		if m.Clear(from, to) {
			return []Point{m.OnFloor(to)}, true
		} else if !m.Clear(to, to) {
			return nil, false
		}
	}
	path, found := m.routes().Path(navmesh.Point(from), navmesh.Point(to), 2*m.tolerance())
	for _, corner := range path {
		corners = append(corners, Point(corner))
	}
	return corners, found
}

// Sees reports whether nothing blocks the sight between the eyes of those who stand at two points.
func (m *Layout) Sees(from, to Point) bool {
	if m.mesh == nil {
		return m.Clear(from, to)
	}
	eyes := cmp.Or(m.Ground.EyeHeight, eyeHeight)
	a, b := navmesh.Point{X: from.X, Y: from.Y, Z: from.Z + eyes}, navmesh.Point{X: to.X, Y: to.Y, Z: to.Z + eyes}
	if m.solid != nil {
		return !m.solid.Blocks(a, b)
	}
	return m.mesh.Sees(a, b)
}

// Anywhere returns a random point at which one can stand.
func (m *Layout) Anywhere(random *rand.Rand) Point { return Point(m.routes().Random(random)) }
