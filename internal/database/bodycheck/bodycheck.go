// Package bodycheck finds undefined and ambiguous names in PL/pgSQL, which PostgreSQL notices only when a
// statement first runs. It cuts each routine into its SQL statements and expressions, and has PostgreSQL analyse
// each in a DO block that declares the same variables. What cannot be known until the routine runs is passed over.
// It keeps no state, and runs on its caller's goroutine.
package bodycheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// conditions has the errors that are reported, by the names that an exception handler gives them.
var conditions = map[string]string{
	"undefined_column": undefinedColumn, "ambiguous_column": ambiguousColumn,
	"undefined_table": undefinedTable, "ambiguous_alias": "42P09",
	"undefined_function": "42883", "ambiguous_function": ambiguousFunction,
	"undefined_object": "42704", "invalid_schema_name": "3F000",
}

const (
	undefinedColumn   = "42703"
	ambiguousColumn   = "42702"
	undefinedTable    = "42P01"
	ambiguousFunction = "42725"
)

var uncheckedTag = regexp.MustCompile(`(?m)^\s*@unchecked\b`)

// A trial is one probe of one routine, which is a mistake only if it fails in each of the routine's settings.
type trial struct {
	*probe
	routine  *routine
	settings []setting       // those not tried yet
	failure  *pgconn.PgError // the first
}

// Run checks the routines that the statements have left in the database at url. The error has a line for each
// mistake. One that a handler for OTHERS would hide is a warning. If the database lacks an extension
// that the statements ask for, any table or function may be the extension's, so only columns are checked.
func Run(ctx context.Context, url string, statements []sqlscript.Statement, lacksExtension bool) (warnings []string, err error) {
	conn, err := sqlscript.Connect(ctx, url, pgdial.Connect)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	db, err := readDatabase(ctx, conn)
	if err != nil {
		return nil, fmt.Errorf("read the routines: %w", err)
	}
	definitions := findDefinitions(statements)
	failed, err := tryAll(ctx, conn.PgConn(), db.trials(func(r *routine) bool { return r.locate(definitions) }))
	if err != nil {
		return nil, fmt.Errorf("check the routines: %w", err)
	}
	failed = slices.DeleteFunc(failed, func(t *trial) bool {
		return lacksExtension && t.failure.Code != undefinedColumn && t.failure.Code != ambiguousColumn
	})
	return report(failed)
}

// Recheck returns the mistakes in some routines of a live database, by OID. It runs in the connection's open transaction, and changes nothing.
func Recheck(ctx context.Context, conn *pgx.Conn, oids []uint32) (map[uint32][]string, error) {
	if _, err := conn.Exec(ctx, "SAVEPOINT "+savepoint); err != nil {
		return nil, err
	}
	db, err := readDatabase(ctx, conn)
	if err != nil {
		return nil, err
	}
	failed, err := tryAll(ctx, conn.PgConn(), db.trials(func(r *routine) bool { return slices.Contains(oids, r.OID) }))
	if err != nil {
		return nil, err
	}
	mistakes := map[uint32][]string{}
	for _, t := range failed {
		if its := mistakes[t.routine.OID]; !slices.Contains(t.handled, others) && !slices.Contains(its, t.failure.Message) {
			mistakes[t.routine.OID] = append(its, t.failure.Message)
		}
	}
	_, err = conn.Exec(ctx, "ROLLBACK TO "+savepoint+"; RELEASE "+savepoint)
	return mistakes, err
}

func (db *database) trials(wanted func(*routine) bool) (trials []*trial) {
	late := db.lateNames()
	for _, r := range db.Routines {
		if !r.Checkable || uncheckedTag.MatchString(r.Comment) || !wanted(r) {
			continue
		}
		settings := r.settings(db.Schemas)
		for _, p := range parse(r.Body) {
			if !slices.ContainsFunc(p.tokens, func(t token) bool { return t.isName() && late[t.Value()] }) {
				trials = append(trials, &trial{probe: p, routine: r, settings: settings})
			}
		}
	}
	return trials
}

// isMistake reports whether an error is about a name in the probe itself, and not, say, in a declaration.
func (t *trial) isMistake(err *pgconn.PgError) bool {
	inProbe := strings.HasPrefix(err.InternalQuery, analyse) || strings.HasPrefix(err.Where, `SQL statement "`+analyse)
	// A trigger that is created later may give the function a transition table of any name.
	mayBeTransition := err.Code == undefinedTable && t.routine.IsTrigger && len(t.routine.Tables) == 0
	for _, code := range conditions {
		if code == err.Code {
			return inProbe && !mayBeTransition && !slices.Contains(t.handled, code)
		}
	}
	return false
}

// line returns the line of the file that PostgreSQL points at, or else the probe's first.
func (t *trial) line() int {
	offset := t.tokens[0].offset
	if query := []rune(t.failure.InternalQuery); t.failure.InternalPosition > 0 && t.verbatim {
		before := string(query[:min(int(t.failure.InternalPosition)-1, len(query))])
		offset += max(len(before)-len(analyse)-len(t.prefix), 0)
	}
	return t.routine.line + strings.Count(t.routine.Body[:min(offset, len(t.routine.Body))], "\n")
}

func report(failed []*trial) (warnings []string, _ error) {
	slices.SortStableFunc(failed, func(a, b *trial) int {
		return cmp.Or(cmp.Compare(a.routine.file, b.routine.file), cmp.Compare(a.line(), b.line()))
	})
	var mistakes []error
	for _, t := range failed {
		cause := *t.failure
		cause.Message, cause.InternalPosition = "in "+t.routine.Name+", "+cause.Message, 0
		mistake := sqlscript.Statement{File: t.routine.file, Line: t.line()}.Locate(&cause)
		if slices.Contains(t.handled, others) {
			warnings = append(warnings, mistake.Error()+"\n\tThe handler for OTHERS would catch this error.")
		} else {
			mistakes = append(mistakes, mistake)
		}
	}
	if len(mistakes) > 0 {
		mistakes = append(mistakes, errors.New("if such a name exists only when the routine runs, add a line @unchecked to the routine's COMMENT"))
	}
	return warnings, errors.Join(mistakes...)
}
