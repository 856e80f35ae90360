package navmesh_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/replica/navmesh"
)

// baked names the meshes that testdata/bake.mjs has made with Recast.
var baked = []string{"bridge", "hills", "dungeon"}

// step is a zone's default precision.
const step = 1.0 / 32

type point = navmesh.Point

func at(x, y, z float64) point { return point{X: x, Y: y, Z: z} }

func planDistance(a, b point) float64 { return math.Hypot(a.X-b.X, a.Y-b.Y) }

func mix(a, b point, part float64) point {
	return at(a.X+(b.X-a.X)*part, a.Y+(b.Y-a.Y)*part, a.Z+(b.Z-a.Z)*part)
}

func rounded(p point) point {
	return at(math.Round(p.X/step)*step, math.Round(p.Y/step)*step, math.Round(p.Z/step)*step)
}

func loadBaked(t testing.TB, name string) *navmesh.Mesh {
	t.Helper()
	m, err := navmesh.Load(os.DirFS("testdata"), name+".obj")
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// A trip is two points, and the length of Detour's path between them, or -1.
type trip struct {
	from, to point
	length   float64
}

func loadTrips(t testing.TB, name string) (trips []trip) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name + ".paths")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range slices.Collect(strings.Lines(string(text)))[1:] {
		var p trip
		if _, err := fmt.Sscan(line, &p.from.X, &p.from.Z, &p.from.Y, &p.to.X, &p.to.Z, &p.to.Y, &p.length); err != nil {
			t.Fatal(err)
		}
		trips = append(trips, p)
	}
	return trips
}

// follow checks that a path lies on the mesh, and that an avatar whose position is rounded can walk it.
// It returns the path's length in plan, and how far the path gets above or below the floor.
func follow(m *navmesh.Mesh, from point, path []point) (length, sag float64, err error) {
	avatar := rounded(from)
	for _, corner := range path {
		leg := planDistance(from, corner)
		for i, count := 1.0, math.Ceil(leg/0.25); i <= count; i++ {
			p := mix(from, corner, i/count)
			floor, found := m.Snap(p, 0.01)
			if !found {
				return 0, 0, fmt.Errorf("%v is off the mesh", p)
			}
			next := rounded(p)
			z, ok := m.Walk(avatar, next.X, next.Y, step)
			if !ok || math.Abs(z-p.Z) > navmesh.MaxStep+0.1 {
				return 0, 0, fmt.Errorf("the walk from %v to %v gives %v, %v", avatar, next, z, ok)
			}
			avatar, sag = rounded(at(next.X, next.Y, z)), max(sag, math.Abs(floor.Z-p.Z))
		}
		length, from = length+leg, corner
	}
	return length, sag, nil
}

func TestPathsMatchRecast(t *testing.T) {
	for _, name := range baked {
		t.Run(name, func(t *testing.T) {
			m := loadBaked(t, name)
			var ratios, sags []float64
			for _, p := range loadTrips(t, name) {
				path, found := m.Path(p.from, p.to, step)
				if found != (p.length >= 0) {
					t.Errorf("%v: found a path: %v", p, found)
				}
				if !found || p.length < 0 {
					continue
				}
				length, sag, err := follow(m, p.from, path)
				if err != nil || sag > navmesh.MaxStep || length > 1.05*p.length || planDistance(path[len(path)-1], p.to) > step {
					t.Errorf("%v: length %.3f, sag %.3f: %v", p, length, sag, err)
					continue
				}
				ratios, sags = append(ratios, length/p.length), append(sags, sag)
			}
			if len(ratios) != 1000 {
				t.Fatalf("%d paths are good", len(ratios))
			}
			slices.Sort(ratios)
			slices.Sort(sags)
			shorter, _ := slices.BinarySearch(ratios, 0.95)
			t.Logf("%d bytes; length over Detour's: least %.3f, median %.3f, most %.3f, %d below 0.95; sag: 99th percentile %.3f, most %.3f",
				len(m.Bytes()), ratios[0], ratios[500], ratios[999], shorter, sags[990], sags[999])
		})
	}
}

// A client predicts with a tolerance of one step, and the server allows two.
func TestServerAcceptsWhatClientPredicts(t *testing.T) {
	for _, name := range baked {
		m, r := loadBaked(t, name), rand.New(rand.NewPCG(1, 2))
		for range 200 {
			p, heading := rounded(m.Random(r)), r.Float64()*2*math.Pi
			for range 300 {
				stride := r.Float64() * 0.4
				next := rounded(at(p.X+stride*math.Cos(heading), p.Y+stride*math.Sin(heading), 0))
				z, ok := m.Walk(p, next.X, next.Y, step)
				if !ok {
					heading += r.Float64() * 0.5 // which makes it slide along edges
					continue
				}
				if serverZ, ok := m.Walk(p, next.X, next.Y, 2*step); !ok || math.Abs(serverZ-z) > navmesh.MaxStep || math.Abs(z-p.Z) > 1.5 {
					t.Fatalf("%s: from %v to %v the client gets %v, and the server %v, %v", name, p, next, z, serverZ, ok)
				}
				p = rounded(at(next.X, next.Y, z))
			}
		}
	}
}

func benchmarkTrips(b *testing.B, run func(*navmesh.Mesh, trip)) {
	for _, name := range baked {
		b.Run(name, func(b *testing.B) {
			m, trips := loadBaked(b, name), loadTrips(b, name)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				run(m, trips[i%len(trips)])
			}
		})
	}
}

func BenchmarkWalk(b *testing.B) {
	benchmarkTrips(b, func(m *navmesh.Mesh, p trip) { m.Walk(p.from, p.from.X+0.2, p.from.Y+0.15, 2*step) })
}

func BenchmarkPath(b *testing.B) {
	benchmarkTrips(b, func(m *navmesh.Mesh, p trip) { m.Path(p.from, p.to, step) })
}

func BenchmarkSees(b *testing.B) {
	benchmarkTrips(b, func(m *navmesh.Mesh, p trip) {
		m.Sees(at(p.from.X, p.from.Y, p.from.Z+1.6), at(p.from.X+16, p.from.Y+12, p.from.Z+1.6))
	})
}
