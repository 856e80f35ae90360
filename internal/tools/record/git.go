package record

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/lamina-mmo/lamina/internal/base/textfile"
)

// git runs in the folder of a file. It fails if there is no git, no repository, or no such commit or file.
func git(ctx context.Context, path string, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir = filepath.Dir(path)
	return command.Output()
}

// readParents returns the record as the parents of the next commit have it. There are two
// during a merge, unless one branch has left the file as it was when they parted.
func readParents(ctx context.Context, path string) (parents []version) {
	changedIn := func(commits string) bool {
		changes, _ := git(ctx, path, "diff", "--name-only", commits, "--", filepath.Base(path))
		return len(changes) > 0
	}
	commits := []string{"HEAD"}
	if changedIn("HEAD...MERGE_HEAD") {
		commits = []string{"MERGE_HEAD"}
		if changedIn("MERGE_HEAD...HEAD") {
			commits = []string{"HEAD", "MERGE_HEAD"}
		}
	}
	for _, commit := range commits {
		if v, ok := readCommitted(ctx, path, commit); ok {
			parents = append(parents, v)
		}
	}
	return parents
}

// readMergeBase returns the record as it was when the two branches of a merge parted. It is empty if there was none.
func readMergeBase(ctx context.Context, path string) (base version) {
	if commit, err := git(ctx, path, "merge-base", "HEAD", "MERGE_HEAD"); err == nil {
		base, _ = readCommitted(ctx, path, strings.TrimSpace(string(commit)))
	}
	return base
}

func readCommitted(ctx context.Context, path, commit string) (_ version, ok bool) {
	raw, err := git(ctx, path, "show", commit+":./"+filepath.Base(path))
	if err != nil {
		return version{}, false
	}
	text, err := textfile.Decode(raw)
	if err != nil || conflictMarker.Match(text) {
		return version{}, false
	}
	return parse(text), true
}
