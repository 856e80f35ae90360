// Package fixed is arithmetic that gives the same bits on every machine, and the
// same as its TypeScript twin, as a lockstep game needs. It owns no state: a Rand
// belongs to the goroutine that steps its game.
//
// Every step stays below 2^53, so JavaScript computes it exactly without BigInt.
package fixed

import (
	"math"
	"strconv"
)

// Num is a signed number with 16 bits on each side of the point. Add, subtract,
// negate and compare with Go's operators. Unless a function says otherwise, a
// result is rounded toward zero, and wraps around if it is out of range.
type Num int32

// The unit, and the ends of the range: -32,768 and just under 32,768.
const (
	One Num = 1 << 16
	Min Num = math.MinInt32
	Max Num = math.MaxInt32
)

// FromInt returns n as a Num.
func FromInt(n int) Num { return Num(n) * One }

// Ratio returns n/d, which is the way to write a fraction.
func Ratio(n, d int32) Num { return Num(n).Div(Num(d)) }

// Int returns the whole part.
func (a Num) Int() int { return int(a / One) }

// Float returns a's exact value. It is for drawing: nothing computed from it may return to the game's state.
func (a Num) Float() float64 { return float64(a) / float64(One) }

func (a Num) String() string { return strconv.FormatFloat(a.Float(), 'f', -1, 64) }

// Abs returns a's magnitude. That of Min wraps around to Min.
func (a Num) Abs() Num { return max(a, -a) }

// Mul returns a*b.
func (a Num) Mul(b Num) Num { return Num(int64(a) * int64(b) / int64(One)) }

// Div returns a/b. If b is zero it returns Max, Min or zero, by a's sign.
func (a Num) Div(b Num) Num {
	switch {
	case b != 0:
		return Num(int64(a) * int64(One) / int64(b))
	case a > 0:
		return Max
	case a < 0:
		return Min
	}
	return 0
}

// Sqrt returns a's square root, or zero if a is negative.
func (a Num) Sqrt() Num { return Num(root(int64(max(a, 0)) * int64(One))) }

// root is exact for n < 2^52, because IEEE 754 rounds a square root correctly.
func root(n int64) int64 { return int64(math.Sqrt(float64(n))) }
