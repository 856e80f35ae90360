package fixed_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/lamina-mmo/lamina/client/fixed"
)

const step = 1.0 / 65536

func forPairs(check func(a, b num)) {
	for _, a := range edges {
		for _, b := range edges {
			check(a, b)
		}
	}
	r := fixed.NewRand(2)
	for range 50_000 {
		check(draw(&r), draw(&r))
	}
}

func near(t *testing.T, what string, of any, got num, want, within float64) {
	if math.Abs(got.Float()-want) > within {
		t.Fatalf("%s of %v is %v, want %v within %v", what, of, got, want, within)
	}
}

func TestArithmeticRoundsTowardZeroAndWraps(t *testing.T) {
	exact := func(a, b, divisor num) num {
		n := big.NewInt(int64(a))
		return num(n.Quo(n.Mul(n, big.NewInt(int64(b))), big.NewInt(int64(divisor))).Int64())
	}
	forPairs(func(a, b num) {
		if a.Mul(b) != exact(a, b, fixed.One) || b != 0 && a.Div(b) != exact(a, fixed.One, b) {
			t.Fatalf("%v and %v have the product %v and the quotient %v", a, b, a.Mul(b), a.Div(b))
		}
		if root, n := int64(a.Sqrt()), int64(max(a, 0))<<16; root*root > n || (root+1)*(root+1) <= n {
			t.Fatalf("the root of %v is %v", a, a.Sqrt())
		}
	})
	for a, want := range map[num]num{5: fixed.Max, 0: 0, -5: fixed.Min} {
		if got := a.Div(0); got != want {
			t.Errorf("%v/0 is %v, want %v", a, got, want)
		}
	}
}

func TestTrigonometryIsWithinOneStep(t *testing.T) {
	for angle := -fixed.One; angle <= fixed.One; angle++ {
		sin, cos := math.Sincos(angle.Float() * 2 * math.Pi)
		within := step
		if angle%(fixed.One/4) == 0 {
			within = 1e-12
		}
		near(t, "the sine", angle, fixed.Sin(angle), sin, within)
		near(t, "the cosine", angle, fixed.Cos(angle), cos, within)
	}
	forPairs(func(y, x num) {
		near(t, "the angle", vec{X: x, Y: y}, fixed.Atan2(y, x), math.Atan2(y.Float(), x.Float())/(2*math.Pi), step)
	})
}

func TestVectorsOfEverySize(t *testing.T) {
	forPairs(func(x, y num) {
		v, length, within := vec{X: x, Y: y}, math.Hypot(x.Float(), y.Float()), step
		if max(math.Abs(x.Float()), math.Abs(y.Float())) >= 512 {
			within = 1.0 / 400
		}
		near(t, "the length", v, v.Len(), min(length, fixed.Max.Float()), within)
		near(t, "the unit's x", v, v.Unit().X, x.Float()/max(length, step), 2*step)
		near(t, "the unit's y", v, v.Unit().Y, y.Float()/max(length, step), 2*step)
		if turned := v.Rotate(fixed.One / 4); turned != (vec{X: -y, Y: x}) {
			t.Fatalf("a quarter turn of %v is %v", v, turned)
		}
	})
}

func TestRandIsEven(t *testing.T) {
	r := fixed.NewRand(3)
	// A plain remainder would give the first third half of the draws.
	var thirds [3]int
	for range 30_000 {
		thirds[r.Below(3<<30)>>30]++
		if n := r.Between(-fixed.One, 2); n < -fixed.One || n >= 2 {
			t.Fatalf("%v is out of range", n)
		}
	}
	for _, count := range thirds {
		if count < 9_700 || count > 10_300 {
			t.Fatalf("the thirds of the range got %v", thirds)
		}
	}
}
