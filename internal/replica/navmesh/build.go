package navmesh

import (
	"math"
	"slices"
)

// seamOf returns the seam for a mesh with these bounds. It is enough for a file with three decimals,
// less for a tiny mesh, and more for one so far from the origin that a float32 is coarser than that.
func seamOf(bounds box) float64 {
	low, high := pointOf(bounds.low), pointOf(bounds.high)
	furthest := max(math.Abs(low.X), math.Abs(low.Y), math.Abs(high.X), math.Abs(high.Y))
	return float64(float32(max(min(0.002, low.plan().distance(high.plan())/4096), furthest/(1<<22), 1e-9)))
}

// build makes a mesh of faces, which it reorders.
func build(faces []face, seam float64) (*Mesh, error) {
	m := &Mesh{seam: seam}
	// A face with next to no width in plan is a riser or a sliver. Its neighbors are linked across it.
	faces = slices.DeleteFunc(faces, func(f face) bool {
		a, b, c := pointOf(f[0]).plan(), pointOf(f[1]).plan(), pointOf(f[2]).plan()
		return math.Abs(side(a, b, c)) <= seam/4*max(a.distance(b), b.distance(c), c.distance(a))
	})
	arrange(faces)
	m.weld(faces)
	m.plantTree()
	if err := m.join(); err != nil {
		return nil, err
	}
	m.measure()
	m.keep(m.encode())
	return m, nil
}

// weld turns faces into triangles that share their vertices and run counterclockwise. It leaves out repeats.
func (m *Mesh) weld(faces []face) {
	indexes, known := make(map[[3]float32]int32, len(faces)), make(map[[3]int32]bool, len(faces))
	for _, f := range faces {
		if side(pointOf(f[0]).plan(), pointOf(f[1]).plan(), pointOf(f[2]).plan()) < 0 {
			f[1], f[2] = f[2], f[1]
		}
		var triangle [3]int32
		for i, corner := range f {
			index, found := indexes[corner]
			if !found {
				index = int32(len(m.vertices))
				indexes[corner], m.vertices = index, append(m.vertices, pointOf(corner))
			}
			triangle[i] = index
		}
		sorted := triangle
		slices.Sort(sorted[:])
		if !known[sorted] {
			known[sorted], m.triangles = true, append(m.triangles, triangle)
		}
	}
}
