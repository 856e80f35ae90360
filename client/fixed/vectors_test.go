package fixed_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/client/fixed"
)

var update = flag.Bool("update", false, "rewrite testdata/vectors.txt")

type (
	num = fixed.Num
	vec = fixed.Vec
)

var edges = []num{0, 1, -1, fixed.One / 4, fixed.One, -fixed.One, 1<<25 - 1, 1 << 25, fixed.Max, fixed.Min}

// draw returns numbers of every size equally often.
func draw(r *fixed.Rand) num { return num(r.Uint32()) >> r.Below(32) }

// results applies every function. The TypeScript test has the same list.
func results(a, b num) []num {
	v, w := vec{X: a, Y: b}, vec{X: b >> 3, Y: ^a}
	r := fixed.NewRand(uint64(uint32(a))<<32 | uint64(uint32(b)))
	all := []num{
		a + b, a - b, -a, a.Abs(), a.Mul(b), a.Div(b), a.Sqrt(), fixed.FromInt(int(a)), num(a.Int()), fixed.Ratio(int32(b), int32(a)),
		fixed.Sin(a), fixed.Cos(a), fixed.Atan2(a, b), v.Dot(w), v.Cross(w), v.Len(),
		num(r.Uint32()), num(r.Below(uint32(a))), r.Between(a, b),
	}
	for _, u := range []vec{v.Add(w), v.Sub(w), v.Scale(b), v.Rotate(a), v.Unit()} {
		all = append(all, u.X, u.Y)
	}
	return all
}

func TestSharedVectors(t *testing.T) {
	var text strings.Builder
	text.WriteString("# a, b, and every function's result for them. The last line is a count of drawn pairs, and a hash of their results.\n")
	for _, a := range edges {
		for _, b := range edges {
			fmt.Fprintln(&text, strings.Trim(fmt.Sprintf("%d", append([]num{a, b}, results(a, b)...)), "[]"))
		}
	}
	const pairs = 200_000
	r := fixed.NewRand(1)
	var hash num
	for range pairs {
		for _, result := range results(draw(&r), draw(&r)) {
			hash = (hash ^ result) * 16777619
			hash ^= hash >> 15
		}
	}
	fmt.Fprintf(&text, "%d %d\n", pairs, hash)

	const path = "testdata/vectors.txt"
	if *update {
		if err := os.WriteFile(path, []byte(text.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != text.String() {
		t.Fatalf("the results differ from %s, which would break saved matches; -update rewrites it (read error: %v)", path, err)
	}
}
