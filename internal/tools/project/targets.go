package project

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

type targetKind int

const (
	packets targetKind = iota
	stubs
	typeScript // the packets that a package.json asks for
	leftovers  // generated files whose last source is gone
)

// A target is a folder that gets generated files.
type target struct {
	kind        targetKind
	source, out string
	orphans     string // the suffix of the leftovers
}

var laminaModule = regexp.MustCompile(`(?m)^module\s+"?github\.com/lamina-mmo/lamina"?\s*$`)

// findTargets walks the module that holds dir. Its paths start as dir does, so
// that messages stay short.
func findTargets(dir string) ([]target, error) {
	root, goMod, err := findModule(dir)
	if err != nil {
		return nil, err
	}
	var targets []target
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			if entry.Name() == "package.json" {
				targets = append(targets, target{kind: typeScript, source: path})
			}
		case path != root && outsideModule(path):
			return fs.SkipDir
		case entry.Name() == "sql" && holdsSQL(path):
			out := filepath.Join(filepath.Dir(path), "procs")
			if laminaModule.Match(goMod) && path == filepath.Join(root, "migrations", "sql") {
				out = filepath.Join(root, "internal", "database", "procs")
			}
			targets = append(targets, target{kind: stubs, source: path, out: out})
			return fs.SkipDir
		case holds(path, ".proto"):
			targets = append(targets, target{kind: packets, source: path, out: path})
		case holds(path, "_packets"+packetSuffix):
			targets = append(targets, target{kind: leftovers, out: path, orphans: packetSuffix})
		}
		return nil
	})
	return targets, err
}

func findModule(dir string) (root string, goMod []byte, err error) {
	start, err := filepath.Abs(dir)
	if err != nil {
		return "", nil, err
	}
	for root, at := dir, start; ; root, at = filepath.Join(root, ".."), filepath.Dir(at) {
		if goMod, err := os.ReadFile(filepath.Join(at, "go.mod")); err == nil {
			return root, goMod, nil
		}
		if at == filepath.Dir(at) {
			return "", nil, fmt.Errorf("%s is not within a Go module: there is no go.mod in it or above it", start)
		}
	}
}

// outsideModule follows the go tool, and also leaves out what npm installs.
func outsideModule(dir string) bool {
	name := filepath.Base(dir)
	_, err := os.Stat(filepath.Join(dir, "go.mod"))
	return err == nil || name[0] == '.' || name[0] == '_' || slices.Contains([]string{"testdata", "node_modules", "vendor"}, name)
}

func holds(dir, suffix string) bool {
	entries, _ := os.ReadDir(dir) // the walk reports the error
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() && strings.HasSuffix(e.Name(), suffix) })
}

// holdsSQL tells a folder of SQL from a Go package that is named sql.
func holdsSQL(dir string) (found bool) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		// A folder that cannot be read counts, so that loading it reports why.
		if found = err != nil || sqlscript.IsUpFile(filepath.ToSlash(path)); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
