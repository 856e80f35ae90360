package support

import (
	"maps"
	"slices"
	"strings"
)

// Contract returns what stubs that were generated from s would rely on: the form of each
// routine's call and result, and the types within those.
func (s Schema) Contract() Schema {
	contract := Schema{Routines: map[string][]RoutineSpec{}, Types: map[string]TypeSpec{}}
	var use func(name string)
	use = func(name string) {
		name = strings.TrimSuffix(name, "[]")
		t, declared := s.Types[name]
		if _, seen := contract.Types[name]; seen || !declared || !strings.Contains(name, ".") {
			return
		}
		contract.Types[name] = t
		use(t.Base)
		for _, f := range t.Fields {
			use(f.Type)
		}
	}
	for name, overloads := range s.Routines {
		for _, r := range overloads {
			switch fields := s.fieldsOf(r.Result); {
			case fields != nil:
				r.Result, r.Columns = "", fields
			case len(r.Columns) == 1 && r.Columns[0].Name == "column1" && !r.Procedure: // one unnamed output is a scalar
				r.Columns = nil
			case r.Result == "void" || r.Columns != nil:
				r.Result = ""
			}
			use(r.Result)
			for _, p := range r.Parameters {
				use(p.Type)
			}
			for _, c := range r.Columns {
				use(c.Type)
			}
			contract.Routines[name] = append(contract.Routines[name], r)
		}
		slices.SortFunc(contract.Routines[name], func(a, b RoutineSpec) int {
			return strings.Compare(parameterTypes(a.Parameters), parameterTypes(b.Parameters))
		})
	}
	return contract
}

// Breaks names each part of a contract that s does not meet, as [Verify] would for the stubs of that contract.
func (s Schema) Breaks(contract Schema) (breaks []string) {
	for _, name := range slices.Sorted(maps.Keys(contract.Routines)) {
		for _, want := range contract.Routines[name] {
			for _, problem := range s.compareRoutine(name, want) {
				breaks = append(breaks, name+parameterTypes(want.Parameters)+": "+problem)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(contract.Types)) {
		want := contract.Types[name]
		want.Name = name
		for _, problem := range s.compareType(want) {
			breaks = append(breaks, "type "+name+": "+problem)
		}
	}
	return breaks
}
