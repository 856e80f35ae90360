package navmesh

import (
	"slices"
	"sync"
)

// MaxSearch is how many portals one search for a path may cross. A triangle has about three.
const MaxSearch = 1 << 16

// worthwhile is how long a second way to an end of a portal may be, against the first, for it to be followed too.
const worthwhile = 0.99

// A funnel is what can be seen through a run of portals, from the last corner of the way that leads through them.
type funnel struct {
	apex        vec
	left, right vec     // the vertices that bound the view
	cost        float64 // the length of the way to the apex
	// open says that the apex lies on the last portal, and so sees all of the triangle behind it.
	open bool
}

// A node is a way into a triangle through one link.
type node struct {
	funnel
	link   int32 // an index into Mesh.links
	from   int32 // the triangle that the link leaves
	parent int32 // a node, or -1
}

// A visit has the shortest ways that have been followed to the two ends of a link's portal. The way that
// looks best for the goal is not always the best for what lies behind a wide portal, so several may be followed.
type visit struct {
	link            int32
	toLeft, toRight float64
}

type queued struct {
	estimate float64 // of the whole path
	node     int32
}

// A search is A* over portals. It measures each way as if it were pulled taut, because the usual measure,
// from the middle of one portal to the next, picks long detours where triangles are large or thin.
type search struct {
	nodes  []node
	visits []visit
	// visitOf is by link. It is never cleared, so an entry counts only if its visit names that link.
	visitOf  []int32
	queue    []queued // a binary heap
	corridor []gateway
}

// A gateway is a portal on a path.
type gateway struct {
	left, right vec
	behind      int32 // the triangle that it leads into
}

var searches = sync.Pool{New: func() any { return new(search) }}

// run fills the corridor with the portals from start to goal, and reports false if the search grows too large.
func (s *search) run(m *Mesh, start, goal spot) bool {
	s.nodes, s.visits, s.queue, s.corridor = s.nodes[:0], s.visits[:0], s.queue[:0], s.corridor[:0]
	if start.triangle == goal.triangle {
		return true
	}
	if len(s.visitOf) < len(m.links) {
		s.visitOf = make([]int32, len(m.links))
	}
	s.expand(m, -1, &node{funnel: funnel{apex: start.plan(), open: true}, from: -1}, gateway{behind: start.triangle}, goal.plan())
	for len(s.queue) > 0 && len(s.nodes) < MaxSearch {
		index := s.pop()
		n := s.nodes[index]
		entry := m.gateway(&n)
		v := n.visit(entry)
		if !s.improves(v) {
			continue
		}
		s.record(v)
		if entry.behind == goal.triangle {
			for ; index >= 0; index = s.nodes[index].parent {
				s.corridor = append(s.corridor, m.gateway(&s.nodes[index]))
			}
			slices.Reverse(s.corridor)
			return true
		}
		s.expand(m, index, &n, entry, goal.plan())
	}
	return false
}

func (m *Mesh) gateway(n *node) gateway {
	left, right := m.portal(n.from, m.links[n.link])
	return gateway{left, right, m.links[n.link].to}
}

// expand queues the ways out of the triangle that a node has entered.
func (s *search) expand(m *Mesh, index int32, parent *node, entry gateway, goal vec) {
	for i := m.firstLink[entry.behind]; i < m.firstLink[entry.behind+1]; i++ {
		if m.links[i].to == parent.from {
			continue
		}
		n := node{link: i, from: entry.behind, parent: index}
		exit := m.gateway(&n)
		n.funnel = parent.through(entry, exit, m.seam)
		if s.improves(n.visit(exit)) {
			s.push(queued{n.estimate(exit, goal), int32(len(s.nodes))})
			s.nodes = append(s.nodes, n)
		}
	}
}

func (n *node) visit(g gateway) visit {
	return visit{n.link, n.cost + n.apex.distance(n.left) + n.left.distance(g.left), n.cost + n.apex.distance(n.right) + n.right.distance(g.right)}
}

func (s *search) earlier(link int32) *visit {
	if i := s.visitOf[link]; int(i) < len(s.visits) && s.visits[i].link == link {
		return &s.visits[i]
	}
	return nil
}

func (s *search) improves(v visit) bool {
	best := s.earlier(v.link)
	return best == nil || v.toLeft < worthwhile*best.toLeft || v.toRight < worthwhile*best.toRight
}

func (s *search) record(v visit) {
	if best := s.earlier(v.link); best != nil {
		best.toLeft, best.toRight = min(best.toLeft, v.toLeft), min(best.toRight, v.toRight)
		return
	}
	s.visitOf[v.link], s.visits = int32(len(s.visits)), append(s.visits, v)
}

func (g *gateway) touches(p vec, seam float64) bool {
	return g.left.towards(g.right, nearestPart(g.left, g.right, p)).squaredDistance(p) <= seam*seam
}

// through returns the funnel after one more triangle. When the apex moves on, the portals before
// the entry are forgotten, so the cost may be a little low.
func (f funnel) through(entry, exit gateway, seam float64) funnel {
	for !f.open {
		var corner vec
		switch {
		case side(f.apex, f.left, exit.right) > 0:
			corner = f.left
		case side(f.apex, f.right, exit.left) < 0:
			corner = f.right
		default:
			if side(f.apex, f.left, exit.left) <= 0 {
				f.left = exit.left
			}
			if side(f.apex, f.right, exit.right) >= 0 {
				f.right = exit.right
			}
			return f
		}
		f = funnel{corner, entry.left, entry.right, f.cost + f.apex.distance(corner), entry.touches(corner, seam)}
	}
	return funnel{f.apex, exit.left, exit.right, f.cost, exit.touches(f.apex, seam)}
}

// estimate returns the length of a path through the funnel and its last portal, if nothing else is in the way.
func (f *funnel) estimate(last gateway, goal vec) float64 {
	if f.open {
		return f.cost + f.apex.distance(goal)
	}
	// A path to a goal on this side of the portal has to come back, so it is as long as one to the goal's mirror image.
	if depth := side(last.left, last.right, goal); depth < 0 {
		along := last.right.minus(last.left)
		scale := 2 * depth / along.dot(along)
		goal = vec{goal.x + along.y*scale, goal.y - along.x*scale}
	}
	corner := f.apex
	switch {
	case side(f.apex, f.left, goal) > 0:
		corner = f.left
	case side(f.apex, f.right, goal) < 0:
		corner = f.right
	}
	end := corner
	switch {
	case side(corner, last.left, goal) > 0 && corner != last.right:
		end = last.left
	case side(corner, last.right, goal) < 0 && corner != last.left:
		end = last.right
	}
	return f.cost + f.apex.distance(corner) + corner.distance(end) + end.distance(goal)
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
