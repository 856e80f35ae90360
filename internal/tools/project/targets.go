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
	"github.com/lamina-mmo/lamina/internal/tools/packetrecord"
	"github.com/lamina-mmo/lamina/sqlgen"
)

// A target writes the generated files of one folder or one package.json.
type target func(context.Context) error

var laminaModule = regexp.MustCompile(`(?m)^module\s+"?github\.com/lamina-mmo/lamina"?\s*$`)

// findTargets walks the module that holds dir. Its paths start as dir does, so
// that messages stay short. It also returns the folders that have a record of their packets.
func (g *Generator) findTargets(dir string) ([]target, *packetFolders, error) {
	root, goMod, err := FindModule(dir)
	if err != nil {
		return nil, nil, err
	}
	var targets []target
	schemas := new(packetFolders)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			if entry.Name() == "package.json" && (g.concerns(root, ".proto") || g.concerns(path, ".json")) {
				targets = append(targets, func(ctx context.Context) error { return g.typeScript(ctx, path, schemas) })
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
		// If the last .proto file is gone, its code goes too, and the record notes the loss of its packets.
		case holds(path, ".proto") || holds(path, "_packets"+packetSuffix) || holds(path, packetrecord.FileName):
			ownPackets := laminaModule.Match(goMod) &&
				(path == filepath.Join(root, "packets", "pb") || path == filepath.Join(root, "internal", "engine", "clusterpb"))
			if !ownPackets && (holds(path, ".proto") || holds(path, packetrecord.FileName)) {
				schemas.add(path)
			}
			if g.concerns(root, ".proto") {
				targets = append(targets, func(ctx context.Context) error { return g.packets(ctx, schemas, path) })
			}
		}
		return nil
	})
	return targets, schemas, err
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

// holds reports whether a folder has a file whose name ends in suffix, in any case, and is not hidden.
func holds(dir, suffix string) bool {
	entries, _ := os.ReadDir(dir) // the walk reports the error
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return !e.IsDir() && e.Name()[0] != '.' && strings.HasSuffix(strings.ToLower(e.Name()), suffix)
	})
}

// holdsSQL tells a folder of SQL from a Go package that is named sql.
func holdsSQL(dir string) bool {
	files, err := sqlscript.UpFiles(os.DirFS(dir))
	return err != nil || len(files) > 0 // A folder that cannot be read counts, so that loading it reports why.
}
