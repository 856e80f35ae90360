package game

import "github.com/lamina-mmo/lamina/server/world"

// Every zone is a square, with a road from west to east through its spawn point.
const (
	side   = 96
	middle = side / 2
)

// A region is a zone as designed.
type region struct {
	name    string
	dweller string // a kind of monster
	walls   []world.Rect
}

// regions lie in a ring, from west to east. Players start in the first.
func regions() []region {
	return []region{
		{"meadow", "slime", []world.Rect{
			wall(30, 34, 12, 2), wall(54, 60, 12, 2), wall(60, 30, 2, 10), wall(34, 56, 2, 10), wall(14, 14, 8, 8), wall(74, 74, 8, 8),
		}},
		{"forest", "wolf", []world.Rect{
			wall(16, 20, 4, 4), wall(36, 12, 4, 4), wall(58, 22, 4, 4), wall(78, 14, 4, 4), wall(26, 38, 4, 4), wall(66, 38, 4, 4),
			wall(14, 60, 4, 4), wall(38, 58, 4, 4), wall(60, 62, 4, 4), wall(80, 58, 4, 4), wall(28, 80, 4, 4), wall(68, 82, 4, 4),
		}},
		{"cave", "troll", []world.Rect{
			wall(22, 0, 3, 40), wall(22, 56, 3, 40), wall(71, 0, 3, 40), wall(71, 56, 3, 40), wall(36, 28, 24, 3), wall(36, 65, 24, 3),
		}},
	}
}

func wall(x, y, width, height float64) world.Rect {
	return world.Rect{X: x, Y: y, Width: width, Height: height}
}

// between returns the region's map, with gates to its neighbours.
func (r region) between(west, east region) world.Map {
	return world.Map{
		Name: r.name, Width: side, Height: side, Spawn: world.Point{X: middle, Y: middle}, Walls: r.walls,
		Gates: []world.Gate{
			{To: east.name, Area: world.Rect{X: side - 4, Y: middle - 4, Width: 4, Height: 8}, Arrival: world.Point{X: 8, Y: middle}},
			{To: west.name, Area: world.Rect{Y: middle - 4, Width: 4, Height: 8}, Arrival: world.Point{X: side - 8, Y: middle}},
		},
	}
}
