package project

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
	"github.com/lamina-mmo/lamina/sqlgen"
)

// A target writes the generated files of one folder or one package.json.
type target func(context.Context) error

var laminaModule = regexp.MustCompile(`(?m)^module\s+"?github\.com/lamina-mmo/lamina"?\s*$`)

// findTargets walks the module that holds dir. Its paths start as dir does, so
// that messages stay short.
func (g *Generator) findTargets(dir string) ([]target, error) {
	root, goMod, err := FindModule(dir)
	if err != nil {
		return nil, err
	}
	var targets []target
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			if entry.Name() == "package.json" && (g.concerns(root, ".proto") || g.concerns(path, ".json")) {
				targets = append(targets, func(ctx context.Context) error { return g.TypeScript(ctx, path) })
			}
		case path != root && OutsideModule(path):
			return fs.SkipDir
		case entry.Name() == "sql" && holdsSQL(path):
			if !g.concerns(path, ".sql") {
				return fs.SkipDir
			}
			targets = append(targets, func(ctx context.Context) error {
				if laminaModule.Match(goMod) && path == filepath.Join(root, "migrations", "sql") {
					return g.StubsFromDir(ctx, path, filepath.Join(root, "internal", "database", "procs"), sqlgen.Options{Package: "procs"})
				}
				return g.gameStubs(ctx, path, filepath.Join(filepath.Dir(path), "procs"))
			})
			return fs.SkipDir
		case !g.concerns(root, ".proto"):
		case holds(path, ".proto"):
			targets = append(targets, func(context.Context) error { return g.packets(path) })
		case holds(path, "_packets"+packetSuffix): // The last .proto file is gone, so its code goes too.
			targets = append(targets, func(context.Context) error { return g.sync(path, nil, packetSuffix) })
		}
		return nil
	})
	return targets, err
}

// concerns reports whether there is work to do for the files with an extension at or below a path.
func (g *Generator) concerns(path, extension string) bool {
	return g.Changed == nil || slices.ContainsFunc(g.Changed, func(file string) bool {
		below, err := filepath.Rel(path, file)
		return err == nil && filepath.IsLocal(below) && strings.EqualFold(filepath.Ext(file), extension)
	})
}

// FindModule returns the folder of the Go module that holds dir, and the content of its go.mod.
func FindModule(dir string) (root string, goMod []byte, err error) {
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

// OutsideModule follows the go tool, and also leaves out what npm installs.
func OutsideModule(dir string) bool {
	name := filepath.Base(dir)
	_, err := os.Stat(filepath.Join(dir, "go.mod"))
	return err == nil || name[0] == '.' || name[0] == '_' || slices.Contains([]string{"testdata", "node_modules", "vendor"}, name)
}

func holds(dir, suffix string) bool {
	entries, _ := os.ReadDir(dir) // the walk reports the error
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() && strings.HasSuffix(e.Name(), suffix) })
}

// holdsSQL tells a folder of SQL from a Go package that is named sql.
func holdsSQL(dir string) bool {
	files, err := sqlscript.UpFiles(os.DirFS(dir))
	return err != nil || len(files) > 0 // A folder that cannot be read counts, so that loading it reports why.
}
