package meshfile

import (
	"fmt"
	"math"
	"slices"
)

// MaxCorners is the most that one face may have.
const MaxCorners = 1024

// addPolygon cuts a face into triangles by clipping its ears, so the face may be concave. It changes corners.
func (c *collector) addPolygon(corners []vertex) error {
	if len(corners) > MaxCorners {
		return fmt.Errorf("a face has %d corners, and the limit is %d: triangulate the mesh when you export it", len(corners), MaxCorners)
	}
	view := viewOf(corners)
	for i, misses := 1, 0; len(corners) > 3; {
		i %= len(corners)
		before, after := corners[(i+len(corners)-1)%len(corners)], corners[(i+1)%len(corners)]
		// A face that has no area, or that crosses itself, runs out of ears. The rest of it becomes a fan.
		if misses < len(corners) && !view.isEar(before, corners[i], after, corners) {
			i, misses = i+1, misses+1
			continue
		}
		if err := c.add(before, corners[i], after); err != nil {
			return err
		}
		if misses < len(corners) {
			misses = 0
		}
		corners = slices.Delete(corners, i, i+1)
	}
	return c.add(corners...)
}

// A view is two axes, in whose plane a face looks largest and runs counterclockwise.
type view struct{ u, v int }

func viewOf(corners []vertex) view {
	best, bestArea := view{0, 1}, 0.0
	for _, w := range [...]view{{0, 1}, {1, 2}, {2, 0}} {
		area := 0.0
		for i := 2; i < len(corners); i++ {
			area += w.turn(corners[0], corners[i-1], corners[i])
		}
		if area < 0 {
			w = view{w.v, w.u}
		}
		if math.Abs(area) > bestArea {
			best, bestArea = w, math.Abs(area)
		}
	}
	return best
}

// turn is above zero if the way from a through b to c turns left.
func (w view) turn(a, b, c vertex) float64 {
	return (b[w.u]-a[w.u])*(c[w.v]-a[w.v]) - (b[w.v]-a[w.v])*(c[w.u]-a[w.u])
}

func (w view) isEar(a, b, c vertex, corners []vertex) bool {
	if a == b || b == c {
		return true // a repeated corner can go at no loss
	}
	return w.turn(a, b, c) > 0 && !slices.ContainsFunc(corners, func(p vertex) bool {
		return p != a && p != b && p != c && w.turn(a, b, p) >= 0 && w.turn(b, c, p) >= 0 && w.turn(c, a, p) >= 0
	})
}
