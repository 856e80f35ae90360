package navmesh

// A bend is a point that a taut string from the start of a path has reached.
type bend struct {
	vec
	cost     float64 // the length of the string
	before   int32   // the bend that the string comes from, which has a lower index; -1 at the start
	triangle int32   // one that the point lies on
}

// bends is a tree of such strings. All the ways that a search tries share it.
type bends []bend

// A funnel is the bends at the two ends of a portal. Their strings run together up to some bend, and then curve apart.
type funnel struct{ left, right int32 }

// lastBefore returns the last bend of a string that is pulled through a funnel to a point behind its portal.
func (all bends) lastBefore(f funnel, p vec) int32 {
	for f.left != f.right {
		// The bend with the higher index cannot be the one at which the strings part.
		if f.left > f.right {
			b := &all[f.left]
			if side(all[b.before].vec, b.vec, p) > 0 {
				return f.left
			}
			f.left = b.before
		} else {
			b := &all[f.right]
			if side(all[b.before].vec, b.vec, p) < 0 {
				return f.right
			}
			f.right = b.before
		}
	}
	return f.left
}

// reach returns the bend at a point of the triangle behind a funnel, and adds one unless there is one within a seam.
func (all *bends) reach(f funnel, p vec, triangle int32, seam float64) int32 {
	for _, end := range [...]int32{f.left, f.right} {
		if (*all)[end].squaredDistance(p) <= seam*seam {
			return end
		}
	}
	before := all.lastBefore(f, p)
	length := (*all)[before].distance(p)
	if length <= seam {
		return before
	}
	*all = append(*all, bend{p, (*all)[before].cost + length, before, triangle})
	return int32(len(*all) - 1)
}
