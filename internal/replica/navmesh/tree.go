package navmesh

const (
	root     = 1
	leafSize = 4
)

// A face is a triangle that shares its corners with no other.
type face = [3][3]float32

type box struct{ low, high [3]float32 }

func boxOf(a, b, c Point) box {
	return box{a.rounded(), a.rounded()}.with(box{b.rounded(), b.rounded()}).with(box{c.rounded(), c.rounded()})
}

func (b box) with(other box) box {
	for axis := range 3 {
		b.low[axis], b.high[axis] = min(b.low[axis], other.low[axis]), max(b.high[axis], other.high[axis])
	}
	return b
}

// crossing returns the part of a line that is within margin of the box in plan.
func (b *box) crossing(from, to vec, margin float64) span {
	return span{0, 1}.
		between(from.x, to.x, float64(b.low[0])-margin, float64(b.high[0])+margin).
		between(from.y, to.y, float64(b.low[1])-margin, float64(b.high[1])+margin)
}

// A tree is a hierarchy of bounding boxes. The root covers all triangles, and the children 2n and 2n+1 of
// node n cover the first and the second half of its triangles. So the tree needs no pointers, and a client
// builds it in one pass, because [arrange] has already put neighbors next to one another.
type tree struct {
	boxes []box
	count int32
}

func newTree(count int, boxOf func(triangle int32) box) tree {
	nodes := 2
	for nodes/2*leafSize < count {
		nodes *= 2
	}
	t := tree{make([]box, nodes), int32(count)}
	if count > 0 {
		t.fill(root, 0, t.count, boxOf)
	}
	return t
}

func (t *tree) fill(node, first, end int32, boxOf func(int32) box) box {
	if end-first > leafSize {
		middle := (first + end) / 2
		t.boxes[node] = t.fill(2*node, first, middle, boxOf).with(t.fill(2*node+1, middle, end, boxOf))
		return t.boxes[node]
	}
	all := boxOf(first)
	for i := first + 1; i < end; i++ {
		all = all.with(boxOf(i))
	}
	t.boxes[node] = all
	return all
}

// search visits, in order, the triangles in the boxes that it may enter. It stops, and reports false, when visit does.
func (t *tree) search(enter func(*box) bool, visit func(triangle int32) bool) bool {
	return t.descend(root, 0, t.count, enter, visit)
}

func (t *tree) descend(node, first, end int32, enter func(*box) bool, visit func(int32) bool) bool {
	if !enter(&t.boxes[node]) {
		return true
	}
	if end-first > leafSize {
		middle := (first + end) / 2
		return t.descend(2*node, first, middle, enter, visit) && t.descend(2*node+1, middle, end, enter, visit)
	}
	for i := first; i < end; i++ {
		if !visit(i) {
			return false
		}
	}
	return true
}

// arrange orders faces for a tree, by halving them along their longest side again and again.
func arrange(faces []face) {
	if len(faces) <= leafSize {
		return
	}
	var extents [3]float32
	longest := 0
	for axis := range 3 {
		low, high := center(&faces[0], axis), center(&faces[0], axis)
		for i := range faces {
			at := center(&faces[i], axis)
			low, high = min(low, at), max(high, at)
		}
		extents[axis] = high - low
		if extents[axis] > extents[longest] {
			longest = axis
		}
	}
	halve(faces, longest)
	arrange(faces[:len(faces)/2])
	arrange(faces[len(faces)/2:])
}

// center returns three times the position of a face's center along an axis.
func center(f *face, axis int) float32 { return f[0][axis] + f[1][axis] + f[2][axis] }

// halve moves the faces that are lowest along an axis into the first half, by Hoare's selection.
func halve(faces []face, axis int) {
	middle := len(faces) / 2
	for first, last := 0, len(faces)-1; first < last; {
		pivot, i, j := center(&faces[(first+last)/2], axis), first, last
		for i <= j {
			for center(&faces[i], axis) < pivot {
				i++
			}
			for center(&faces[j], axis) > pivot {
				j--
			}
			if i <= j {
				faces[i], faces[j] = faces[j], faces[i]
				i, j = i+1, j-1
			}
		}
		if j < middle {
			first = i
		}
		if middle < i {
			last = j
		}
	}
}
