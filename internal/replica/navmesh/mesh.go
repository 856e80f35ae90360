// Package navmesh is the ground of a zone that has heights: a mesh of walkable triangles, with floors
// above one another. The server checks moves and finds paths on it, and the Go client predicts with it.
// A Mesh or a Solid never changes once it is made, so any goroutine may use it.
//
// Z is up, and "in plan" means as seen from above, with Z left out.
package navmesh

import (
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// MaxTriangles is the most that a mesh file may have.
	MaxTriangles = 500_000
	// MaxStep is the greatest difference in height at which two edges that meet in plan are joined.
	MaxStep = 0.5
)

// A Point is a place, with Z up.
type Point struct{ X, Y, Z float64 }

// A Mesh is a set of walkable triangles, and the links between them.
type Mesh struct {
	vertices  []Point
	triangles [][3]int32 // counterclockwise in plan, and in the order that tree needs
	links     []link
	firstLink []int32 // for each triangle, and once more for the end of the last
	// seam is the distance in plan below which two edges count as one. It covers the rounding in a file.
	seam float64

	tree       tree
	components []int32   // equal for triangles that are connected
	areaUpTo   []float64 // the running sum of the triangles' areas
	encoded    []byte
	digest     uint64
}

// A link leads out of a triangle into another. The part of the edge that it crosses is its portal.
type link struct {
	to         int32
	edge       uint8   // edge i runs from corner i to the next corner
	start, end float32 // the portal, as fractions of the edge
}

func (m *Mesh) linksOf(triangle int32) []link {
	return m.links[m.firstLink[triangle]:m.firstLink[triangle+1]]
}

func (m *Mesh) corners(triangle int32) (a, b, c Point) {
	t := &m.triangles[triangle]
	return m.vertices[t[0]], m.vertices[t[1]], m.vertices[t[2]]
}

func (m *Mesh) edge(triangle int32, edge uint8) (from, to Point) {
	t := &m.triangles[triangle]
	return m.vertices[t[edge]], m.vertices[t[(edge+1)%3]]
}

// portal returns the ends of a link's portal, as someone who leaves the triangle sees them.
func (m *Mesh) portal(triangle int32, l link) (left, right vec) {
	from, to := m.edge(triangle, l.edge)
	return from.plan().towards(to.plan(), float64(l.end)), from.plan().towards(to.plan(), float64(l.start))
}

func (m *Mesh) plantTree() {
	m.tree = newTree(len(m.triangles), func(i int32) box { return boxOf(m.corners(i)) })
}

// measure works out the areas and the components, once the links are known.
func (m *Mesh) measure() {
	m.areaUpTo, m.components = make([]float64, len(m.triangles)), make([]int32, len(m.triangles))
	total := 0.0
	var pending []int32
	for i := range int32(len(m.triangles)) {
		total += normal(m.corners(i)).length() / 2
		m.areaUpTo[i] = total
		if m.components[i] != 0 {
			continue
		}
		m.components[i], pending = i+1, append(pending, i)
		for len(pending) > 0 {
			last := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			for _, l := range m.linksOf(last) {
				if m.components[l.to] == 0 {
					m.components[l.to], pending = i+1, append(pending, l.to)
				}
			}
		}
	}
}

// Bounds returns the corners of the smallest box that holds the mesh.
func (m *Mesh) Bounds() (low, high Point) {
	all := m.tree.boxes[root]
	return pointOf(all.low), pointOf(all.high)
}

// Random returns a point on the mesh, and any two parts of equal area are equally likely.
// A map that its walls cover entirely has no such point, and gives the origin.
func (m *Mesh) Random(r *rand.Rand) Point {
	if len(m.triangles) == 0 {
		return Point{}
	}
	i, _ := slices.BinarySearch(m.areaUpTo, r.Float64()*m.areaUpTo[len(m.areaUpTo)-1])
	a, b, c := m.corners(int32(i))
	return a.towards(b.towards(c, r.Float64()), math.Sqrt(r.Float64()))
}
