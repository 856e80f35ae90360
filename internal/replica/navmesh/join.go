package navmesh

import (
	"cmp"
	"fmt"
	"slices"
)

// These limits stop a file in which thousands of faces overlap from taking hours to load.
const (
	maxLinks       = 8 * MaxTriangles
	maxComparisons = 400 * MaxTriangles
)

// A joiner finds the links of a mesh.
type joiner struct {
	*Mesh
	found       []foundLink
	shared      [][3]bool // the edges whose two vertices another triangle has too
	comparisons int
}

type foundLink struct {
	from int32
	link
}

type edgeID struct {
	triangle int32
	edge     uint8
}

// join links the triangles whose edges meet.
func (m *Mesh) join() error {
	j := joiner{Mesh: m, found: make([]foundLink, 0, 3*len(m.triangles)), shared: make([][3]bool, len(m.triangles))}
	if err := j.joinShared(); err != nil {
		return err
	}
	if err := j.joinLoose(); err != nil {
		return err
	}
	m.links, m.firstLink = make([]link, len(j.found)), make([]int32, len(m.triangles)+1)
	for _, f := range j.found {
		m.firstLink[f.from+1]++
	}
	for i := range m.triangles {
		m.firstLink[i+1] += m.firstLink[i]
	}
	next := slices.Clone(m.firstLink)
	for _, f := range j.found {
		m.links[next[f.from]] = f.link
		next[f.from]++
	}
	return nil
}

func (j *joiner) add(a, b edgeID, onA, onB span) {
	j.found = append(j.found,
		foundLink{a.triangle, link{b.triangle, a.edge, float32(onA.start), float32(onA.end)}},
		foundLink{b.triangle, link{a.triangle, b.edge, float32(onB.start), float32(onB.end)}})
}

func (j *joiner) checkLimits(at edgeID) error {
	if len(j.found) <= maxLinks && j.comparisons <= maxComparisons {
		return nil
	}
	p, _ := j.edge(at.triangle, at.edge)
	return fmt.Errorf("too many faces overlap, as at (%.6g, %.6g, %.6g): export only the walkable surface, and only once", p.X, p.Z, p.Y)
}

// joinShared links the edges that have the same two vertices, in opposite directions.
func (j *joiner) joinShared() error {
	type keyed struct {
		vertices uint64
		forwards bool
		edgeID
	}
	edges := make([]keyed, 0, 3*len(j.triangles))
	for i, t := range j.triangles {
		for e := range uint8(3) {
			from, to := t[e], t[(e+1)%3]
			edges = append(edges, keyed{uint64(min(from, to))<<32 | uint64(max(from, to)), from < to, edgeID{int32(i), e}})
		}
	}
	slices.SortFunc(edges, func(a, b keyed) int {
		return cmp.Or(cmp.Compare(a.vertices, b.vertices), cmp.Compare(a.triangle, b.triangle))
	})
	for i, a := range edges {
		for _, b := range edges[i+1:] {
			if b.vertices != a.vertices {
				break
			}
			j.comparisons++
			if a.forwards != b.forwards {
				j.add(a.edgeID, b.edgeID, span{0, 1}, span{0, 1})
				j.shared[a.triangle][a.edge], j.shared[b.triangle][b.edge] = true, true
			}
		}
		if err := j.checkLimits(a.edgeID); err != nil {
			return err
		}
	}
	return nil
}

// joinLoose links the remaining edges where they run along one another. That happens at T-junctions,
// and between the tiles of a mesh, whose heights differ a little.
func (j *joiner) joinLoose() error {
	for i := range int32(len(j.triangles)) {
		for e := range uint8(3) {
			if j.shared[i][e] {
				continue
			}
			j.joinAlong(edgeID{i, e})
			if err := j.checkLimits(edgeID{i, e}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *joiner) joinAlong(a edgeID) {
	from, to := j.edge(a.triangle, a.edge)
	j.tree.search(func(b *box) bool {
		return !b.crossing(from.plan(), to.plan(), j.seam).
			between(from.Z, to.Z, float64(b.low[2])-MaxStep, float64(b.high[2])+MaxStep).empty()
	}, func(other int32) bool {
		j.comparisons++
		for e := range uint8(3) {
			if other > a.triangle && !j.shared[other][e] {
				j.joinIfMeeting(a, edgeID{other, e})
			}
		}
		return true
	})
}

// joinIfMeeting links the part of two edges that is within a seam in plan, and within a step in height.
func (j *joiner) joinIfMeeting(a, b edgeID) {
	a0, a1 := j.edge(a.triangle, a.edge)
	b0, b1 := j.edge(b.triangle, b.edge)
	onA := span{nearestPart(a0.plan(), a1.plan(), b1.plan()), nearestPart(a0.plan(), a1.plan(), b0.plan())}
	if onA.start >= onA.end {
		return // they do not overlap, or their triangles lie on the same side
	}
	p0, p1 := a0.towards(a1, onA.start), a0.towards(a1, onA.end)
	onB := span{nearestPart(b0.plan(), b1.plan(), p1.plan()), nearestPart(b0.plan(), b1.plan(), p0.plan())}
	q0, q1 := b0.towards(b1, onB.end), b0.towards(b1, onB.start)
	if p0.plan().distance(q0.plan()) > j.seam || p1.plan().distance(q1.plan()) > j.seam {
		return
	}
	level := span{0, 1}.between(p0.Z-q0.Z, p1.Z-q1.Z, -MaxStep, MaxStep)
	if (level.end-level.start)*p0.plan().distance(p1.plan()) <= j.seam {
		return
	}
	widthA, widthB := onA.end-onA.start, onB.end-onB.start
	j.add(a, b,
		span{onA.start + widthA*level.start, onA.start + widthA*level.end},
		span{onB.end - widthB*level.end, onB.end - widthB*level.start})
}
