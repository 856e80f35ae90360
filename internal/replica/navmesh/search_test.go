package navmesh_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/replica/navmesh"
)

// field returns a square of size by size tiles, with fences all over it.
func field(t fataler, size int) *navmesh.Mesh {
	r, fenced := rand.New(rand.NewPCG(1, 2)), map[[2]int]bool{}
	for range size * size / 400 {
		x, y, alongX := r.IntN(size), r.IntN(size), r.IntN(2)
		for i := range r.IntN(25) {
			fenced[[2]int{x + i*alongX, y + i*(1-alongX)}] = true
		}
	}
	var vertices, faces strings.Builder
	for y := range size + 1 {
		for x := range size + 1 {
			fmt.Fprintln(&vertices, "v", x, 0, y)
			if i := y*(size+1) + x + 1; x < size && y < size && !fenced[[2]int{x, y}] {
				fmt.Fprintln(&faces, "f", i, i+1, i+size+2, i+size+1)
			}
		}
	}
	return load(t, vertices.String(), faces.String())
}

// These paths are too long for an exact search within the limit.
func TestLongPathsOnAFineMesh(t *testing.T) {
	m := field(t, 300)
	for y := 0.0; y <= 300; y += 50 {
		from, _ := m.Snap(at(0, y, 0), 2)
		to, _ := m.Snap(at(300, 300-y, 0), 2)
		path, found := m.Path(from, to, step)
		if length, _, err := follow(m, from, path); !found || err != nil || length > 1.15*planDistance(from, to) {
			t.Errorf("from %v to %v: found %v, of length %v: %v", from, to, found, length, err)
		}
	}
}

// BenchmarkLargestMesh has nearly as many triangles as a mesh can have.
func BenchmarkLargestMesh(b *testing.B) {
	m, r := field(b, 500), rand.New(rand.NewPCG(1, 2))
	var failed, length, straight float64
	for b.Loop() {
		from, to := m.Random(r), m.Random(r)
		path, found := m.Path(from, to, step)
		if !found {
			failed++
			continue
		}
		straight += planDistance(from, to)
		for _, corner := range path {
			length, from = length+planDistance(from, corner), corner
		}
	}
	b.ReportMetric(failed/float64(b.N), "failures/op")
	b.ReportMetric(length/straight, "length/straight")
}
