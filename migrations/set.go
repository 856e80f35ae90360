package migrations

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/base/textfile"
	"github.com/lamina-mmo/lamina/internal/database/routines"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

//go:embed sql/*.sql
var framework embed.FS

// A Set is a series of migrations, versioned apart from every other set, and the routines that go with them.
type Set struct {
	// Name identifies the set in the database, and so must never change.
	Name string
	// Files holds files named like 0001_players.sql, at its top or in one folder. A folder named routines
	// beside them holds functions and procedures that are edited in place. Nil is an empty set.
	Files fs.FS
	// Game, if set, is the name of the game that the set is part of. A database takes the migrations of one game only.
	Game string

	// ReapplyRoutines applies the routines even if the database has later ones.
	ReapplyRoutines bool
	// RequireRoutines makes it an error if the database has later routines, unless it also has later migrations.
	// Without it, a build whose routines the database once had runs with the later ones.
	RequireRoutines bool
	// DisruptServers applies the routines even if that breaks the calls of servers that are running.
	DisruptServers bool
}

// Framework returns the set that makes Lamina's own schema, lamina.
func Framework() Set { return Set{Name: "lamina", Files: framework} }

// A file is a migration as this binary has it.
type file struct {
	Migration
	path     string // within the set's files
	checksum string
	script   sqlscript.Script
}

// A source is a set as this binary has it.
type source struct {
	Set
	files    []file           // in order of version
	routines *routines.Folder // nil if it has none
}

// Check returns an error if the set's files could not be applied to any database, as when one has no version.
func (s Set) Check() error {
	src, err := s.read()
	for _, f := range src.files {
		if err == nil {
			_, err = withoutMeta(stepsOf(f.script.Statements...))
		}
	}
	return err
}

func (s Set) read() (src source, err error) {
	src.Set = s
	if s.Files == nil {
		return src, nil
	}
	paths, err := sqlscript.UpFiles(s.Files)
	if err != nil {
		return src, err
	}
	if src.files, err = s.readMigrations(slices.DeleteFunc(slices.Clone(paths), routines.Holds)); err != nil {
		return src, err
	}
	src.routines, err = routines.Find(s.Files, paths)
	return src, err
}

func (s Set) readMigrations(paths []string) (_ []file, err error) {
	files := make([]file, len(paths))
	for i, name := range paths {
		if path.Dir(name) != path.Dir(paths[0]) {
			return nil, fmt.Errorf("%s and %s are in different folders: keep a set's migrations in one", paths[0], name)
		}
		if files[i], err = s.readFile(name); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(files, func(a, b file) int { return cmp.Compare(a.Version, b.Version) })
	for i := 1; i < len(files); i++ {
		if a, b := files[i-1], files[i]; a.Version == b.Version {
			return nil, fmt.Errorf("%s and %s both have version %d: renumber the one that has not been applied", a.Name, b.Name, a.Version)
		}
	}
	return files, nil
}

func (s Set) readFile(name string) (file, error) {
	base := path.Base(name)
	version, err := sqlscript.Version(name)
	if errors.Is(err, sqlscript.ErrNoVersion) {
		return file{}, fmt.Errorf("%s has no version: name it like 0001_%s or, if it holds only functions and procedures, move it to %s", name, base, path.Join(path.Dir(name), routines.FolderName))
	} else if err != nil {
		return file{}, fmt.Errorf("%s: the version does not fit in 63 bits", name)
	}
	raw, err := fs.ReadFile(s.Files, name)
	if err != nil {
		return file{}, err
	}
	text, err := textfile.Decode(raw)
	if err != nil {
		return file{}, fmt.Errorf("%s: %w", name, err)
	}
	sum := sha256.Sum256([]byte(strings.TrimSpace(string(text))))
	return file{
		Migration: Migration{Set: s.Name, Version: version, Name: base},
		path:      name,
		checksum:  hex.EncodeToString(sum[:]),
		script:    sqlscript.Parse(name, string(text)),
	}, nil
}
