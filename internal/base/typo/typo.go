// Package typo finds what a mistyped name most likely meant, for errors that say "did you mean".
// It holds no state, so any goroutine may call it.
package typo

import (
	"math"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the first of the candidates that take the fewest edits to reach from typed, and that
// number of edits. Without candidates, the number is math.MaxInt. If normalize is not nil, such as
// strings.ToUpper, names are compared in the form that it returns.
func Nearest(typed string, candidates []string, normalize func(string) string) (nearest string, edits int) {
	if normalize == nil {
		normalize = func(name string) string { return name }
	}
	typed, edits = normalize(typed), math.MaxInt
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(typed, normalize(candidate)); distance < edits {
			nearest, edits = candidate, distance
		}
	}
	return nearest, edits
}
