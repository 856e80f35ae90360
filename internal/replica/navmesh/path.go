package navmesh

import (
	"math"
	"slices"
)

// maxSag is how far a path may run above or below the floor, apart from where it takes a step.
const maxSag = 0.05

// Path returns the corners of a short way between two points, which it first snaps to the mesh. The corners
// come after from, and the last is the snapped to. There is also one wherever the slope changes, so that
// straight lines between them follow the floor.
//
// It reports false if either point is further than tolerance from the mesh, or if they are not connected,
// which takes no search. It also gives up once it has crossed [MaxSearch] portals. After a quarter of those
// it settles for a way that may be a few percent longer.
func (m *Mesh) Path(from, to Point, tolerance float64) ([]Point, bool) {
	start, startFound := m.locate(from, tolerance)
	goal, goalFound := m.locate(to, tolerance)
	if !startFound || !goalFound || m.components[start.triangle] != m.components[goal.triangle] {
		return nil, false
	}
	s := searches.Get().(*search)
	defer searches.Put(s)
	last, found := s.run(m, start, goal)
	if !found {
		return nil, false
	}
	corners := append(make([]spot, 0, 16), goal)
	for ; last >= 0; last = s.bends[last].before {
		corners = append(corners, m.nearest(s.bends[last].triangle, s.bends[last].vec))
	}
	slices.Reverse(corners)
	corners = m.cutCorners(corners)

	path, profile := make([]Point, 0, 2*len(corners)), make([]Point, 0, 64)
	for i, corner := range corners[1:] {
		profile = m.appendProfile(profile[:0], corners[i], corner)
		path = appendBends(path, profile)
	}
	return path, true
}

// cutCorners leaves out the corners that no obstacle calls for. A way has those where it passes
// on the wrong side of a vertex in open ground.
func (m *Mesh) cutCorners(corners []spot) []spot {
	kept := corners[:1]
	for _, next := range corners[1:] {
		for len(kept) > 1 && m.inReach(kept[len(kept)-2], next) {
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, next)
	}
	return kept
}

func (m *Mesh) inReach(from, to spot) bool {
	way := newLine(from.plan(), to.plan())
	end, ok := m.trace(from.triangle, &way, m.seam, nil)
	return ok && math.Abs(end.Z-to.Z) <= MaxStep
}

// appendProfile appends two corners, and between them the points at which the line crosses into another triangle.
func (m *Mesh) appendProfile(profile []Point, from, to spot) []Point {
	way, last := newLine(from.plan(), to.plan()), 0.0
	profile = append(profile, from.Point)
	add := func(triangle int32, along float64) {
		if along > last && along < way.length-m.seam {
			p := way.at(along)
			profile, last = append(profile, Point{p.x, p.y, m.nearest(triangle, p).Z}), along
		}
	}
	// The heights on the two sides of a portal may differ by a step.
	m.trace(from.triangle, &way, 2*m.seam, func(before, behind int32, along float64) {
		add(before, along-4*m.seam)
		add(behind, along+4*m.seam)
	})
	return append(profile, to.Point)
}

// appendBends appends the points of a profile, after its first, that a path needs to stay within maxSag of it.
// It is the algorithm of Douglas and Peucker.
func appendBends(path, profile []Point) []Point {
	first, last := profile[0], profile[len(profile)-1]
	worst, worstSag := 0, maxSag
	for i := 1; i < len(profile)-1; i++ {
		sag := math.Abs(profile[i].Z - first.towards(last, nearestPart(first.plan(), last.plan(), profile[i].plan())).Z)
		if sag > worstSag {
			worst, worstSag = i, sag
		}
	}
	if worst == 0 {
		return append(path, last)
	}
	return appendBends(appendBends(path, profile[:worst+1]), profile[worst:])
}
