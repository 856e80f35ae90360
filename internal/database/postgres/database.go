package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
)

// CreateDatabase creates a database unless it exists, and returns its URL. A new database treats
// text as a usual production database does, as far as this machine allows: lower('É') is 'é', and
// 'a' sorts before 'B'. One that exists keeps its locale, since its indexes depend on that.
func (s *Server) CreateDatabase(ctx context.Context, name string) (string, error) {
	if err := s.createDatabase(ctx, name); err != nil {
		return "", fmt.Errorf("create database %s: %w", name, err)
	}
	return s.URL(name), nil
}

func (s *Server) createDatabase(ctx context.Context, name string) error {
	conn, err := pgx.Connect(ctx, s.URL("postgres"))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	var exists bool
	var installed []string
	err = conn.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1),
		       ARRAY(SELECT quote_literal(collctype) FROM pg_collation
		             WHERE collprovider = 'c' AND collencoding = pg_char_to_encoding('UTF8') AND collctype <> 'C'
		             ORDER BY collctype NOT LIKE 'en%', collctype LIMIT 1)`, name).Scan(&exists, &installed)
	if err != nil {
		return err
	}
	if !exists {
		if err := createWithFirstLocale(ctx, conn, name, localeClauses(installed)); err != nil {
			return err
		}
	}
	return s.noteASCIILocale(ctx, conn, name, exists)
}

// localeClauses lists the ways to choose a locale, best first. installed has UTF-8 locales of this machine, in quotes.
func localeClauses(installed []string) (clauses []string) {
	system := slices.Concat([]string{"'en_US.UTF-8'"}, installed, []string{"'C.UTF-8'"})
	// ICU is the same on every machine, and can serve a whole database since PostgreSQL 15.
	// Text search still takes its letters from the system's locale.
	for _, locale := range append(slices.Clone(system), "'C'") {
		clauses = append(clauses, "LOCALE_PROVIDER icu ICU_LOCALE 'en-US' LOCALE "+locale)
	}
	for _, locale := range system {
		clauses = append(clauses, "LOCALE "+locale)
	}
	return append(clauses, "LOCALE_PROVIDER builtin BUILTIN_LOCALE 'C.UTF-8' LOCALE 'C'", "LOCALE 'C'")
}

func createWithFirstLocale(ctx context.Context, conn *pgx.Conn, name string, clauses []string) (err error) {
	const duplicateDatabase = "42P04"
	unavailable := []string{
		"42601", // This version lacks the option.
		"42P17", // This version lacks the provider.
		"0A000", // This build lacks ICU.
		"42809", // This machine lacks the locale.
		"22023", // The locale cannot be opened, or does not fit UTF-8.
	}
	for _, clause := range clauses {
		_, err = conn.Exec(ctx, "CREATE DATABASE "+pgx.Identifier{name}.Sanitize()+" TEMPLATE template0 "+clause)
		if !slices.Contains(unavailable, pgdial.Code(err)) {
			break
		}
	}
	if pgdial.Code(err) == duplicateDatabase {
		return nil
	}
	return err
}

// noteASCIILocale tells the user of a lasting database that knows only the letters of ASCII.
func (s *Server) noteASCIILocale(ctx context.Context, conn *pgx.Conn, name string, old bool) error {
	if slices.Contains(s.scratch, s.options.Dir) {
		return nil
	}
	var ascii bool
	// PostgreSQL 14 has no column for the provider.
	err := conn.QueryRow(ctx, `
		SELECT datctype = 'C' AND coalesce(to_jsonb(d) ->> 'datlocprovider', 'c') = 'c'
		FROM pg_database d WHERE datname = $1`, name).Scan(&ascii)
	if err != nil || !ascii {
		return err
	}
	remedy := "this machine has no UTF-8 locale"
	if old {
		remedy = "for a new, empty one with a UTF-8 locale, delete " + s.options.Dir
	}
	s.options.Notify(fmt.Sprintf("the database %s has the locale C, so it sorts text and changes its case unlike a usual production database: %s", name, remedy))
	return nil
}
