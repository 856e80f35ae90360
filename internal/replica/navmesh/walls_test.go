package navmesh_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lamina-mmo/lamina/internal/replica/navmesh"
	"github.com/lamina-mmo/lamina/internal/replica/terrain"
)

// shortest returns the length of the shortest way between two points, by Dijkstra's algorithm on the corners of the walls.
func shortest(ground terrain.Ground, from, to point) float64 {
	const clearance = 1e-6
	places := []point{from, to}
	for _, w := range ground.Walls {
		for _, x := range []float64{w.X - clearance, w.X + w.Width + clearance} {
			places = append(places, at(x, w.Y-clearance, 0), at(x, w.Y+w.Height+clearance, 0))
		}
	}
	costs, done := slices.Repeat([]float64{math.Inf(1)}, len(places)), make([]bool, len(places))
	costs[0] = 0
	for !done[1] {
		best := 1
		for i := range places {
			if !done[i] && costs[i] < costs[best] {
				best = i
			}
		}
		done[best] = true
		for i, p := range places {
			if cost := costs[best] + planDistance(places[best], p); cost < costs[i] && ground.Clear(places[best].X, places[best].Y, p.X, p.Y) {
				costs[i] = cost
			}
		}
	}
	return costs[1]
}

func TestPathsRoundWallsAreNearlyShortest(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var ratios []float64
	for range 50 {
		var walls []terrain.Rect
		grown := terrain.Ground{Width: 64, Height: 64}
		for range 30 {
			w := terrain.Rect{X: float64(r.IntN(68) - 4), Y: float64(r.IntN(68) - 4), Width: float64(r.IntN(3)), Height: float64(r.IntN(24))}
			if r.IntN(2) == 0 {
				w.Width, w.Height = w.Height, w.Width
			}
			walls, grown.Walls = append(walls, w), append(grown.Walls, terrain.Rect{X: w.X - 0.25, Y: w.Y - 0.25, Width: w.Width + 0.5, Height: w.Height + 0.5})
		}
		m := navmesh.FromWalls(64, 64, walls, 0.25)
		for range 20 {
			from, to := m.Random(r), m.Random(r)
			path, found := m.Path(from, to, 0)
			length, _, err := follow(m, from, path)
			best := shortest(grown, from, to)
			if err != nil || found == math.IsInf(best, 1) || found && (length < best-0.02 || length > 1.05*best) {
				t.Errorf("from %v to %v: found %v, of length %v, and the shortest is %v: %v", from, to, found, length, best, err)
			}
			if found {
				ratios = append(ratios, length/best)
			}
		}
	}
	slices.Sort(ratios)
	t.Logf("length over the shortest, of %d: 99th percentile %.3f, most %.3f", len(ratios), ratios[len(ratios)*99/100], ratios[len(ratios)-1])
}

func TestPathsNeverTouchAWall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		place, size := rapid.Float64Range(-2, 20), rapid.Float64Range(0, 12)
		ground := terrain.Ground{Width: 20, Height: 20}
		for range rapid.IntRange(0, 12).Draw(t, "walls") {
			ground.Walls = append(ground.Walls, terrain.Rect{X: place.Draw(t, "x"), Y: place.Draw(t, "y"), Width: size.Draw(t, "width"), Height: size.Draw(t, "height")})
		}
		m, r := navmesh.FromWalls(20, 20, ground.Walls, rapid.Float64Range(0, 1).Draw(t, "margin")), rand.New(rand.NewPCG(1, 2))
		for range 10 {
			from := m.Random(r)
			path, _ := m.Path(from, m.Random(r), 0)
			for _, p := range path {
				if !ground.Clear(from.X, from.Y, p.X, p.Y) {
					t.Fatalf("the way from %v to %v is not clear", from, p)
				}
				from = p
			}
		}
	})
}

func TestMapWithNoFreeSpace(t *testing.T) {
	m := navmesh.FromWalls(5, 5, []terrain.Rect{{Width: 5, Height: 5}}, 0)
	exercise(m)
	if _, found := m.Snap(point{}, 10); found {
		t.Error("it has a floor")
	}
}

// BenchmarkMostWalls has the most walls that a map can have, scattered.
func BenchmarkMostWalls(b *testing.B) {
	r, walls := rand.New(rand.NewPCG(1, 2)), make([]terrain.Rect, 1024)
	for i := range walls {
		walls[i] = terrain.Rect{X: r.Float64() * 512, Y: r.Float64() * 512, Width: r.Float64() * 12, Height: r.Float64() * 12}
	}
	m := navmesh.FromWalls(512, 512, walls, 0.25)
	b.Run("build", func(b *testing.B) {
		for b.Loop() {
			navmesh.FromWalls(512, 512, walls, 0.25)
		}
	})
	b.Run("path", func(b *testing.B) {
		failed := 0.0
		for b.Loop() {
			if _, found := m.Path(m.Random(r), m.Random(r), 0); !found {
				failed++
			}
		}
		b.ReportMetric(failed/float64(b.N), "failures/op")
	})
}
