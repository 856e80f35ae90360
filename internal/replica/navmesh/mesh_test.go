package navmesh_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/lamina-mmo/lamina/internal/replica/navmesh"
)

// slab returns the OBJ text of a rectangle that slopes along x, from the height z0 to z1.
func slab(x0, y0, x1, y1, z0, z1 float64) string {
	return fmt.Sprintf("v %[1]v %[5]v %[2]v\nv %[3]v %[6]v %[2]v\nv %[3]v %[6]v %[4]v\nv %[1]v %[5]v %[4]v\nf -4 -3 -2 -1\n", x0, y0, x1, y1, z0, z1)
}

func files(obj ...string) fstest.MapFS {
	return fstest.MapFS{"level.obj": {Data: []byte(strings.Join(obj, ""))}}
}

// fataler is a testing.TB or a rapid.T.
type fataler interface{ Fatal(...any) }

func load(t fataler, obj ...string) *navmesh.Mesh {
	m, err := navmesh.Load(files(obj...), "level.obj")
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// yard is a floor from -10 to 10. A ramp rises from its edge to a landing, and a bridge leads from there
// back over the floor. An island lies apart. No two slabs share a vertex.
func yard(t fataler) *navmesh.Mesh {
	return load(t, slab(-10, -10, 10, 10, 0, 0), slab(10, -4, 18, -1, 0.2, 4), slab(18, -5, 22, 5, 4, 4), slab(-5, 1, 18, 4, 4, 4), slab(-20, 0, -12, 5, 0, 0))
}

func TestWalk(t *testing.T) {
	m := yard(t)
	for _, c := range []struct {
		name     string
		from, to point
		ok       bool
	}{
		{"under the bridge", at(0, -5, 0), at(0, 2, 0), true},
		{"on the bridge", at(20, 2, 4), at(0, 2, 4), true},
		{"up the ramp", at(0, -2, 0), at(14, -2, 2.1), true},
		{"along an edge", at(0, 4.03, 4), at(5, 4.03, 4), true},
		{"past a corner by a hair", at(9, 0.02, 0), at(11, -1.98, 0.675), true},
		{"nowhere", at(0, 2, 4), at(0, 2, 4), true},
		{"off the bridge", at(0, 2, 4), at(0, 5, 0), false},
		{"out from under the bridge", at(9, 2, 0), at(11, 2, 0), false},
		{"to the island", at(-9, 2, 0), at(-13, 2, 0), false},
		{"from off the mesh", at(-11, 2, 0), at(-9, 2, 0), false},
		{"from the air", at(0, -5, 4), at(0, -6, 0), false},
		{"to NaN", at(0, 0, 0), at(math.NaN(), 0, 0), false},
		{"to infinity", at(0, 0, 0), at(math.Inf(1), 0, 0), false},
	} {
		if z, ok := m.Walk(c.from, c.to.X, c.to.Y, step); ok != c.ok || math.Abs(z-c.to.Z) > 1e-6 {
			t.Errorf("%s: got %v, %v", c.name, z, ok)
		}
	}
	if n := testing.AllocsPerRun(10, func() { m.Walk(at(0, 4.03, 4), 20, 4.03, step); m.Walk(at(0, 2, 4), 0, 5, step) }); n != 0 {
		t.Errorf("a walk allocates %v times", n)
	}
}

func TestRampIsJoinedToTheFloorBesideItOnlyWhereItIsLow(t *testing.T) {
	m := load(t, slab(0, 0, 10, 5, 0, 0), slab(0, 5, 10, 8, 0, 5))
	for x, want := range map[float64]bool{0.5: true, 2: false, 9: false} {
		if _, ok := m.Walk(at(x, 4, 0), x, 6, step); ok != want {
			t.Errorf("at x = %v: got %v", x, ok)
		}
	}
}

func TestSnap(t *testing.T) {
	m := yard(t)
	for from, want := range map[point]point{
		at(0, 2, 1.9): at(0, 2, 0), at(0, 2, 2.1): at(0, 2, 4), at(0, 4.5, 9): at(0, 4, 4), at(-10.5, 9, 0): at(-10, 9, 0), at(14, -2.5, 1): at(14, -2.5, 2.1),
	} {
		if got, ok := m.Snap(from, 0.9); !ok || rounded(got) != rounded(want) {
			t.Errorf("%v: got %v, %v", from, got, ok)
		}
	}
	if got, ok := m.Snap(at(0, 11, 0), 0.9); ok {
		t.Errorf("a point off the mesh snaps to %v", got)
	}
	if low, high := m.Bounds(); low != at(-20, -10, 0) || high != at(22, 10, 4) {
		t.Errorf("the bounds are %v and %v", low, high)
	}
}

func TestPathToTheFloorAbove(t *testing.T) {
	m := yard(t)
	path, _ := m.Path(at(0, 2, 0), at(0, 2, 4), step)
	if length, _, err := follow(m, at(0, 2, 0), path); err != nil || math.Abs(length-38.468) > 0.01 {
		t.Errorf("the length is %v: %v", length, err)
	}
	for _, to := range []point{at(-15, 2, 0), at(-11, 2, 0)} {
		if path, found := m.Path(at(0, 2, 0), to, step); found {
			t.Errorf("there is a path to %v: %v", to, path)
		}
	}
}

func TestSight(t *testing.T) {
	m := yard(t)
	solid, err := navmesh.LoadSolid(files(slab(-5, 1, 18, 4, 4, 4), "v 30 0 0\nv 30 0 4\nv 30 4 4\nv 30 4 0\nf -4 -3 -2 -1\n"), "level.obj")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name          string
		from, to      point
		sees, blocked bool
	}{
		{"under the bridge", at(0, -5, 1.6), at(0, 8, 1.6), true, false},
		{"down from the bridge", at(0, 3, 5.6), at(0, 9, 1.6), true, false},
		{"from just off an edge", at(0, 10.06, 1.6), at(5, 10.06, 1.6), true, false},
		{"from foot to foot", at(0, 2, 4), at(9, 3, 4), true, false},
		{"through the bridge", at(0, 1.5, 5.6), at(0, 3.5, 1.6), false, true},
		{"straight down through a diagonal", at(6.5, 2.5, 5), at(6.5, 2.5, 3), false, true},
		{"over the gap", at(-9, 2, 1.6), at(-13, 2, 1.6), false, false},
		{"through a wall", at(29, 2, 2), at(31, 2, 2), false, true},
	} {
		if m.Sees(c.from, c.to) != c.sees || m.Sees(c.to, c.from) != c.sees || solid.Blocks(c.from, c.to) != c.blocked || solid.Blocks(c.to, c.from) != c.blocked {
			t.Errorf("%s: sees %v, blocked %v", c.name, m.Sees(c.from, c.to), solid.Blocks(c.from, c.to))
		}
	}
}

