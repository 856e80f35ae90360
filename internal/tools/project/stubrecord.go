package project

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/base/textfile"
	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/routines"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
	"github.com/lamina-mmo/lamina/internal/tools/record"
	"github.com/lamina-mmo/lamina/sqlgen/support"
)

// stubRecord is the record, in a stub package, of what the servers that were built from it call. Its lines are:
//
//	source NAME ["0001_a.sql", "routines"]   where a routine is defined
//	routine NAME {…}                         one overload, as a support.RoutineSpec
//	type NAME {…}                            as a support.TypeSpec
const stubRecord = "stubs.lock"

// A sqlState is the content of that record.
type sqlState struct {
	sources  map[string][]string
	contract support.Schema
}

// record describes the folder, which the database at url has just been given.
func (f *gameSQL) record(ctx context.Context, url, file string) (r record.Record, _ error) {
	conn, err := sqlscript.Connect(ctx, url, pgdial.Connect)
	if err != nil {
		return r, err
	}
	defer conn.Close(ctx)
	var now sqlState
	if now.sources, err = f.sources(ctx, conn); err != nil {
		return r, err
	}
	names := slices.Collect(maps.Keys(now.sources))
	if now.contract, err = routines.Contract(ctx, conn, names); err != nil {
		return r, err
	}
	live, err := support.ReadSchema(ctx, conn, names)
	if err != nil {
		return r, err
	}
	maps.DeleteFunc(now.sources, func(name string, _ []string) bool { return live.Routines[name] == nil }) // a migration has dropped it
	return record.Record{
		Path: file, About: "It says what servers that were built from these stubs call, and where each routine is defined.",
		Compare: func(lines []string) (record.Comparison, error) {
			old, err := parseSQLState(lines)
			return record.Comparison{
				Entries: now.entries(),
				Breaks:  slices.Concat(f.withOldForms(live, old).Breaks(old.contract), lostChanges(old, now)),
			}, err
		},
	}, nil
}

// sources returns, for each routine, the migrations that define it, and then the folder of routines if that does.
func (f *gameSQL) sources(ctx context.Context, conn *pgx.Conn) (map[string][]string, error) {
	var names []sqlscript.QualifiedName
	var places []string
	for _, file := range slices.DeleteFunc(slices.Clone(f.paths), routines.Holds) {
		raw, err := fs.ReadFile(f.tree, file)
		if err != nil {
			return nil, err
		}
		text, _ := textfile.Decode(raw) // It has been applied, so it can be read.
		for _, s := range sqlscript.Parse(file, string(text)).Statements {
			if name, ok := s.CreatedRoutine(); ok {
				names, places = append(names, name), append(places, path.Base(file))
			}
		}
	}
	if f.routines != nil {
		for _, name := range f.routines.Names() {
			names, places = append(names, name), append(places, routines.FolderName)
		}
	}
	qualified, err := routines.Qualify(ctx, conn, names)
	sources := map[string][]string{}
	for i, name := range qualified {
		sources[name] = slices.Compact(append(sources[name], places[i]))
	}
	return sources, err
}

// withOldForms returns the schema that an upgrade leaves, in which the old forms of routines stay where they can.
func (f *gameSQL) withOldForms(live support.Schema, old sqlState) support.Schema {
	if f.routines == nil {
		return live
	}
	upgraded := support.Schema{Routines: map[string][]support.RoutineSpec{}, Types: live.Types}
	for name, overloads := range old.contract.Routines {
		var present []routines.Shape
		for _, r := range live.Routines[name] {
			present = append(present, routines.ShapeOf(r))
		}
		bare := strings.Trim(name[strings.LastIndex(name, ".")+1:], `"`)
		// One that has left the folder is kept too, unless a migration has created it, and so must drop it.
		managed := slices.Equal(old.sources[name], []string{routines.FolderName}) ||
			slices.ContainsFunc(f.routines.Names(), func(n sqlscript.QualifiedName) bool { return n.Name == bare })
		upgraded.Routines[name] = slices.Clone(live.Routines[name])
		for _, r := range overloads {
			if managed && f.routines.CanKeep(bare, routines.ShapeOf(r), present) {
				upgraded.Routines[name] = append(upgraded.Routines[name], r)
			}
		}
	}
	return upgraded
}

// lostChanges names the definitions that another would override in silence.
func lostChanges(old, now sqlState) (problems []string) {
	for name, before := range old.sources {
		added := slices.DeleteFunc(slices.Clone(now.sources[name]), func(place string) bool {
			return place == routines.FolderName || slices.Contains(before, place)
		})
		switch inRoutines := slices.Contains(now.sources[name], routines.FolderName); {
		case inRoutines && len(added) > 0:
			problems = append(problems, fmt.Sprintf("%s replaces %s, but the definition in routines/ overrides that: make the change there", added[0], name))
		case len(added) > 1:
			problems = append(problems, fmt.Sprintf("%s each replace %s, so only the last one's change counts: make sure that it includes the others'",
				strings.Join(added, " and "), name))
		case !inRoutines && slices.Contains(before, routines.FolderName) && len(added) == 0 && len(now.sources[name]) > 0:
			problems = append(problems, fmt.Sprintf("%s has left routines/, but %s still creates it in a new database: "+
				"keep it until no running server calls it, and then drop it in a new migration",
				name, now.sources[name][0]))
		}
	}
	return problems
}

func (s sqlState) entries() (entries []string) {
	line := func(kind, name string, value any) string {
		text, _ := json.Marshal(value) // The specs are plain data.
		return kind + " " + name + " " + string(text)
	}
	for _, name := range slices.Sorted(maps.Keys(s.sources)) {
		lines := []string{line("source", name, s.sources[name])}
		for _, r := range s.contract.Routines[name] {
			lines = append(lines, line("routine", name, r))
		}
		entries = append(entries, strings.Join(lines, "\n"))
	}
	for _, name := range slices.Sorted(maps.Keys(s.contract.Types)) {
		entries = append(entries, line("type", name, s.contract.Types[name]))
	}
	return entries
}

var recordLine = regexp.MustCompile(`^(source|routine|type) ((?:[^" ]|"[^"]*")+) (.*)$`)

func parseSQLState(lines []string) (sqlState, error) {
	s := sqlState{map[string][]string{}, support.Schema{Routines: map[string][]support.RoutineSpec{}, Types: map[string]support.TypeSpec{}}}
	for _, line := range lines {
		var (
			places  []string
			routine support.RoutineSpec
			t       support.TypeSpec
		)
		switch m := recordLine.FindStringSubmatch(line); {
		case m != nil && m[1] == "source" && json.Unmarshal([]byte(m[3]), &places) == nil:
			s.sources[m[2]] = places
		case m != nil && m[1] == "routine" && json.Unmarshal([]byte(m[3]), &routine) == nil:
			s.contract.Routines[m[2]] = append(s.contract.Routines[m[2]], routine)
		case m != nil && m[1] == "type" && json.Unmarshal([]byte(m[3]), &t) == nil:
			s.contract.Types[m[2]] = t
		default:
			return s, fmt.Errorf("the line %.60q is damaged: restore the file from version control", line)
		}
	}
	return s, nil
}
