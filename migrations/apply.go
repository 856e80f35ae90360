package migrations

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/routines"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// A step is a statement of a file, or a piece of our own work between them.
type step struct {
	sqlscript.Statement
	work func(context.Context) error // if set, it runs in place of the statement
}

func stepsOf(statements ...sqlscript.Statement) (steps []step) {
	for _, s := range statements {
		steps = append(steps, step{Statement: s})
	}
	return steps
}

// A runner applies the pending work of one set. After an error the caller closes the connection, which rolls back.
type runner struct {
	*setPlan
	locks   *lockWaiter
	uses    map[string][]routines.Use // by the path of a file
	lent    string                    // the routines of the loan that has not ended, if any
	skipped error                     // why the latest loan lacks some of its routines
	applied []Migration               // and committed
}

// applyAll gives each file a transaction of its own. But the last files share that of the routines,
// so that running servers never find tables and routines that do not fit each other.
func (r *runner) applyAll(ctx context.Context) error {
	if r.routinesDue {
		r.uses = r.routines.Uses()
		if err := createTables(ctx, r.locks.conn, "routine_versions", "routines"); err != nil {
			return err
		}
	}
	alone := len(r.pending)
	for r.routinesDue && !r.empty && alone > 0 && r.pending[alone-1].canShareTransaction() {
		alone--
	}
	for i := range r.pending[:alone] {
		if err := r.applyAlone(ctx, &r.pending[i]); err != nil {
			return err
		}
	}
	if !r.routinesDue {
		return nil
	}
	return r.applyWithRoutines(ctx, r.pending[alone:])
}

// An enum's new value cannot be used until it is committed.
var addsEnumValue = regexp.MustCompile(`^alter type .* add value\b`)

func (f file) canShareTransaction() bool {
	return !f.script.NoTransaction && !slices.ContainsFunc(f.script.Statements, func(s sqlscript.Statement) bool {
		return s.Begins() || s.Ends() || addsEnumValue.MatchString(s.Outline())
	})
}

func (r *runner) applyAlone(ctx context.Context, f *file) error {
	steps, err := withoutMeta(r.stepsWithLoans(f, !r.empty))
	if err != nil {
		return err
	}
	if !f.script.NoTransaction {
		steps = inTransaction(f.Name, steps)
	}
	check, err := r.guardAlone(ctx, f)
	if err != nil {
		return err
	}
	if err := r.commit(ctx, f.Name, append(r.recorded(f, steps), check...)); err != nil {
		return err
	}
	r.applied = append(r.applied, f.Migration)
	return nil
}

// recorded returns the steps of a file, between those that prepare the session for it and record it.
func (r *runner) recorded(f *file, steps []step) []step {
	conn := r.locks.conn
	return slices.Concat(
		[]step{ownStep(f.Name, func(ctx context.Context) error { return setSearchPath(ctx, conn) })},
		steps,
		[]step{ownStep(f.Name, func(ctx context.Context) (err error) {
			f.AppliedAt, err = record(ctx, conn, *f, r.locks.probes)
			return err
		})})
}

func ownStep(name string, work func(context.Context) error) step {
	return step{Statement: sqlscript.Statement{File: name, Line: 1, Text: "SELECT"}, work: work}
}

