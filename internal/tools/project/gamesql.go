package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/textfile"
	"github.com/lamina-mmo/lamina/internal/database/routines"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
	"github.com/lamina-mmo/lamina/migrations"
)

// gameSQL is a folder of SQL that a game applies to its database.
type gameSQL struct {
	dir      string
	tree     fs.FS            // of the folder above dir
	paths    []string         // in tree
	routines *routines.Folder // nil if it has none
}

// readGameSQL returns nil unless Go code embeds the folder, or it has routines. It finds
// the mistakes that would otherwise show only when a server starts, or not even then.
func (g *Generator) readGameSQL(dir string) (*gameSQL, error) {
	tree, paths, err := sqlscript.Folder(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	patterns := slices.Concat(embedPatterns(filepath.Dir(dir), ""), embedPatterns(dir, "sql"))
	embedded := slices.DeleteFunc(slices.Clone(paths), func(file string) bool { return !embeds(patterns, file) })
	hasRoutines := slices.ContainsFunc(paths, routines.Holds)
	if len(embedded) == 0 {
		// Either this is some other tool's folder, or the game reads it in another way.
		if !hasRoutines || (migrations.Set{Files: sqlscript.Subset(tree, paths)}).Check() != nil {
			return nil, nil
		}
		embedded = paths
	} else if hasRoutines {
		paths = append(paths, "sql/"+routines.FolderName+"/"+routines.RevisionFile) // which may not be there yet
	}
	for _, file := range paths {
		if slices.Contains(embedded, file) || embeds(patterns, file) {
			continue
		}
		problem := filepath.Join(filepath.Dir(dir), file) + " is not embedded, so no server would apply it: embed the whole folder, with //go:embed sql"
		if hasRoutines {
			return nil, errors.New(problem)
		}
		g.warn([]string{problem})
	}
	if err := (migrations.Set{Files: sqlscript.Subset(tree, embedded)}).Check(); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	folder := &gameSQL{dir: dir, tree: tree, paths: embedded}
	folder.routines, err = routines.Find(tree, embedded)
	return folder, err
}

var embedLine = regexp.MustCompile(`(?m)^\s*//go:embed\s+(.*)$`)

// embedPatterns returns the patterns that the Go files in dir embed, each with a prefix.
func embedPatterns(dir, prefix string) (patterns []string) {
	entries, _ := os.ReadDir(dir) // The walk has reported any error.
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".go") || strings.HasSuffix(entry.Name(), "_test.go") {
			continue
		}
		code, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		for _, line := range embedLine.FindAllSubmatch(code, -1) {
			for _, pattern := range strings.Fields(string(line[1])) {
				patterns = append(patterns, path.Join(prefix, strings.Trim(strings.Replace(pattern, "all:", "", 1), "\"`")))
			}
		}
	}
	return patterns
}

// IsEmbedded reports whether the Go code in some folder between root and a file embeds that file.
func IsEmbedded(root, file string) bool {
	for dir := filepath.Dir(file); ; dir = filepath.Dir(dir) {
		if inside, err := filepath.Rel(dir, file); err == nil && embeds(embedPatterns(dir, ""), filepath.ToSlash(inside)) {
			return true
		}
		if dir == filepath.Clean(root) || dir == filepath.Dir(dir) {
			return false
		}
	}
}

// embeds follows go:embed, for which a folder stands for the files in it whose names do not start with an underscore.
func embeds(patterns []string, file string) bool {
	for name := file; name != "."; name = path.Dir(name) {
		for _, pattern := range patterns {
			if matched, _ := path.Match(pattern, name); matched {
				return true
			}
		}
		if strings.HasPrefix(path.Base(name), "_") {
			break
		}
	}
	return false
}

// routinesDir returns the folder of routines on disk, which may be spelt in another case.
func (f *gameSQL) routinesDir() string {
	return filepath.Join(f.dir, strings.Split(f.paths[slices.IndexFunc(f.paths, routines.Holds)], "/")[1])
}

// keepRevision gives the routines a new revision if they have changed.
func (g *Generator) keepRevision(ctx context.Context, folder *gameSQL) error {
	if folder.routines == nil {
		return nil
	}
	file := filepath.Join(folder.routinesDir(), routines.RevisionFile)
	old, _ := textfile.Read(file) // A file that cannot be read is written anew.
	// This fails without git or a commit, and there is then no history to go by.
	history, _ := Run(ctx, filepath.Dir(file), "git", "log", "--max-count=20", "--patch", "--no-color", "--format=", "HEAD", "--", routines.RevisionFile)
	return g.keepFile(file, folder.routines.RevisionText(old, []byte(history), time.Now()))
}
