package routines

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// This file finds out which routines the statements of a migration use.

// A migration is a file beside the folder of routines.
type migration struct {
	path       string
	version    int64
	checksum   string
	statements []sqlscript.Statement
	pinned     []*routine
}

func newMigration(name string, text []byte) *migration {
	version, _ := sqlscript.Version(name) // Package migrations refuses a file that has none.
	sum := checksum([]string{strings.TrimSpace(string(text))})[:16]
	return &migration{path: name, version: version, checksum: sum, statements: sqlscript.Parse(name, string(text)).Statements}
}

// lastDefinitions returns the routines that some migrations leave behind.
func lastDefinitions(migrations []*migration) map[sqlscript.QualifiedName]string {
	last := map[sqlscript.QualifiedName]string{}
	for _, m := range migrations {
		for _, s := range m.statements {
			if name, creates := s.CreatedRoutine(); creates {
				last[name] = definitionOf(s)
			} else if dropsRoutine.MatchString(s.Outline()) {
				for token := range sqlscript.Tokens(s.Text) {
					maps.DeleteFunc(last, func(name sqlscript.QualifiedName, _ string) bool { return name.Name == token.Value() })
				}
			}
		}
	}
	return last
}

// notCreatedBy returns the folder's routines, except those that one of the migrations creates.
func (f *Folder) notCreatedBy(migrations []*migration) []*routine {
	created := map[string]bool{}
	for _, m := range migrations {
		for _, s := range m.statements {
			if name, creates := s.CreatedRoutine(); creates {
				created[name.Name] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(f.routines), func(r *routine) bool { return created[r.name.Name] })
}

// overlay returns the routines of both lists. Where both have one of a name, that of top counts.
func overlay(top, bottom []*routine) []*routine {
	return slices.Concat(top, slices.DeleteFunc(slices.Clone(bottom), func(r *routine) bool { return named(top, r.name) != nil }))
}

// A Use is some neighbouring statements of a migration, and the routines that each of them needs.
type Use struct {
	First, Last int // indexes among the migration's statements

	routines []*routine // each after those that it calls
	folder   *Folder
}

// Uses returns the uses of each migration, by its path.
func (f *Folder) Uses() map[string][]Use {
	uses, own, objects := map[string][]Use{}, f.notCreatedBy(f.migrations), attachments{}
	for _, m := range f.migrations {
		var its []Use
		for i, used := range objects.follow(m, overlay(m.pinned, own)) {
			switch last := len(its) - 1; {
			case len(used) == 0:
			case last >= 0 && its[last].Last == i-1 && slices.Equal(its[last].routines, used):
				its[last].Last = i
			default:
				its = append(its, Use{First: i, Last: i, routines: used, folder: f})
			}
		}
		uses[m.path] = its
	}
	return uses
}

// attachments holds, for each table, view or routine that migrations have created, what its definition refers to.
// That of a table includes its triggers, defaults and indexes, whose routines run when a statement writes to it.
type attachments map[string]references

// runsQueries matches the outline of a statement that reads or writes rows.
var runsQueries = regexp.MustCompile(`^(insert|update|delete|merge|copy|truncate|with|select|do|call|refresh) |^create .*\b(table|materialized view) .* as (select|with|\( select) `)

// follow returns, for each statement of a migration, those of the available routines that it uses. It adds what the migration attaches.
func (a attachments) follow(m *migration, available []*routine) [][]*routine {
	uses := make([][]*routine, len(m.statements))
	for i, s := range m.statements {
		outline, refers := s.Outline(), references{}
		_, creates := s.CreatedRoutine()
		switch {
		case creates:
			refers.note(definitionOf(s))
		case !aboutRoutine.MatchString(outline) && !dropsRoutine.MatchString(outline):
			refers.note(s.Text)
		}
		if object, ok := s.Subject(); ok {
			if createsIndex.MatchString(outline) {
				refers[object.Name] = false // ON trade (price) is no call.
			}
			a.attach(object.Name, refers)
			if renames.MatchString(outline) {
				tokens := slices.Collect(sqlscript.Tokens(s.Text))
				a.attach(tokens[len(tokens)-1].Value(), a[object.Name])
			}
		} else if _, makesTriggers := refers["trigger"]; makesTriggers && strings.HasPrefix(outline, "do ") {
			a.attach(anyTable, refers)
		}
		uses[i] = a.reach(refers, available, runsQueries.MatchString(outline))
	}
	return uses
}

var (
	createsIndex = regexp.MustCompile(`^create (unique )?index `)
	renames      = regexp.MustCompile(`^alter (table|view|materialized view) .* rename to \S+$`)
)

// anyTable stands for the tables of a DO block that creates triggers, since it may compute their names.
const anyTable = ""

func (a attachments) attach(object string, refers references) {
	if a[object] == nil {
		a[object] = references{}
	}
	a[object].merge(refers)
}

// reach returns the routines that are called from some SQL, directly or through others. With throughObjects,
// it also follows what is attached to the tables, views and routines that are named on the way.
func (a attachments) reach(from references, available []*routine, throughObjects bool) []*routine {
	all := maps.Clone(from)
	used, followed := map[*routine]bool{}, map[string]bool{}
	for before := -1; before < len(used)+len(followed); {
		before = len(used) + len(followed)
		for _, r := range available {
			if all[r.name.Name] && !used[r] {
				used[r] = true
				all.merge(r.refers)
			}
		}
		for name, refers := range a {
			if _, isNamed := all[name]; (isNamed || name == anyTable) && throughObjects && !followed[name] {
				followed[name] = true
				all.merge(refers)
			}
		}
	}
	return calleesFirst(slices.DeleteFunc(slices.Clone(available), func(r *routine) bool { return !used[r] }))
}
