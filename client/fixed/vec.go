package fixed

// Vec is a point or a direction in the plane.
type Vec struct{ X, Y Num }

// Components below this can be squared and summed within root's range.
const exactLength = 1 << 25

// Heading returns the unit vector at an angle in turns.
func Heading(angle Num) Vec { return Vec{Cos(angle), Sin(angle)} }

// Add returns v+w.
func (v Vec) Add(w Vec) Vec { return Vec{v.X + w.X, v.Y + w.Y} }

// Sub returns v-w.
func (v Vec) Sub(w Vec) Vec { return Vec{v.X - w.X, v.Y - w.Y} }

// Scale returns v*k.
func (v Vec) Scale(k Num) Vec { return Vec{v.X.Mul(k), v.Y.Mul(k)} }

// Dot returns the dot product. A vector's own wraps around from a length of 181, so compare distances with Len.
func (v Vec) Dot(w Vec) Num { return v.X.Mul(w.X) + v.Y.Mul(w.Y) }

// Cross returns the signed area that v and w span.
func (v Vec) Cross(w Vec) Num { return v.X.Mul(w.Y) - v.Y.Mul(w.X) }

// Rotate turns v by an angle in turns, from the x axis toward the y axis.
func (v Vec) Rotate(angle Num) Vec {
	h := Heading(angle)
	return Vec{v.X.Mul(h.X) - v.Y.Mul(h.Y), v.X.Mul(h.Y) + v.Y.Mul(h.X)}
}

// Len returns v's length, or Max if it is longer. If a component reaches 512, it may be short by up to 1/400.
func (v Vec) Len() Num {
	x, y := magnitude(v.X), magnitude(v.Y)
	if max(x, y) < exactLength {
		return Num(root(x*x + y*y))
	}
	x, y = x/64, y/64
	return Num(min(root(x*x+y*y)*64, int64(Max)))
}

// Unit returns the vector of length One in v's direction, or zero if v is zero.
func (v Vec) Unit() Vec {
	longer := max(magnitude(v.X), magnitude(v.Y))
	if longer == 0 {
		return v
	}
	// At a standard size, the shortest and longest vectors are as precise as any.
	v = Vec{Num(int64(v.X) << 21 / longer), Num(int64(v.Y) << 21 / longer)}
	length := v.Len()
	return Vec{v.X.Div(length), v.Y.Div(length)}
}
