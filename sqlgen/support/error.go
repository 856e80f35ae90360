package support

import (
	"cmp"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// ErrNull is wrapped by the error for a NULL where Go has a plain value.
var ErrNull = errors.New("unexpected NULL (mark it @nullable to get a pointer)")

// An Error is a refusal that a routine declares. Each package of stubs passes a type of its own
// as P, so that a game's NOT_FOUND, for example, never matches the framework's.
type Error[P any] struct {
	Code    string
	Message string
	cause   error
}

func (e *Error[P]) Error() string { return e.Code + ": " + e.Message }

// Refusal returns what may be shown to whoever asked for the call.
func (e *Error[P]) Refusal() (code, message string) { return e.Code, e.Message }

// Is reports whether target is an Error of the same package, with the same code.
func (e *Error[P]) Is(target error) bool {
	other, ok := target.(*Error[P])
	return ok && other.Code == e.Code
}

// Unwrap returns the database's error.
func (e *Error[P]) Unwrap() error { return e.cause }

// asDeclared turns a declared error into an *Error, and returns any other as it is.
func asDeclared[P any](err error, declared []*Error[P]) error {
	raised, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	code, message, _ := strings.Cut(raised.Message, ":")
	for _, known := range declared {
		if known.Code == code {
			return &Error[P]{Code: code, Message: cmp.Or(strings.TrimSpace(message), raised.Detail, known.Message), cause: err}
		}
	}
	return err
}
