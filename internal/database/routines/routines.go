// Package routines makes a database's functions and procedures equal to a folder of files that are edited in
// place. It orders them, replaces them, and decides which of their earlier forms can stay beside them for the
// servers that still call those. It also gives a migration the routines that it uses, as they were when it
// was written. Package migrations decides when all that happens.
//
// A Folder never changes, so any goroutine may use it. Its methods run on their caller's goroutine and connection.
package routines

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/base/textfile"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// FolderName is the name of the folder of routines, which lies beside the migrations.
const FolderName = "routines"

// A Folder is the routines of one version of a game.
type Folder struct {
	// Checksum identifies the statements, whichever files they are in.
	Checksum string
	// Revision orders the versions of a game. It is 0 if `lamina gen` has not written one.
	Revision int64

	routines   []*routine            // each after those that it calls
	after      []sqlscript.Statement // comments and grants
	called     references            // what any routine refers to, those of migrations included
	migrations []*migration          // in order of version
}

// A routine is all the overloads of one name.
type routine struct {
	name    sqlscript.QualifiedName
	creates []sqlscript.Statement
	alters  []sqlscript.Statement // those that change how it runs
	refers  references
}

// Holds reports whether a path is within a folder of routines.
func Holds(file string) bool {
	return slices.Contains(strings.Split(strings.ToLower(path.Dir(file)), "/"), FolderName)
}

// Find reads the routines among a tree's SQL files. It returns nil if there is no folder of them.
func Find(tree fs.FS, paths []string) (*Folder, error) {
	if !slices.ContainsFunc(paths, Holds) {
		return nil, nil
	}
	f := &Folder{called: references{}}
	pinned := map[string][]byte{}
	var texts []string
	for _, name := range paths {
		raw, err := fs.ReadFile(tree, name)
		if err != nil {
			return nil, err
		}
		text, err := textfile.Decode(raw)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case path.Base(name) == RevisionFile:
			f.Revision, _ = parseRevision(text)
		case IsPinned(name):
			pinned[name] = text
		case !Holds(name):
			f.migrations = append(f.migrations, newMigration(name, text))
		default:
			for _, s := range sqlscript.Parse(name, string(text)).Statements {
				if err := f.add(s); err != nil {
					return nil, err
				}
				texts = append(texts, s.Text)
			}
		}
	}
	f.Checksum, f.routines = checksum(slices.Sorted(slices.Values(texts))), calleesFirst(f.routines)
	f.attachAlters()
	slices.SortStableFunc(f.migrations, func(a, b *migration) int { return cmp.Compare(a.version, b.version) })
	for _, r := range f.routines {
		f.called.merge(r.refers)
	}
	for name, definition := range lastDefinitions(f.migrations) {
		if !slices.Contains(f.Names(), name) {
			f.called.note(definition)
		}
	}
	return f, f.readPinned(pinned)
}

func checksum(texts []string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(sum[:])
}

// definitionOf returns what follows the name in a statement that creates a routine.
func definitionOf(s sqlscript.Statement) string {
	_, definition, _ := strings.Cut(s.Text, "(")
	return definition
}

// These match a statement's outline.
var (
	aboutRoutine = regexp.MustCompile(`^(comment on|alter) (function|procedure|routine) |^(grant|revoke) .* on (all )?(function|procedure|routine)s? `)
	movesRoutine = regexp.MustCompile(`^alter .* (rename to|set schema) `)
	dropsRoutine = regexp.MustCompile(`^drop (function|procedure|routine) `)
)

// add takes one statement of a file of routines.
func (f *Folder) add(s sqlscript.Statement) error {
	name, creates := s.CreatedRoutine()
	switch outline := s.Outline(); {
	case name.Schema == "lamina":
		return fmt.Errorf("%s:%d: the schema lamina is the framework's: put %s in a schema of your own", s.File, s.Line, name.Name)
	case creates:
	case dropsRoutine.MatchString(outline), movesRoutine.MatchString(outline):
		return fmt.Errorf("%s:%d: delete this statement: to change, rename or remove a routine, edit its definition, and its old form is dropped for you", s.File, s.Line)
	case aboutRoutine.MatchString(outline):
		f.after = append(f.after, s)
		return nil
	case strings.HasPrefix(s.Text, "<<<<<<<"):
		return fmt.Errorf("%s:%d: this is the marker of a merge conflict: resolve it", s.File, s.Line)
	default:
		start, _, _ := strings.Cut(s.Text, "\n")
		return fmt.Errorf("%s:%d: %.40q belongs in a migration: a file of routines holds only functions and procedures, with their comments and grants", s.File, s.Line, start)
	}
	if !strings.HasPrefix(s.Outline(), "create or replace ") {
		s.Text = "CREATE OR REPLACE" + s.Text[len("create"):]
	}
	r := named(f.routines, name)
	if r == nil {
		r = &routine{name: name, refers: references{}}
		f.routines = append(f.routines, r)
	}
	r.creates = append(r.creates, s)
	r.refers.note(definitionOf(s))
	return nil
}

// attachAlters gives each routine its ALTER statements, which a loan needs too.
func (f *Folder) attachAlters() {
	for _, s := range f.after {
		name, alters := s.Subject()
		for _, r := range f.routines {
			sameSchema := name.Schema == r.name.Schema || name.Schema == "" || r.name.Schema == ""
			if alters && name.Name == r.name.Name && sameSchema && !strings.Contains(s.Outline(), " owner to ") {
				r.alters = append(r.alters, s)
			}
		}
	}
}

// named returns the routine that has a name, or nil.
func named(among []*routine, name sqlscript.QualifiedName) *routine {
	if i := slices.IndexFunc(among, func(r *routine) bool { return r.name == name }); i >= 0 {
		return among[i]
	}
	return nil
}

// calleesFirst puts each routine after those that it calls. Routines that call one another keep the order of the files.
func calleesFirst(found []*routine) (ordered []*routine) {
	visited := map[*routine]bool{}
	var visit func(*routine)
	visit = func(r *routine) {
		if visited[r] {
			return
		}
		visited[r] = true
		for _, callee := range found {
			if r.refers[callee.name.Name] {
				visit(callee)
			}
		}
		ordered = append(ordered, r)
	}
	for _, r := range found {
		visit(r)
	}
	return ordered
}

// Names returns the names of the routines, as the files give them.
func (f *Folder) Names() (names []sqlscript.QualifiedName) {
	for _, r := range f.routines {
		names = append(names, r.name)
	}
	return names
}
