package navmesh

import "math"

// A vec is a place or a direction in plan.
type vec struct{ x, y float64 }

func (a vec) minus(b vec) vec        { return vec{a.x - b.x, a.y - b.y} }
func (a vec) dot(b vec) float64      { return a.x*b.x + a.y*b.y }
func (a vec) cross(b vec) float64    { return a.x*b.y - a.y*b.x }
func (a vec) distance(b vec) float64 { return math.Sqrt(a.squaredDistance(b)) }

func (a vec) squaredDistance(b vec) float64 {
	d := a.minus(b)
	return d.dot(d)
}

// towards returns the point that lies a fraction of the way to b. It is exact at 0 and at 1.
func (a vec) towards(b vec, part float64) vec {
	return vec{a.x*(1-part) + b.x*part, a.y*(1-part) + b.y*part}
}

// side is above zero if p is to the left of the line from a to b, and below zero if it is to the right.
func side(a, b, p vec) float64 { return b.minus(a).cross(p.minus(a)) }

// nearestPart returns the fraction of the way from a to b that is nearest to p.
func nearestPart(a, b, p vec) float64 {
	along := b.minus(a)
	projected, whole := p.minus(a).dot(along), along.dot(along)
	switch {
	case projected <= 0:
		return 0
	case projected >= whole:
		return 1
	}
	return projected / whole
}

// A span is a range of fractions of a line.
type span struct{ start, end float64 }

func (s span) empty() bool { return !(s.start <= s.end) }

// where narrows s to where a quantity is not negative, given its values at the fractions 0 and 1.
func (s span) where(at0, at1 float64) span {
	switch {
	case at0 < 0 && at1 < 0:
		return span{1, 0}
	case at0 < 0:
		s.start = max(s.start, at0/(at0-at1))
	case at1 < 0:
		s.end = min(s.end, at0/(at0-at1))
	}
	return s
}

// between narrows s to where a quantity lies from low to high, given its values at the fractions 0 and 1.
func (s span) between(at0, at1, low, high float64) span {
	return s.where(at0-low, at1-low).where(high-at0, high-at1)
}

func pointOf(p [3]float32) Point { return Point{float64(p[0]), float64(p[1]), float64(p[2])} }

func (p Point) rounded() [3]float32 { return [3]float32{float32(p.X), float32(p.Y), float32(p.Z)} }
func (p Point) plan() vec           { return vec{p.X, p.Y} }
func (p Point) minus(q Point) Point { return Point{p.X - q.X, p.Y - q.Y, p.Z - q.Z} }
func (p Point) dot(q Point) float64 { return p.X*q.X + p.Y*q.Y + p.Z*q.Z }
func (p Point) length() float64     { return math.Sqrt(p.dot(p)) }
func (p Point) finite() bool        { return p.dot(p) <= math.MaxFloat64 }

func (p Point) cross(q Point) Point {
	return Point{p.Y*q.Z - p.Z*q.Y, p.Z*q.X - p.X*q.Z, p.X*q.Y - p.Y*q.X}
}

func (p Point) towards(q Point, part float64) Point {
	return Point{p.X + (q.X-p.X)*part, p.Y + (q.Y-p.Y)*part, p.Z + (q.Z-p.Z)*part}
}

// normal returns a vector at right angles to a triangle, whose length is twice the triangle's area.
func normal(a, b, c Point) Point { return b.minus(a).cross(c.minus(a)) }
