package snapshot

// maxCells bounds a grid's side, so that a vast zone has larger cells.
const maxCells = 256

// A grid finds the entities near a point at a cost that depends on how many are
// there, and not on the size of the zone.
type grid struct {
	sight         int32
	size          int32 // of a cell
	columns, rows int32
	cells         [][]spot
}

// A spot is an entity in a cell.
type spot struct {
	x, y   int32
	handle uint32
}

func newGrid(f *Format, sight int32) grid {
	size := max(sight, max(f.Width, f.Height)/maxCells) + 1
	g := grid{sight: sight, size: size, columns: f.Width/size + 1, rows: f.Height/size + 1}
	g.cells = make([][]spot, g.columns*g.rows)
	return g
}

func (g *grid) index(x, y int32) int32 { return y/g.size*g.columns + x/g.size }

func (g *grid) cell(x, y int32) *[]spot { return &g.cells[g.index(x, y)] }

func (g *grid) insert(e *Entity) {
	cell := g.cell(e.X, e.Y)
	e.inCell, *cell = int32(len(*cell)), append(*cell, spot{e.X, e.Y, e.handle})
}

func (s *Source) removeFromGrid(e *Entity) {
	cell := s.grid.cell(e.X, e.Y)
	last := (*cell)[len(*cell)-1]
	(*cell)[e.inCell], s.entities[last.handle].inCell = last, e.inCell
	*cell = (*cell)[:len(*cell)-1]
}

func (s *Source) moveInGrid(e *Entity, x, y int32) {
	if cell := s.grid.cell(x, y); cell == s.grid.cell(e.X, e.Y) {
		e.X, e.Y, (*cell)[e.inCell] = x, y, spot{x, y, e.handle}
		return
	}
	s.removeFromGrid(e)
	e.X, e.Y = x, y
	s.grid.insert(e)
}

// around yields the cells that may have an entity within radius of a point.
func (g *grid) around(x, y, radius int32, yield func([]spot) bool) {
	left, right := max(0, (x-radius)/g.size), min(g.columns-1, (x+radius)/g.size)
	top, bottom := max(0, (y-radius)/g.size), min(g.rows-1, (y+radius)/g.size)
	for row := top; row <= bottom && left <= right; row++ {
		for _, cell := range g.cells[row*g.columns+left : row*g.columns+right+1] {
			if len(cell) > 0 && !yield(cell) {
				return
			}
		}
	}
}

// Near yields the entities within radius of a point, at any height. They must not be added,
// removed or moved meanwhile.
func (s *Source) Near(x, y, radius int32, yield func(*Entity) bool) {
	reach := square(radius)
	s.grid.around(x, y, radius, func(cell []spot) bool {
		for _, at := range cell {
			if square(at.x-x)+square(at.y-y) <= reach && !yield(s.entities[at.handle]) {
				return false
			}
		}
		return true
	})
}

func square(n int32) int64 { return int64(n) * int64(n) }

// Distance2 returns the square of the distance to a point.
func (s *State) Distance2(x, y, z int32) int64 { return square(s.X-x) + square(s.Y-y) + square(s.Z-z) }
