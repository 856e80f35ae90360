package navmesh

import "io/fs"

// MaxSolidTriangles is the most that the file of a Solid may have.
const MaxSolidTriangles = 2_000_000

// A Solid is a level's collision triangles, which give an exact line of sight.
type Solid struct {
	faces []face
	tree  tree
}

// LoadSolid reads a file as [Load] does, but keeps every face, however steep it is.
func LoadSolid(files fs.FS, name string) (*Solid, error) {
	faces, err := readFaces(files, name, MaxSolidTriangles)
	if err != nil {
		return nil, err
	}
	arrange(faces)
	s := &Solid{faces: faces}
	s.tree = newTree(len(faces), func(i int32) box { return boxOf(s.corners(i)) })
	return s, nil
}

func (s *Solid) corners(i int32) (a, b, c Point) {
	return pointOf(s.faces[i][0]), pointOf(s.faces[i][1]), pointOf(s.faces[i][2])
}

// hair keeps rounding from letting a line slip between two triangles, or from blocking it at its own ends.
const hair = 1e-7

// Blocks reports whether a straight line passes through a triangle, from either side. A line that only
// starts or ends on one is not blocked.
func (s *Solid) Blocks(from, to Point) bool {
	if !from.finite() || !to.finite() {
		return true
	}
	return !s.tree.search(func(b *box) bool {
		return !b.crossing(from.plan(), to.plan(), hair).
			between(from.Z, to.Z, float64(b.low[2])-hair, float64(b.high[2])+hair).empty()
	}, func(i int32) bool { return !s.pierced(i, from, to.minus(from)) })
}

// pierced is the test of Möller and Trumbore.
func (s *Solid) pierced(i int32, from, direction Point) bool {
	a, b, c := s.corners(i)
	ab, ac, offset := b.minus(a), c.minus(a), from.minus(a)
	p, q := direction.cross(ac), offset.cross(ab)
	determinant := ab.dot(p)
	if determinant == 0 {
		return false
	}
	u, v, part := offset.dot(p)/determinant, direction.dot(q)/determinant, ac.dot(q)/determinant
	return u >= -hair && v >= -hair && u+v <= 1+hair && part > hair && part < 1-hair
}
