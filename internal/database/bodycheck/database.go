package bodycheck

import (
	"context"
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// A database is what the catalog says of the routines.
type database struct {
	Schemas          []string // quoted, and without the framework's
	TransitionTables []string
	Routines         []*routine
}

type routine struct {
	OID                         uint32
	Schema, Name, Body, Comment string
	Config                      []string // as NAME=VALUE
	Checkable                   bool     // It is in PL/pgSQL, and not polymorphic.
	IsTrigger, IsEventTrigger   bool
	Tables                      []string // those whose triggers call it
	Arguments                   []struct{ Name, Type string }

	// Where the body starts.
	file string
	line int
}

//go:embed routines.sql
var routinesQuery string

func readDatabase(ctx context.Context, conn *pgx.Conn) (*database, error) {
	// With this path, every name of a type is qualified. Each probe ends in an error, which the server need not log.
	_, err := conn.Exec(ctx, `SET search_path = pg_catalog; SET jit = off; SET statement_timeout = '10s';
		SELECT set_config('log_min_messages', 'fatal', false) WHERE current_setting('is_superuser')::boolean`)
	if err != nil {
		return nil, err
	}
	db := new(database)
	return db, conn.QueryRow(ctx, routinesQuery).Scan(db)
}

const namePattern = `(?:"[^"]+"|[\w$[:^ascii:]]+)`

// creation also matches within strings, which dynamic SQL is made of.
var creation = regexp.MustCompile(`(?i)\bcreate\s+(?:or\s+replace\s+)?(?:(?:global|local|temp|temporary|unlogged|materialized|foreign|recursive)\s+)*` +
	`(?:table|view|sequence|function|procedure|type|domain|schema)\s+(?:if\s+not\s+exists\s+)?(?:` + namePattern + `\s*\.\s*)?(` + namePattern + `)`)

// toolTables are the tables that migration tools, Lamina's among them, create for themselves.
var toolTables = []string{"migrations", "schema_migrations", "schema_version", "goose_db_version", "gorp_migrations", "flyway_schema_history"}

// lateNames returns the names of what exists only while routines run, such as their temporary tables.
func (db *database) lateNames() map[string]bool {
	names := map[string]bool{"pg_temp": true}
	for _, name := range slices.Concat(db.TransitionTables, toolTables) {
		names[name] = true
	}
	for _, r := range db.Routines {
		for _, match := range creation.FindAllStringSubmatch(tokenize(r.Body).withoutMessages().String(), -1) {
			for name := range sqlscript.Tokens(match[1]) {
				names[name.Value()] = true
			}
		}
	}
	// The pattern finds these in 'CREATE TABLE IF NOT EXISTS %I', and in strings that are sentences.
	for _, keyword := range []string{"if", "as", "from", "for", "in", "on", "and", "or", "with", "where"} {
		delete(names, keyword)
	}
	return names
}

// A definition is a string in a statement that creates a routine, and so may be its body.
type definition struct {
	name sqlscript.QualifiedName
	file string
	line int
}

// findDefinitions returns the definitions by their text, each list in the order of the statements.
func findDefinitions(statements []sqlscript.Statement) map[string][]definition {
	definitions := map[string][]definition{}
	for _, s := range statements {
		name, ok := s.CreatedRoutine()
		if !ok {
			continue
		}
		for offset, t := range sqlscript.TokensAt(s.Text) {
			if t.Kind == sqlscript.String {
				definitions[t.Value()] = append(definitions[t.Value()], definition{name, s.File, s.Line + strings.Count(s.Text[:offset], "\n")})
			}
		}
	}
	return definitions
}

// locate finds where the routine's present body was written. It fails for a routine that
// is not the folder's, such as one of the framework's.
func (r *routine) locate(definitions map[string][]definition) bool {
	for _, d := range definitions[r.Body] {
		// A routine that has been renamed has a definition of another name.
		if r.file == "" || d.name.Name == r.Name && (d.name.Schema == "" || d.name.Schema == r.Schema) {
			r.file, r.line = d.file, d.line
		}
	}
	return r.file != ""
}
