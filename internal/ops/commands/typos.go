package commands

import (
	"fmt"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/base/typo"
	"github.com/lamina-mmo/lamina/internal/database/procs"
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
	nearest, edits := typo.Nearest(typed, candidates, names.Key)
	if edits > min(3, utf8.RuneCountInString(names.Key(typed))/3+1) {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", nearest)
}
