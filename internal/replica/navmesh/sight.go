package navmesh

import (
	"cmp"
	"slices"
)

// sightMargin is how far beside a floor a line of sight may run. Positions are rounded, so someone who
// stands at the edge of the mesh may be just off it.
const sightMargin = 0.1

// Sees reports whether there is a line of sight between two eye points. A walkable mesh has no walls, so
// any place with no floor beneath the line counts as one, even a pit. A floor that the line pierces blocks it too.
func (m *Mesh) Sees(from, to Point) bool {
	if !from.finite() || !to.finite() {
		return false
	}
	above := func(triangle int32, part float64) bool {
		p := from.towards(to, part)
		return p.Z >= m.nearest(triangle, p.plan()).Z-m.seam
	}
	floored := make([]span, 0, 128)
	unpierced := m.tree.search(func(b *box) bool {
		return !b.crossing(from.plan(), to.plan(), sightMargin+m.seam).empty()
	}, func(triangle int32) bool {
		near := m.crossing(triangle, from.plan(), to.plan(), sightMargin+m.seam)
		if near.empty() {
			return true
		}
		if above(triangle, near.start) || above(triangle, near.end) {
			floored = append(floored, near)
		}
		over := m.crossing(triangle, from.plan(), to.plan(), m.seam)
		return over.empty() || above(triangle, over.start) == above(triangle, over.end)
	})
	if !unpierced {
		return false
	}
	slices.SortFunc(floored, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	reached := 0.0
	for _, s := range floored {
		if s.start > reached {
			return false
		}
		reached = max(reached, s.end)
	}
	return reached == 1
}

// crossing returns the part of a line that is within about margin of a triangle in plan.
func (m *Mesh) crossing(triangle int32, from, to vec, margin float64) span {
	s := span{0, 1}
	for edge := range uint8(3) {
		a, b := m.edge(triangle, edge)
		outwards := margin * a.plan().distance(b.plan())
		s = s.where(side(a.plan(), b.plan(), from)+outwards, side(a.plan(), b.plan(), to)+outwards)
		if s.empty() {
			return s
		}
	}
	// Edges that are moved outwards meet far beyond a sharp corner, so the box cuts that tip off.
	bounds := boxOf(m.corners(triangle))
	boxed := bounds.crossing(from, to, margin)
	return span{max(s.start, boxed.start), min(s.end, boxed.end)}
}
