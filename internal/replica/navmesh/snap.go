package navmesh

import (
	"math"
	"slices"
)

// maxFlood is how many triangles a walk or a snap looks through without getting any further. It takes that
// many only if they all meet at one vertex.
const maxFlood = 256

// A spot is the point of a triangle that is nearest in plan to some place.
type spot struct {
	Point
	triangle int32
	squared  float64 // of the distance to that place
}

// Snap returns the point of the mesh that stands for p. Of the floors that are within tolerance of p in plan,
// it takes the one whose height is nearest to p.Z, and on that floor the point that is nearest in plan.
func (m *Mesh) Snap(p Point, tolerance float64) (Point, bool) {
	s, ok := m.locate(p, tolerance)
	return s.Point, ok
}

func (m *Mesh) locate(p Point, tolerance float64) (best spot, found bool) {
	if !p.finite() {
		return spot{}, false
	}
	tolerance = max(tolerance, m.seam)
	bestGap := math.Inf(1)
	m.tree.search(func(b *box) bool {
		return p.X+tolerance >= float64(b.low[0]) && p.X-tolerance <= float64(b.high[0]) &&
			p.Y+tolerance >= float64(b.low[1]) && p.Y-tolerance <= float64(b.high[1])
	}, func(triangle int32) bool {
		s := m.nearest(triangle, p.plan())
		// Heights are rounded too, so all those that are very near to p.Z count as equally near.
		gap := max(math.Abs(s.Z-p.Z), MaxStep/2)
		if s.squared <= tolerance*tolerance && (gap < bestGap || gap == bestGap && s.squared < best.squared) {
			best, bestGap, found = s, gap, true
		}
		return true
	})
	if !found {
		return spot{}, false
	}
	return m.settle(best, p.plan()), true
}

// nearest returns the point of a triangle that is nearest to p in plan.
func (m *Mesh) nearest(triangle int32, p vec) spot {
	a, b, c := m.corners(triangle)
	sides := [3]float64{side(a.plan(), b.plan(), p), side(b.plan(), c.plan(), p), side(c.plan(), a.plan(), p)}
	if sides[0] >= 0 && sides[1] >= 0 && sides[2] >= 0 {
		z := a.Z + ((b.Z-a.Z)*sides[2]+(c.Z-a.Z)*sides[0])/(sides[0]+sides[1]+sides[2])
		return spot{Point{p.x, p.y, z}, triangle, 0}
	}
	best := spot{squared: math.Inf(1)}
	for edge := range uint8(3) {
		if sides[edge] >= 0 {
			continue
		}
		from, to := m.edge(triangle, edge)
		on := from.towards(to, nearestPart(from.plan(), to.plan(), p))
		if squared := on.plan().squaredDistance(p); squared < best.squared {
			best = spot{on, triangle, squared}
		}
	}
	return best
}

// settle moves a spot along its floor for as long as that brings it nearer to p.
func (m *Mesh) settle(s spot, p vec) spot {
	if s.squared == 0 {
		return s
	}
	seen := append(make([]int32, 0, maxFlood), s.triangle)
	for next := 0; next < len(seen) && s.squared > 0; next++ {
		triangle, reach := seen[next], math.Sqrt(s.squared)+m.seam
		for _, l := range m.linksOf(triangle) {
			left, right := m.portal(triangle, l)
			if slices.Contains(seen, l.to) || left.towards(right, nearestPart(left, right, p)).squaredDistance(p) > reach*reach {
				continue
			}
			if there := m.nearest(l.to, p); there.squared < s.squared {
				s, seen, next = there, append(seen[:0], l.to), -1
				break
			}
			if len(seen) < maxFlood {
				seen = append(seen, l.to)
			}
		}
	}
	return s
}
