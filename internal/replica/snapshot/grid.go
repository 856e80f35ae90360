package snapshot

import "slices"

// maxCells bounds a grid's side, so that a vast zone has larger cells.
const maxCells = 256

// A grid finds the entities near a point at a cost that depends on how many are
// there, and not on the size of the zone.
type grid struct {
	sight         int32
	size          int32 // of a cell
	columns, rows int32
	cells         [][]*Entity
}

func newGrid(f *Format, sight int32) grid {
	size := max(sight/2, max(f.Width, f.Height)/maxCells) + 1
	g := grid{sight: sight, size: size, columns: f.Width/size + 1, rows: f.Height/size + 1}
	g.cells = make([][]*Entity, g.columns*g.rows)
	return g
}

func (g *grid) cell(x, y int32) *[]*Entity { return &g.cells[y/g.size*g.columns+x/g.size] }

func (g *grid) insert(e *Entity) {
	cell := g.cell(e.X, e.Y)
	*cell = append(*cell, e)
}

func (g *grid) remove(e *Entity) {
	cell := g.cell(e.X, e.Y)
	i := slices.Index(*cell, e)
	*cell = slices.Delete(*cell, i, i+1)
}

func (g *grid) move(e *Entity, x, y int32) {
	if g.cell(x, y) == g.cell(e.X, e.Y) {
		e.X, e.Y = x, y
		return
	}
	g.remove(e)
	e.X, e.Y = x, y
	g.insert(e)
}

// Near yields the entities within radius of a point. They must not be added,
// removed or moved meanwhile.
func (s *Source) Near(x, y, radius int32, yield func(*Entity) bool) {
	g := &s.grid
	left, right := max(0, (x-radius)/g.size), min(g.columns-1, (x+radius)/g.size)
	top, bottom := max(0, (y-radius)/g.size), min(g.rows-1, (y+radius)/g.size)
	reach := square(radius)
	for row := top; row <= bottom && left <= right; row++ {
		for _, cell := range g.cells[row*g.columns+left : row*g.columns+right+1] {
			for _, e := range cell {
				if e.Distance2(x, y) <= reach && !yield(e) {
					return
				}
			}
		}
	}
}

func square(n int32) int64 { return int64(n) * int64(n) }

// Distance2 returns the square of the distance to a point.
func (s *State) Distance2(x, y int32) int64 { return square(s.X-x) + square(s.Y-y) }
