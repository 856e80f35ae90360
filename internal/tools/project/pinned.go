package project

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/database/routines"
)

// pinRoutines writes the copies of the routines that migrations use. undo puts the earlier copies back, for when the new ones do not work.
func (g *Generator) pinRoutines(ctx context.Context, folder *gameSQL) (undo func() error, _ error) {
	if folder.routines == nil {
		return func() error { return nil }, nil
	}
	dir := filepath.Join(folder.routinesDir(), routines.PinnedFolder)
	// This fails without git or a commit, and no migration is then taken for a draft.
	listing, noGit := Run(ctx, folder.dir, "git", "ls-tree", "-r", "-z", "--name-only", "HEAD")
	inGit := strings.Split(listing, "\x00")
	committed := map[string][]byte{}
	for _, file := range inGit {
		if routines.IsPinned(file) {
			text, err := Run(ctx, folder.dir, "git", "show", "HEAD:./"+file)
			if err != nil {
				return nil, err
			}
			committed[file] = unixLines([]byte(text))
		}
	}
	isDraft := func(file string) bool {
		_, within, _ := strings.Cut(file, "/")
		return noGit == nil && !slices.Contains(inGit, within)
	}
	files, err := folder.routines.PinnedFiles(isDraft, committed)
	if err != nil {
		return nil, err
	}
	earlier, err := readGenerated(dir, routines.GeneratedSuffix)
	if err != nil {
		return nil, err
	}
	return func() error { return g.sync(dir, earlier, routines.GeneratedSuffix) }, g.sync(dir, files, routines.GeneratedSuffix)
}
