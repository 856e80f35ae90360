package navmesh

import (
	"math"
	"slices"
)

// Walk follows a straight line in plan, from a point on a floor to (x, y), and returns the height there.
// It reports false unless connected floor lies within tolerance of the whole line, so a walk may slide along
// an edge but never drops off one. It also reports false if no floor is within 1 + tolerance of from.Z.
// It does not allocate.
func (m *Mesh) Walk(from Point, x, y, tolerance float64) (z float64, ok bool) {
	start, ok := m.locate(from, tolerance)
	if !ok || math.Abs(start.Z-from.Z) > 2*MaxStep+tolerance || !(Point{X: x, Y: y}).finite() {
		return 0, false
	}
	// The exact line comes first, so that a client and a more tolerant server end on the same floor.
	line := newLine(from.plan(), vec{x, y})
	end, ok := m.trace(start.triangle, &line, m.seam, nil)
	if !ok && tolerance > m.seam {
		end, ok = m.trace(start.triangle, &line, tolerance, nil)
	}
	if !ok {
		return 0, false
	}
	return m.settle(end, line.to).Z, true
}

// A line is a straight walk in plan.
type line struct {
	from, to  vec
	direction vec // of length 1
	length    float64
}

func newLine(from, to vec) line {
	l := line{from, to, vec{1, 0}, from.distance(to)}
	if l.length > 0 {
		l.direction = vec{(to.x - from.x) / l.length, (to.y - from.y) / l.length}
	}
	return l
}

func (l *line) at(along float64) vec {
	return vec{l.from.x + l.direction.x*along, l.from.y + l.direction.y*along}
}

// meets reports whether a portal comes within tolerance of the line, and how far along the line it last does.
func (l *line) meets(left, right vec, tolerance float64) (along float64, ok bool) {
	left, right = left.minus(l.from), right.minus(l.from)
	near := span{0, 1}.between(l.direction.cross(left), l.direction.cross(right), -tolerance, tolerance)
	if near.empty() {
		return 0, false
	}
	a, b := l.direction.dot(left.towards(right, near.start)), l.direction.dot(left.towards(right, near.end))
	return min(max(a, b), l.length), max(a, b) >= -tolerance && min(a, b) <= l.length+tolerance
}

// trace spreads from a triangle through the portals that a line meets, until it finds one near the line's end.
// Triangles are convex, so the line is near the floor all the way from one portal to the next. Whenever trace
// gets further along the line, it calls advanced and forgets where it has been, which keeps its memory fixed.
func (m *Mesh) trace(start int32, way *line, tolerance float64, advanced func(from, to int32, along float64)) (spot, bool) {
	seen, furthest := append(make([]int32, 0, maxFlood), start), 0.0
	for next := 0; next < len(seen); next++ {
		triangle := seen[next]
		if end := m.nearest(triangle, way.to); end.squared <= tolerance*tolerance {
			return end, true
		}
		for _, l := range m.linksOf(triangle) {
			left, right := m.portal(triangle, l)
			along, ok := way.meets(left, right, tolerance)
			if !ok || slices.Contains(seen, l.to) {
				continue
			}
			if along > furthest+m.seam {
				if advanced != nil {
					advanced(triangle, l.to, along)
				}
				furthest, seen, next = along, append(seen[:0], l.to), -1
				break
			}
			if len(seen) < maxFlood {
				seen = append(seen, l.to)
			}
		}
	}
	return spot{}, false
}
