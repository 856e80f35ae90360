// Package terrain says where an avatar can walk. The server checks moves with it,
// and the Go client predicts with it. It holds no state, so any goroutine may call it.
package terrain

import "github.com/lamina-mmo/lamina/packets/pb"

// A Rect is an area with sides along the axes. It has no methods, because games see it as world.Rect.
type Rect struct{ X, Y, Width, Height float64 }

// Holds reports whether a point is in r, or no further than margin from it along either axis.
func Holds(r Rect, x, y, margin float64) bool {
	return x >= r.X-margin && x <= r.X+r.Width+margin && y >= r.Y-margin && y <= r.Y+r.Height+margin
}

// touches reports whether a straight walk enters r or meets its edge. Counting the
// edge leaves no seam between two walls that abut.
func touches(r Rect, x0, y0, x1, y1 float64) bool {
	if max(x0, x1) < r.X || min(x0, x1) > r.X+r.Width || max(y0, y1) < r.Y || min(y0, y1) > r.Y+r.Height {
		return false
	}
	// The boxes overlap, so it misses only if all four corners are on one side of its line.
	side := func(x, y float64) float64 { return (x1-x0)*(y-y0) - (y1-y0)*(x-x0) }
	a, b, c, d := side(r.X, r.Y), side(r.X+r.Width, r.Y), side(r.X, r.Y+r.Height), side(r.X+r.Width, r.Y+r.Height)
	return min(a, b, c, d) <= 0 && max(a, b, c, d) >= 0
}

// Ground is a zone's bounds and walls.
type Ground struct {
	Width, Height float64
	Walls         []Rect
}

// Of returns the ground of a zone as a server has described it.
func Of(zone *pb.GSCL_ZONE_NOT) Ground {
	g := Ground{Width: zone.Width, Height: zone.Height}
	for _, wall := range zone.Walls {
		g.Walls = append(g.Walls, Rect{wall.X, wall.Y, wall.Width, wall.Height})
	}
	return g
}

// Clear reports whether a straight walk stays within the bounds and off every wall.
func (g *Ground) Clear(x0, y0, x1, y1 float64) bool {
	if !Holds(Rect{Width: g.Width, Height: g.Height}, x1, y1, 0) {
		return false
	}
	for _, wall := range g.Walls {
		if touches(wall, x0, y0, x1, y1) {
			return false
		}
	}
	return true
}
