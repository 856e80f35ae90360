package snapshot_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	. "github.com/lamina-mmo/lamina/internal/replica/snapshot" //nolint:revive // the tests read better in its terms
)

// vectorsFile is also read by the TypeScript client's tests.
const vectorsFile = "testdata/vectors.json"

var update = flag.Bool("update", false, "rewrite "+vectorsFile)

// A vector is a run of snapshots, and what a replica makes of each.
type vector struct {
	Name    string       `json:"name"`
	Width   int32        `json:"width"`
	Height  int32        `json:"height"`
	Rise    int32        `json:"rise,omitempty"`
	Steps   []vectorStep `json:"steps"`
	replica Replica
}

type vectorStep struct {
	Seq     uint32 `json:"seq"`
	Records string `json:"records"`
	Outcome string `json:"outcome"` // applied, overtaken or malformed
	// Each is "id class owner stamp x y values...", sorted. With a rise, z follows y.
	Entities []string `json:"entities,omitempty"`
}

// Class 0 has a number and a text. Class 1 has 47 numbers and a text.
var vectorClasses = []*Class{
	{Variables: 2, Texts: Variable(1), Public: ^Position, Priority: 1},
	{Index: 1, Variables: MaxVariables, Texts: Variable(MaxVariables - 1), Public: ^Position, Priority: 1},
}

func newVector(name string, width, height int32) *vector {
	return &vector{Name: name, Width: width, Height: height, replica: Replica{Format: &Format{Classes: vectorClasses, Width: width, Height: height}}}
}

func (v *vector) rising(rise int32) *vector {
	v.Rise, v.replica.Format.Rise = rise, rise
	return v
}

func (v *vector) apply(seq uint32, records []byte) {
	step := vectorStep{Seq: seq, Records: hex.EncodeToString(records), Outcome: "malformed"}
	if applied, err := v.replica.Apply(seq, records); err == nil {
		step.Outcome = "overtaken"
		if applied {
			step.Outcome = "applied"
		}
		for c := range v.replica.All {
			step.Entities = append(step.Entities, v.describe(&c.State))
		}
		slices.Sort(step.Entities)
	}
	v.Steps = append(v.Steps, step)
}

func (v *vector) describe(s *State) string {
	line := fmt.Sprint(s.ID, s.Class.Index, s.Owner, s.Stamp, s.X, s.Y)
	if v.Rise > 0 {
		line += fmt.Sprint(" ", s.Z)
	}
	for i, value := range s.Values {
		if s.Class.Texts&Variable(i) != 0 {
			line += " '" + value.Text + "'"
		} else {
			line += fmt.Sprint(" ", value.Number)
		}
	}
	return line
}

// play has a real view encode every op, with the extremes of every field.
func (v *vector) play() *vector {
	source, view := NewSource(v.replica.Format, 1), View{}
	add := func(s State) *Entity {
		s.Values = make([]Value, s.Class.Variables)
		return source.Add(s, true)
	}
	tick := func(acknowledged bool) {
		records, seq := view.Encode(source, nil, math.MaxInt)
		v.apply(seq, records)
		if acknowledged {
			view.Ack(seq)
		}
		source.Advance()
	}
	first := add(State{ID: math.MaxUint64, Class: vectorClasses[0], Owner: math.MaxInt64, Stamp: -1, X: v.Width, Y: v.Height, Z: v.Rise})
	tick(false)
	source.Set(first, 1, Value{Text: "\ufeffné 🙂"})
	tick(true)
	source.Move(first, v.Width/3, v.Height-1, v.Rise/3)
	tick(true)
	wide := add(State{ID: 1<<53 + 1, Class: vectorClasses[1], X: 1})
	source.Set(first, 0, Value{Number: math.MinInt64})
	source.Set(first, 1, Value{})
	tick(true)
	source.Set(wide, 40, Value{Number: math.MaxInt64})
	source.Set(wide, MaxVariables-1, Value{Text: "last"})
	source.Move(wide, 0, v.Height, 0)
	source.Remove(first)
	add(State{ID: 7, Class: vectorClasses[0], Stamp: 2}) // takes over the handle
	tick(true)
	source.Remove(wide)
	tick(true)
	v.apply(2, []byte{byte(Remove)})
	return v
}

func vectors(t *testing.T) []*vector {
	all := []*vector{
		newVector("positions of one byte", 15, 15).play(),
		newVector("positions of three bytes", 3072, 3072).play(),
		newVector("a narrow zone", 5, 70000).play(),
		newVector("the largest zone", 1<<24, 1<<24).play(),
		newVector("heights", 3072, 1000).rising(200).play(),
		newVector("positions of 64 bits", 1<<24, 1<<24).rising(1<<14 - 1).play(),
	}
	tooHigh := newVector("z out of bounds", 7, 7).rising(2)
	tooHigh.apply(1, []byte{byte(Create), 1, 0, 0, 0, byte(Position), 3 << 6})
	all = append(all, tooHigh)
	for _, c := range [][2]string{
		{"a removal of nothing", "07"},
		{"a move of nothing", "040000"},
		{"a handle that is too high", "87808002"},
		{"an unknown class", "060102000000"},
		{"an unknown variable", "0108"},
		{"x out of bounds", "006500"},
		{"y out of bounds", "008032"},
		{"half a position", "0001"},
		{"half a number", "010280"},
		{"half a text", "01040561"},
		{"a number of 65 bits", "0102ffffffffffffffffff02"},
	} {
		records, err := hex.DecodeString(c[1])
		if err != nil {
			t.Fatal(err)
		}
		v := newVector(c[0], 100, 100)
		v.apply(1, []byte{byte(Create), 1, 0, 0, 0, 0})
		v.apply(2, records)
		all = append(all, v)
	}
	return all
}

func TestVectorsAreCurrent(t *testing.T) {
	want, err := json.MarshalIndent(vectors(t), "", "\t")
	want = append(want, '\n')
	if err == nil && *update {
		err = os.WriteFile(vectorsFile, want, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(vectorsFile); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the format differs from %s (%v): if that is meant, run this test with -update, and change the other clients", vectorsFile, err)
	}
}
