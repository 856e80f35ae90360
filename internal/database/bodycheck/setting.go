package bodycheck

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A setting is one set of circumstances in which a routine may run.
type setting struct {
	searchPath string
	// opening starts a block with the variables that the routine has without declaring them.
	opening string
}

var (
	conflictOption = regexp.MustCompile(`(?i)#\s*variable_conflict\s+\w+`)
	// A trigger function that asks where it runs, or which columns its row has, may have branches for tables that it is not attached to yet.
	asksForTable = regexp.MustCompile(`(?i)\btg_(table_name|relname|relid|name|argv)\b|\b(to_jsonb?|row_to_json|hstore)\s*\(\s*(new|old)\s*\)`)
)

// settings returns each search path that a caller might have, with each table that a trigger might fire on.
func (r *routine) settings(schemas []string) (settings []setting) {
	rowTypes := r.Tables
	if len(rowTypes) == 0 || asksForTable.MatchString(r.Body) {
		rowTypes = []string{"record"}
	}
	for _, path := range r.searchPaths(schemas) {
		for _, rowType := range rowTypes {
			settings = append(settings, setting{path, r.opening(rowType)})
		}
	}
	return settings
}

func (r *routine) config(name string) (value string, ok bool) {
	for _, entry := range r.Config {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// searchPaths returns the routine's own search path, or else all the schemas, with each in turn at the front.
func (r *routine) searchPaths(schemas []string) (paths []string) {
	if path, ok := r.config("search_path"); ok {
		return []string{path}
	}
	all := slices.Concat([]string{quote(r.Schema)}, schemas)
	for _, front := range all {
		paths = append(paths, front+", "+strings.Join(all, ", "))
	}
	return paths
}

func (r *routine) opening(rowType string) string {
	var text strings.Builder
	if option := conflictOption.FindString(r.Body); option != "" {
		text.WriteString(option + "\n")
	} else if value, ok := r.config("plpgsql.variable_conflict"); ok {
		text.WriteString("#variable_conflict " + strings.ToLower(value) + "\n")
	}
	fmt.Fprintf(&text, "<<%s>> DECLARE ", quote(r.Name))
	declared := map[string]bool{"": true}
	declare := func(typeName string, names ...string) {
		for _, name := range names {
			if !declared[name] {
				declared[name] = true
				fmt.Fprintf(&text, "%s %s; ", quote(name), typeName)
			}
		}
	}
	for i, a := range r.Arguments {
		declare(a.Type, fmt.Sprint("$", i+1), a.Name) // PL/pgSQL looks $1 up as it does any name.
	}
	declare("boolean", "found")
	if r.IsTrigger {
		declare(rowType, "new", "old")
		declare("name", "tg_name", "tg_relname", "tg_table_name", "tg_table_schema")
		declare("text", "tg_when", "tg_level", "tg_op")
		declare("oid", "tg_relid")
		declare("integer", "tg_nargs")
		declare("text[]", "tg_argv")
	}
	if r.IsEventTrigger {
		declare("text", "tg_event", "tg_tag")
	}
	return text.String() + "BEGIN "
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