// commit runs the steps, and commits the transaction that they leave open, if any.
func (r *runner) commit(ctx context.Context, name string, steps []step) error {
	if err := r.runAll(ctx, steps); err != nil {
		return r.withAdvice(err)
	}
	if conn := r.locks.conn; conn.PgConn().TxStatus() != 'I' {
		if _, err := conn.Exec(ctx, "COMMIT"); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// setSearchPath keeps a game's objects out of the framework's schema. It does nothing until a
// migration has created lamina.set_search_path.
func setSearchPath(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `DO $$ BEGIN
		IF to_regproc('lamina.set_search_path') IS NOT NULL THEN PERFORM lamina.set_search_path(); END IF;
	END $$`)
	return err
}

var (
	// Such a statement blocks no player while it waits, and leaves an invalid index if it gives up.
	concurrent = regexp.MustCompile(`(?is)^(create|drop|reindex|alter)\b.*\bconcurrently\b`)
	// Outside a transaction, such a statement may commit part of its work, which must not be done again.
	mayCommit = regexp.MustCompile(`(?i)^(do|call)\b`)
	// A file may turn the lock timeout off, as the output of pg_dump does.
	liftsLimit = regexp.MustCompile(`(?i)lock_timeout|\breset\s+all\b`)
)

// runAll runs steps in order. A transaction that cannot get a lock soon is rolled back, and later runs
// again from its first statement.
func (r *runner) runAll(ctx context.Context, steps []step) error {
	locks := r.locks
	if err := locks.limit(ctx, lockTimeout); err != nil {
		return err
	}
	chained := false // the open transaction was begun by AND CHAIN, so no statement would begin it again
	for next, begun := 0, 0; next < len(steps); {
		s, outside := steps[next], locks.conn.PgConn().TxStatus() == 'I'
		if outside {
			begun = next
		}
		chained = !outside && (chained || next > 0 && steps[next-1].Ends())
		patient := chained || outside && (concurrent.MatchString(s.Text) || mayCommit.MatchString(s.Text))
		if patient {
			if err := locks.limit(ctx, 0); err != nil {
				return err
			}
		}
		err := locks.watch(ctx, func() error { return s.run(ctx, locks.conn) })
		switch {
		case isLockFailure(err) && !patient:
			next, err = begun, locks.giveWay(ctx, fmt.Sprintf("%s:%d", s.File, s.Line))
		case err == nil && (patient || s.work != nil || liftsLimit.MatchString(s.Text)):
			next, err = next+1, locks.limit(ctx, lockTimeout)
		default:
			next++
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s step) run(ctx context.Context, conn *pgx.Conn) error {
	if s.work != nil {
		return s.work(ctx)
	}
	if err := dropInvalidIndex(ctx, conn, s.Statement); err != nil {
		return s.Locate(err)
	}
	return s.Run(ctx, conn.PgConn())
}

// dropInvalidIndex drops what an earlier CREATE INDEX CONCURRENTLY has left of the index that s creates. Such an
// index may enforce nothing, and IF NOT EXISTS would take it for finished.
func dropInvalidIndex(ctx context.Context, conn *pgx.Conn, s sqlscript.Statement) error {
	index, table, ok := s.CreatedIndex()
	if !ok {
		return nil
	}
	tableName := slices.DeleteFunc(pgx.Identifier{table.Schema, table.Name}, func(part string) bool { return part == "" })
	rows, _ := conn.Query(ctx, `
		SELECT c.oid::regclass::text FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
		WHERE i.indrelid = to_regclass($1) AND c.relname = $2::name AND c.relkind = 'i' AND NOT i.indisvalid`, tableName.Sanitize(), index)
	invalid, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil || len(invalid) == 0 {
		return err
	}
	drop := "DROP INDEX "
	if concurrent.MatchString(s.Text) && conn.PgConn().TxStatus() == 'I' {
		drop += "CONCURRENTLY "
	}
	_, err = conn.Exec(ctx, drop+invalid[0])
	return err
}

// inTransaction returns steps that leave a transaction open, so that the
// file and its record commit together. A file that has transactions of its own
// keeps them, and the record joins the last.
func inTransaction(name string, steps []step) []step {
	if !slices.ContainsFunc(steps, step.Begins) {
		steps = slices.Concat(stepsOf(sqlscript.Statement{File: name, Line: 1, Text: "BEGIN"}), steps)
	}
	if last := len(steps) - 1; steps[last].Commits() {
		return steps[:last]
	}
	return steps
}

// withoutMeta drops the psql commands that change nothing, and refuses the rest.
func withoutMeta(steps []step) ([]step, error) {
	var sql []step
	for _, s := range steps {
		switch command := strings.Fields(s.Text)[0]; {
		case !s.Meta:
			sql = append(sql, s)
		case command == `\restrict`, command == `\unrestrict`, command == `\echo`, strings.HasPrefix(s.Text, `\set ON_ERROR_STOP`):
		default:
			return nil, fmt.Errorf("%s:%d: %s is not SQL: a migration cannot use psql commands or templates", s.File, s.Line, s.Text)
		}
	}
	return sql, nil
}

func (r *runner) withAdvice(err error) error {
	const activeTransaction, unsafeNewEnumValue = "25001", "55P04"
	const undefinedFunction, undefinedColumn, undefinedTable = "42883", "42703", "42P01"
	switch code := pgdial.Code(err); {
	case code == activeTransaction, code == unsafeNewEnumValue:
		return fmt.Errorf("%w\n\tTo run this file outside a transaction, add the line: -- lamina:no-transaction", err)
	case r.routines == nil || routines.Holds(strings.Split(err.Error(), ":")[0]):
	case code == undefinedFunction && r.skipped != nil:
		return fmt.Errorf("%w\n\tA routine that it uses could not be created: %w", err, r.skipped)
	case r.lent != "" && (code == undefinedColumn || code == undefinedTable):
		return fmt.Errorf("%w\n\tThis statement runs with this build's %s. If the name is in there, create it in an earlier statement", err, r.lent)
	case strings.Contains(err.Error(), "used by a function or procedure"):
		return fmt.Errorf("%w\n\tStart the migration with DROP ROUTINE IF EXISTS for that routine. If it is in routines/, it is created again afterwards", err)
	}
	return err
}
