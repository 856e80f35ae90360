package navmesh

import "sync"

// MaxSearch is how many portals one search for a path may cross. A triangle has about three.
const MaxSearch = 1 << 16

// A search for the shortest path gets a part of that limit. If it runs out, a hasty search gets the rest.
// That one crosses no portal twice, and adds a part of the distance to the goal to each estimate.
const (
	exactSearch = MaxSearch / 4
	haste       = 0.25
)

// worthwhile is how long a second way to an end of a portal may be, against the first, for it to be followed too.
const worthwhile = 0.99

// A search is A* over portals. It measures each way as if it were pulled taut, because the usual measure,
// from the middle of one portal to the next, picks long detours where triangles are large or thin.
type search struct {
	hasty  bool
	limit  int // of the nodes
	bends  bends
	nodes  []node
	queue  []queued // a binary heap
	visits []visit
	// visitOf is by link. It is never cleared, so an entry counts only if its visit names that link.
	visitOf []int32
}

// A node is a way into a triangle through one link.
type node struct {
	funnel
	link     int32 // an index into Mesh.links
	from, to int32 // triangles
}

type queued struct {
	estimate float64 // of the whole path
	node     int32
}

// A visit has the shortest ways that have been followed to the two ends of a link's portal. The way that
// looks best for the goal is not always the best for what lies behind a wide portal, so several may be followed.
type visit struct {
	link            int32
	toLeft, toRight float64
}

var searches = sync.Pool{New: func() any { return new(search) }}

// run returns the last bend before the goal, and reports false if the search grows too large.
func (s *search) run(m *Mesh, start, goal spot) (last int32, found bool) {
	s.hasty, s.limit = false, exactSearch
	if last, found = s.attempt(m, start, goal); found {
		return last, true
	}
	s.hasty, s.limit = true, MaxSearch-exactSearch
	return s.attempt(m, start, goal)
}

func (s *search) attempt(m *Mesh, start, goal spot) (last int32, found bool) {
	s.bends = append(s.bends[:0], bend{vec: start.plan(), before: -1, triangle: start.triangle})
	s.nodes, s.visits, s.queue = s.nodes[:0], s.visits[:0], s.queue[:0]
	if len(s.visitOf) < len(m.links) {
		s.visitOf = make([]int32, len(m.links))
	}
	n := node{from: -1, to: start.triangle}
	for found = true; found && n.to != goal.triangle; n, found = s.next() {
		s.expand(m, n, goal.plan())
	}
	return s.bends.lastBefore(n.funnel, goal.plan()), found
}

// next takes the most promising node that is worth following.
func (s *search) next() (_ node, found bool) {
	for len(s.queue) > 0 && len(s.nodes) < s.limit {
		n := s.nodes[s.pop()]
		if !s.improves(n) {
			continue
		}
		v := visit{n.link, s.bends[n.left].cost, s.bends[n.right].cost}
		if best := s.earlier(n.link); best != nil {
			best.toLeft, best.toRight = min(best.toLeft, v.toLeft), min(best.toRight, v.toRight)
		} else {
			s.visitOf[n.link], s.visits = int32(len(s.visits)), append(s.visits, v)
		}
		return n, true
	}
	return node{}, false
}

// expand queues the ways out of the triangle that a node has entered.
func (s *search) expand(m *Mesh, entry node, goal vec) {
	for i := m.firstLink[entry.to]; i < m.firstLink[entry.to+1]; i++ {
		l := m.links[i]
		if l.to == entry.from {
			continue
		}
		left, right := m.portal(entry.to, l)
		n := node{link: i, from: entry.to, to: l.to}
		n.left, n.right = s.bends.reach(entry.funnel, left, entry.to, m.seam), s.bends.reach(entry.funnel, right, entry.to, m.seam)
		if !s.improves(n) {
			continue
		}
		// A path to a goal on this side of the portal has to come back, so it is as long as one to the goal's mirror image.
		target := goal
		if depth := side(left, right, goal); depth < 0 {
			along := right.minus(left)
			scale := 2 * depth / along.dot(along)
			target = vec{goal.x + along.y*scale, goal.y - along.x*scale}
		}
		last := &s.bends[s.bends.lastBefore(n.funnel, target)]
		estimate := last.cost + last.distance(target)
		if s.hasty {
			estimate += haste * left.towards(right, nearestPart(left, right, goal)).distance(goal)
		}
		s.push(queued{estimate, int32(len(s.nodes))})
		s.nodes = append(s.nodes, n)
	}
}

func (s *search) earlier(link int32) *visit {
	if i := s.visitOf[link]; int(i) < len(s.visits) && s.visits[i].link == link {
		return &s.visits[i]
	}
	return nil
}

func (s *search) improves(n node) bool {
	best := s.earlier(n.link)
	if best == nil || s.hasty {
		return best == nil
	}
	return s.bends[n.left].cost < worthwhile*best.toLeft || s.bends[n.right].cost < worthwhile*best.toRight
}

// push and pop do what container/heap does, without allocating for each entry.
func (s *search) push(q queued) {
	i := len(s.queue)
	s.queue = append(s.queue, q)
	for ; i > 0 && q.estimate < s.queue[(i-1)/2].estimate; i = (i - 1) / 2 {
		s.queue[i] = s.queue[(i-1)/2]
	}
	s.queue[i] = q
}

func (s *search) pop() int32 {
	first, count := s.queue[0], len(s.queue)-1
	moved, i := s.queue[count], 0
	for child := 1; child < count; i, child = child, 2*child+1 {
		if child+1 < count && s.queue[child+1].estimate < s.queue[child].estimate {
			child++
		}
		if moved.estimate <= s.queue[child].estimate {
			break
		}
		s.queue[i] = s.queue[child]
	}
	s.queue[i] = moved
	s.queue = s.queue[:count]
	return first.node
}
