package load

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// These patterns match a statement's outline.
var (
	// Who may do what, and all that lies outside one database, has no bearing on the stubs.
	aboutTheServer = regexp.MustCompile(`^(grant|revoke|reassign owned|drop owned|security label|alter default privileges|alter system` +
		`|comment on extension|(create|alter|drop|comment on) (role|user|group|database|tablespace|publication|subscription)` +
		`|(set|reset) (session |local )?(role|session authorization|default_tablespace|default_with_oids|client_encoding))\b` +
		`|^alter [^,]* owner to \S+$`)
	setsSession = regexp.MustCompile(`^(set|reset) |^select (pg_catalog \. )?set_config \(`)
	// pg_dump --clean starts by dropping what an empty database does not have.
	drops = regexp.MustCompile(`^drop |^alter (foreign )?table .* drop (constraint|default)\b`)
)

// These match a statement's text, since a routine's body may hold the reference.
var (
	usesFramework    = regexp.MustCompile(`(?i)(^|[^\w.$])"?lamina"?\s*\.\s*["\w]|search_path\b[^;]*\blamina\b`)
	createsFramework = regexp.MustCompile(`(?i)^create\s+schema\s+(if\s+not\s+exists\s+)?"?lamina\b`)
)

func irrelevant(s sqlscript.Statement) bool { return aboutTheServer.MatchString(s.Outline()) }

// createsOnlyIrrelevant recognizes SELECT 'CREATE DATABASE …' \gexec, the usual
// way to create a database or a role unless it exists.
func createsOnlyIrrelevant(meta sqlscript.Statement, before []sqlscript.Statement) bool {
	if !strings.HasPrefix(meta.Text, `\gexec`) || len(before) == 0 {
		return false
	}
	for token := range sqlscript.Tokens(before[len(before)-1].Text) {
		if token.Kind == sqlscript.String {
			return irrelevant(sqlscript.Statement{Text: token.Value()})
		}
	}
	return false
}

// needsFramework reports whether the files refer to the schema lamina without creating it.
func needsFramework(files []*file) bool {
	uses := false
	for _, f := range files {
		for _, s := range f.statements {
			if createsFramework.MatchString(s.Text) {
				return false
			}
			uses = uses || usesFramework.MatchString(s.Text)
		}
	}
	return uses
}

// mayPassLater reports whether another file could supply what is missing.
func mayPassLater(err error) bool {
	// PL/pgSQL takes the %TYPE of a missing column for a syntax error.
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && strings.Contains(pgErr.Where, "invalid type name") {
		return true
	}
	return slices.Contains([]string{
		"42P01", // undefined_table
		"42703", // undefined_column
		"42704", // undefined_object
		"42883", // undefined_function
		"42830", // invalid_foreign_key: no unique constraint yet
		"42P10", // invalid_column_reference: no constraint for ON CONFLICT yet
		"3F000", // invalid_schema_name
		"22P02", // invalid_text_representation: no such enum value yet
		"23503", // foreign_key_violation
	}, pgdial.Code(err))
}

// harmless reports whether s failed only because this is a scratch database,
// or because its file runs outside a transaction.
func harmless(s sqlscript.Statement, err error) bool {
	switch outline := s.Outline(); pgdial.Code(err) {
	case "42704": // a setting of another version of PostgreSQL
		return setsSession.MatchString(outline)
	case "42P06": // every database starts with it
		return outline == "create schema public"
	case "25P01": // LOCK and SAVEPOINT
		return true
	}
	return false
}

// lacksExtension reports whether s names an extension that is not installed.
func lacksExtension(s sqlscript.Statement, err error) bool {
	outline, state := s.Outline(), pgdial.Code(err)
	return strings.HasPrefix(outline, "create extension ") && (state == "0A000" || state == "58P01")
}

var missingRolePattern = regexp.MustCompile(`^role "(.+)" does not exist$`)

func missingRole(err error) (name string, ok bool) {
	if pgErr, isPg := errors.AsType[*pgconn.PgError](err); isPg {
		if match := missingRolePattern.FindStringSubmatch(pgErr.Message); match != nil {
			return match[1], true
		}
	}
	return "", false
}