func TestRandomIsUniformByArea(t *testing.T) {
	m, r, counts := load(t, slab(0, 0, 1, 1, 0, 0), slab(1, 0, 4, 1, 0, 0)), rand.New(rand.NewPCG(1, 2)), [4]int{}
	for range 8000 {
		counts[int(m.Random(r).X)]++
	}
	for _, count := range counts {
		if count < 1850 || count > 2150 {
			t.Fatalf("the counts are %v", counts)
		}
	}
}

func TestMeshesThatCannotBeWalkedOn(t *testing.T) {
	for obj, want := range map[string]string{
		"v 0 0 0\nv 9 0 0.5\nv 0 9 0\nf 1 2 3\n": "level.obj: the mesh stands upright",
		"v 0 0 0\nv 1 0 1\nv 2 0 2\nf 1 2 3\n":   "level.obj: no face has any area",
	} {
		if _, err := navmesh.Load(files(obj), "level.obj"); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestStepsNeverCrossAGap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gap := 2*step + rapid.Float64Range(1e-4, 0.1).Draw(t, "gap")
		m, p := load(t, slab(-1, -1, 0, 1, 0, 0), slab(gap, -1, 1, 1, 0, 0), slab(-1, 1, 1, 2, 0, 0)), at(0, 0, 0)
		for range 50 {
			x, y := p.X+rapid.Float64Range(-step, 2*step).Draw(t, "x"), rapid.Float64Range(-1, 0.9).Draw(t, "y")
			if _, ok := m.Walk(p, x, y, step); ok {
				p = at(x, y, 0)
			}
			if p.X > step+1e-9 {
				t.Fatalf("it has got to %v", p)
			}
		}
	})
}

func TestDecodedMeshIsTheSame(t *testing.T) {
	m := loadBaked(t, "hills")
	decoded, err := navmesh.Decode(m.Bytes())
	if err != nil || decoded.Digest() != m.Digest() || loadBaked(t, "hills").Digest() != m.Digest() || yard(t).Digest() == m.Digest() {
		t.Fatalf("the digests are wrong: %v", err)
	}
	for _, p := range loadTrips(t, "hills")[:50] {
		if got, want := fmt.Sprint(decoded.Path(p.from, p.to, step)), fmt.Sprint(m.Path(p.from, p.to, step)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func exercise(m *navmesh.Mesh) {
	r := rand.New(rand.NewPCG(1, 2))
	from, to := m.Random(r), m.Random(r)
	m.Walk(from, to.X, to.Y, step)
	m.Path(from, to, step)
	m.Sees(from, to)
}

func FuzzDecode(f *testing.F) {
	f.Add(yard(f).Bytes())
	f.Fuzz(func(_ *testing.T, data []byte) {
		if m, err := navmesh.Decode(data); err == nil {
			exercise(m)
		}
	})
}

func FuzzLoad(f *testing.F) {
	f.Add(slab(0, 0, 9, 5, 0, 0) + slab(1, 5, 8, 8, 0, 5) + slab(9, 1, 12, 2, 0, 0))
	f.Fuzz(func(t *testing.T, obj string) {
		m, err := navmesh.Load(files(obj), "level.obj")
		if err != nil {
			return
		}
		exercise(m)
		if decoded, err := navmesh.Decode(m.Bytes()); err != nil || !bytes.Equal(decoded.Bytes(), m.Bytes()) {
			t.Fatalf("a client cannot decode it: %v", err)
		}
	})
}
