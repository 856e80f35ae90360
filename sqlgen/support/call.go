// Package support is what generated stubs need at run time: it encodes their arguments, reads their
// results, recognizes their errors and compares them with a database. Only generated code and Lamina itself should call it.
//
// It imports nothing but the standard library and pgx. Any goroutine may use it, as its only state is a pool of
// pgx's type maps.
package support

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
)

// DB runs calls. *pgx.Conn, *pgxpool.Pool and pgx.Tx all satisfy it.
type DB interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// Rows is the part of pgx.Rows that a stub reads.
type Rows = interface {
	Next() bool
	Scan(dest ...any) error
	Err() error
}

// A Stub is the generated struct that calls one routine.
type Stub interface {
	Routine() (name string, readOnly bool)
	SQL() (query string, args []any)
}

// Call runs s on db, and reads the result with scan.
func Call[R, P any](ctx context.Context, db DB, s Stub, declared []*Error[P], scan func(Rows) (R, error)) (R, error) {
	query, args := s.SQL()
	rows, err := db.Query(ctx, query, args...)
	if err != nil {
		var zero R
		return zero, asDeclared(err, declared)
	}
	defer rows.Close()
	return scan(rows)
}

// An ArgumentList builds a call that may leave arguments to their defaults.
type ArgumentList struct {
	parts  []string
	values []any
	gap    bool // an argument was left out, so the rest go by name
	err    error
}

// Add passes value as expr, in which ? stands for the placeholder.
func (l *ArgumentList) Add(name, expr string, value any) {
	expr = strings.Replace(expr, "?", "$"+strconv.Itoa(len(l.values)+1), 1)
	switch {
	case !l.gap:
	case name == "":
		l.err = errors.New("an unnamed argument cannot follow one that is left to its default")
	case strings.HasPrefix(expr, "VARIADIC "):
		l.err = errors.New("a variadic argument cannot follow one that is left to its default")
	default:
		expr = name + " => " + expr
	}
	l.parts, l.values = append(l.parts, expr), append(l.values, value)
}

// Output holds the place of a procedure's OUT argument.
func (l *ArgumentList) Output(expr string) { l.parts = append(l.parts, expr) }

// Skip leaves an argument to its default.
func (l *ArgumentList) Skip() { l.gap = true }

// Between returns the query, with the arguments between before and after, and their values.
func (l *ArgumentList) Between(before, after string) (string, []any) {
	if l.err != nil {
		// The query must be valid, or pgx would report it and never look at the bad argument.
		return "SELECT $1::text", []any{badArgument{l.err}}
	}
	return before + strings.Join(l.parts, ", ") + after, l.values
}
