package commands

import (
	"fmt"

	"github.com/lamina-mmo/lamina/internal/names"
	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// noSuchPlayer is the error for a name that no account has.
func noSuchPlayer(t *user.Turn, name string) error {
	similar, _ := user.Await(t, procs.SimilarNames{NameKey: names.Key(name)}) // the hint can be spared
	return packets.Errorf(packets.NotFound, "no player is named %.40q%s", name, didYouMean(name, similar))
}

// didYouMean returns the end of an error that names the candidate nearest to what
// was typed, or "" if none is near.
func didYouMean(typed string, candidates []string) string {
	key := []rune(names.Key(typed))
	hint, least := "", min(3, len(key)/3+1)+1
	for _, candidate := range candidates {
		if d := distance(key, []rune(names.Key(candidate))); d < least {
			hint, least = fmt.Sprintf("; did you mean %q?", candidate), d
		}
	}
	return hint
}

// distance counts the characters to add, remove or replace to make b of a.
func distance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
