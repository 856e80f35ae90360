package navmesh

import (
	"cmp"
	"math"
	"slices"

	"github.com/lamina-mmo/lamina/internal/replica/terrain"
)

// FromWalls returns the free space of a flat map, at height 0. The walls may overlap. Each is grown by margin,
// and then outwards to a fine grid (1/128 for most maps), so that no point of the mesh touches a wall.
func FromWalls(width, height float64, walls []terrain.Rect, margin float64) *Mesh {
	seam := seamOf(box{high: Point{X: width, Y: height}.rounded()})
	// On this grid no strip of floor is a sliver, and no wall is thin enough to be taken for a seam.
	grid := math.Exp2(math.Ceil(math.Log2(2 * seam)))
	margin = max(margin, grid/2)
	grow := func(from, size, limit float64) span {
		return span{max(math.Floor((from-margin)/grid)*grid, 0), min(math.Ceil((from+size+margin)/grid)*grid, limit)}
	}
	var blocks []block
	stops := []float64{0, width}
	for _, wall := range walls {
		b := block{grow(wall.X, wall.Width, width), grow(wall.Y, wall.Height, height)}
		if b.x.start < b.x.end && b.y.start < b.y.end {
			blocks, stops = append(blocks, b), append(stops, b.x.start, b.x.end)
		}
	}
	slices.Sort(stops)
	slices.SortFunc(blocks, func(a, b block) int { return cmp.Compare(a.y.start, b.y.start) })

	// A line sweeps along x. Each free range of y becomes a rectangle, which lasts until that range changes.
	var faces []face
	var open []block
	for _, x := range slices.Compact(stops) {
		var next []block
		if x < width {
			next = freeAt(x, height, blocks)
		}
		for _, b := range open {
			i, found := slices.BinarySearchFunc(next, b.y.start, func(n block, y float64) int { return cmp.Compare(n.y.start, y) })
			if found && next[i].y == b.y {
				next[i].x.start = b.x.start
				continue
			}
			x0, x1, y0, y1 := float32(b.x.start), float32(x), float32(b.y.start), float32(b.y.end)
			faces = append(faces, face{{x0, y0}, {x1, y0}, {x1, y1}}, face{{x0, y0}, {x1, y1}, {x0, y1}})
		}
		open = next
	}
	m, err := build(faces, seam)
	if err != nil {
		panic("navmesh: a map has far more than 1,024 walls: " + err.Error())
	}
	return m
}

type block struct{ x, y span }

// freeAt returns rectangles that start at x, one for each range of y that no block covers there.
func freeAt(x, height float64, sortedByY []block) (free []block) {
	y := 0.0
	for _, b := range sortedByY {
		if x < b.x.start || x >= b.x.end {
			continue
		}
		if y < b.y.start {
			free = append(free, block{span{start: x}, span{y, b.y.start}})
		}
		y = max(y, b.y.end)
	}
	if y < height {
		free = append(free, block{span{start: x}, span{y, height}})
	}
	return free
}
