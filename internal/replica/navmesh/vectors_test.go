package navmesh_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"testing"

	"github.com/lamina-mmo/lamina/internal/replica/navmesh"
)

// vectorsFile is also read by the TypeScript client's tests.
const vectorsFile = "testdata/vectors.json"

var update = flag.Bool("update", false, "rewrite "+vectorsFile)

// A vector is a mesh, and what comes of snaps and walks on it. Each result has 4 decimals, or is "none".
type vector struct {
	Name  string   `json:"name"`
	Mesh  []byte   `json:"mesh"`
	Snaps []string `json:"snaps"` // "x y z tolerance: x y z"
	Walks []string `json:"walks"` // "x y z toX toY tolerance: z"
}

func result(ok bool, numbers ...float64) (text string) {
	if !ok {
		return ": none"
	}
	for _, n := range numbers {
		text += fmt.Sprintf(" %.4f", n+1e-7) // so that the last bit does not decide how a tie is rounded
	}
	return ":" + text
}

func newVector(name string, m *navmesh.Mesh) vector {
	v, r := vector{Name: name, Mesh: m.Bytes()}, rand.New(rand.NewPCG(1, 2))
	near := func(p point, reach float64) point {
		return rounded(at(p.X+reach*(2*r.Float64()-1), p.Y+reach*(2*r.Float64()-1), p.Z))
	}
	snap := func(p point, tolerance float64) {
		on, ok := m.Snap(p, tolerance)
		v.Snaps = append(v.Snaps, fmt.Sprint(p.X, p.Y, p.Z, tolerance)+result(ok, on.X, on.Y, on.Z))
	}
	walk := func(from, to point) {
		z, ok := m.Walk(from, to.X, to.Y, step)
		v.Walks = append(v.Walks, fmt.Sprint(from.X, from.Y, from.Z, to.X, to.Y, step)+result(ok, z))
	}
	for range 40 {
		from := rounded(m.Random(r))
		snap(near(from, 5), math.Ceil(r.Float64()*4)/4)
		walk(from, near(from, 10))
		// The corners of a path lie on the edge of the mesh, where the tolerance decides.
		if path, _ := m.Path(from, m.Random(r), step); len(path) > 1 {
			snap(near(path[0], 2*step), step)
			walk(from, near(path[0], 2*step))
			walk(near(path[0], step), near(path[1], 2*step))
		}
	}
	return v
}

func TestVectorsAreCurrent(t *testing.T) {
	want := []vector{newVector("slabs with T-junctions", yard(t)), newVector("a bridge baked by Recast", loadBaked(t, "bridge"))}
	text, err := json.MarshalIndent(want, "", "\t")
	if err == nil && *update {
		err = os.WriteFile(vectorsFile, append(text, '\n'), 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	var got []vector
	if text, err = os.ReadFile(vectorsFile); err != nil || json.Unmarshal(text, &got) != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the results differ from %s (%v): if that is meant, run this test with -update, and change the other clients", vectorsFile, err)
	}
}
