// Package routines makes a database's functions and procedures equal to a folder of files that are edited in
// place. It orders them, replaces them, and decides which of their earlier forms can stay beside them for the
// servers that still call those. Package migrations decides when that happens.
//
// A Folder never changes, so any goroutine may use it. Its methods run on their caller's goroutine and connection.
package routines

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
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

	routines []*routine            // each after those that it calls
	after    []sqlscript.Statement // comments and grants
	called   map[string]bool       // the names that any routine seems to call, those of migrations included
}

// A routine is all the overloads of one name.
type routine struct {
	name    sqlscript.QualifiedName
	creates []sqlscript.Statement
	calls   map[string]bool // the names, without their schemas, that it seems to call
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
	f := &Folder{called: map[string]bool{}}
	var inMigrations []sqlscript.Statement
	var found []*routine
	var texts []string
	for _, name := range paths {
		raw, err := fs.ReadFile(tree, name)
		if err != nil {
			return nil, err
		}
		text, err := textfile.Decode(raw)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if path.Base(name) == RevisionFile {
			f.Revision, _ = parseRevision(text)
			continue
		}
		statements := sqlscript.Parse(name, string(text)).Statements
		if !Holds(name) {
			inMigrations = append(inMigrations, statements...)
			continue
		}
		for _, s := range statements {
			if found, err = f.add(found, s); err != nil {
				return nil, err
			}
			texts = append(texts, s.Text)
		}
	}
	slices.Sort(texts)
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	f.Checksum, f.routines = hex.EncodeToString(sum[:]), calleesFirst(found)
	for _, r := range found {
		maps.Copy(f.called, r.calls)
	}
	for name, definition := range lastDefinitions(inMigrations) {
		if !slices.Contains(f.Names(), name) {
			noteCalls(f.called, definition)
		}
	}
	return f, nil
}

// lastDefinitions returns the routines that some statements leave behind.
func lastDefinitions(statements []sqlscript.Statement) map[sqlscript.QualifiedName]string {
	last := map[sqlscript.QualifiedName]string{}
	for _, s := range statements {
		if name, creates := s.CreatedRoutine(); creates {
			last[name] = definitionOf(s)
		} else if dropsRoutine.MatchString(s.Outline()) {
			for token := range sqlscript.Tokens(s.Text) {
				maps.DeleteFunc(last, func(name sqlscript.QualifiedName, _ string) bool { return name.Name == token.Value() })
			}
		}
	}
	return last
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

func (f *Folder) add(found []*routine, s sqlscript.Statement) ([]*routine, error) {
	name, creates := s.CreatedRoutine()
	switch outline := s.Outline(); {
	case name.Schema == "lamina":
		return nil, fmt.Errorf("%s:%d: the schema lamina is the framework's: put %s in a schema of your own", s.File, s.Line, name.Name)
	case creates:
	case dropsRoutine.MatchString(outline), movesRoutine.MatchString(outline):
		return nil, fmt.Errorf("%s:%d: delete this statement: to change, rename or remove a routine, edit its definition, and its old form is dropped for you", s.File, s.Line)
	case aboutRoutine.MatchString(outline):
		f.after = append(f.after, s)
		return found, nil
	case strings.HasPrefix(s.Text, "<<<<<<<"):
		return nil, fmt.Errorf("%s:%d: this is the marker of a merge conflict: resolve it", s.File, s.Line)
	default:
		start, _, _ := strings.Cut(s.Text, "\n")
		return nil, fmt.Errorf("%s:%d: %.40q belongs in a migration: a file of routines holds only functions and procedures, with their comments and grants", s.File, s.Line, start)
	}
	if !strings.HasPrefix(s.Outline(), "create or replace ") {
		s.Text = "CREATE OR REPLACE" + s.Text[len("create"):]
	}
	i := slices.IndexFunc(found, func(r *routine) bool { return r.name == name })
	if i < 0 {
		i, found = len(found), append(found, &routine{name: name, calls: map[string]bool{}})
	}
	found[i].creates = append(found[i].creates, s)
	noteCalls(found[i].calls, definitionOf(s))
	return found, nil
}

// noteCalls notes each name that is followed by a parenthesis, also within strings, as a body is one.
func noteCalls(calls map[string]bool, text string) {
	var previous sqlscript.Token
	for token := range sqlscript.Tokens(text) {
		switch {
		case token.Kind == sqlscript.String:
			noteCalls(calls, token.Value())
		case token.Is("(") && previous.Text != "":
			calls[previous.Value()] = true
		}
		previous = token
	}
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
			if r.calls[callee.name.Name] {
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

// Missing returns the statements that create the routine which PostgreSQL's message says does not exist, or nil if
// the folder has no such routine. They are for a migration that needs one, as for a trigger.
func (f *Folder) Missing(message string) []sqlscript.Statement {
	for _, r := range f.routines {
		qualifier := ""
		if r.name.Schema != "" {
			qualifier = `("?` + regexp.QuoteMeta(r.name.Schema) + `"?\.)?`
		}
		if regexp.MustCompile(`(^|\s)` + qualifier + `"?` + regexp.QuoteMeta(r.name.Name) + `"?\(`).MatchString(message) {
			// Its body may use tables that a later migration creates.
			at := r.creates[0]
			return slices.Concat([]sqlscript.Statement{like(at, "SET check_function_bodies = off")}, r.creates,
				[]sqlscript.Statement{like(at, "RESET check_function_bodies")})
		}
	}
	return nil
}

// like returns a statement of ours, whose errors point at one of the user's.
func like(at sqlscript.Statement, text string) sqlscript.Statement {
	return sqlscript.Statement{File: at.File, Line: at.Line, Text: text}
}
