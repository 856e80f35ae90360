package routines

import (
	"math"
	"slices"

	"github.com/lamina-mmo/lamina/sqlgen/support"
)

// A Shape is what PostgreSQL goes by when it picks an overload for a call.
type Shape struct {
	Types    []string
	Required int
	Variadic bool
}

// ShapeOf returns the shape of a routine in a contract.
func ShapeOf(r support.RoutineSpec) (s Shape) {
	for _, p := range r.Parameters {
		s.Types = append(s.Types, p.Type)
		if !p.Optional {
			s.Required++
		}
	}
	return s
}

func (s Shape) most() int {
	if s.Variadic {
		return math.MaxInt
	}
	return len(s.Types)
}

// CanKeep reports whether an old form of a routine can stay in the database beside the present ones. It cannot
// if some call would match both. Nor can it if another routine's call might pick it, as when that passes
// an integer and the parameter has become a bigint. That call would run the old code.
func (f *Folder) CanKeep(bareName string, old Shape, present []Shape) bool {
	return !slices.ContainsFunc(present, func(s Shape) bool {
		count := max(old.Required, s.Required)
		if count > min(old.most(), s.most()) {
			return false
		}
		return f.called[bareName] || slices.Equal(old.Types[:min(count, len(old.Types))], s.Types[:min(count, len(s.Types))])
	})
}
