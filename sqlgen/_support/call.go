package support

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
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

// RegisterTypes prepares a connection for this package. There is nothing to
// register: enums, domains and composites travel as text, so that an open
// connection keeps working when a migration extends them.
func RegisterTypes(context.Context, *pgx.Conn) error { return nil }

// ErrNull is wrapped by the error for a NULL where Go has a plain value.
var ErrNull = errors.New("unexpected NULL (mark it @nullable to get a pointer)")

// An Error is a refusal that a routine declares. It matches the Err value of
// the same code under errors.Is.
type Error struct {
	Code    string
	Message string
	cause   error
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Refusal returns what may be shown to whoever asked for the call.
func (e *Error) Refusal() (code, message string) { return e.Code, e.Message }

// Is reports whether target is an Error with the same code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// Unwrap returns the database's error.
func (e *Error) Unwrap() error { return e.cause }

// asDeclared turns a declared error into an *Error, and returns any other as it is.
func asDeclared(err error) error {
	var raised *pgconn.PgError
	if !errors.As(err, &raised) {
		return err
	}
	code, message, _ := strings.Cut(raised.Message, ":")
	for _, declared := range declaredErrors {
		if declared.Code != code {
			continue
		}
		for _, text := range []string{strings.TrimSpace(message), raised.Detail, declared.Message} {
			if text != "" {
				return &Error{Code: code, Message: text, cause: err}
			}
		}
	}
	return err
}

type statement interface {
	Routine() (name string, readOnly bool)
	SQL() (query string, args []any)
}

func call[R any](ctx context.Context, db DB, s statement, scan func(Rows) (R, error)) (R, error) {
	query, args := s.SQL()
	rows, err := db.Query(ctx, query, args...)
	if err != nil {
		var zero R
		return zero, asDeclared(err)
	}
	defer rows.Close()
	return scan(rows)
}

// An argumentList builds a call that may leave arguments to their defaults.
type argumentList struct {
	parts  []string
	values []any
	gap    bool // an argument was left out, so the rest go by name
	err    error
}

// add passes value as expr, in which ? stands for the placeholder.
func (l *argumentList) add(name, expr string, value any) {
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

// output holds the place of a procedure's OUT argument.
func (l *argumentList) output(expr string) { l.parts = append(l.parts, expr) }

func (l *argumentList) skip() { l.gap = true }

func (l *argumentList) between(before, after string) (string, []any) {
	if l.err != nil {
		// A query that prepares, so that pgx gets as far as the argument.
		return "SELECT $1::text", []any{badArgument{l.err}}
	}
	return before + strings.Join(l.parts, ", ") + after, l.values
}
