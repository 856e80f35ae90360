package existing_test

import (
	"testing"

	"github.com/lamina-mmo/lamina/sqlgen/internal/existing"
)

func FuzzRead(f *testing.F) {
	f.Add(`package p
// A is a row of public.a.
type A struct{ B int }
func (r *A) fields() []field { return []field{bind("b", &r.B, c)} }
func (A) Routine() (string, bool) { return "public.a", true }
const C A = "c"
var ErrD = &Error{Code: "D"}
var expectedRoutines = []spec{{Stub: A{}, Parameters: []p{{"b", "integer"}}}}`)
	f.Fuzz(func(t *testing.T, code string) {
		p, _ := existing.Read(map[string][]byte{"types.sql.go": []byte(code)})
		for _, stub := range p.Stubs {
			if stub.Name == "" || stub.Routine == "" {
				t.Errorf("a stub lacks a name: %+v", stub)
			}
		}
	})
}
