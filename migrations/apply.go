package migrations

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// apply runs a file and records it. After an error the caller closes the
// connection, which rolls back.
func apply(ctx context.Context, locks *lockWaiter, f file) (time.Time, error) {
	conn := locks.conn
	statements, err := withoutMeta(f.script.Statements)
	if err != nil {
		return time.Time{}, err
	}
	if !f.script.NoTransaction {
		statements = inTransaction(f.Name, statements)
	}
	if err := setSearchPath(ctx, conn); err != nil {
		return time.Time{}, fmt.Errorf("%s: %w", f.Name, err)
	}
	if err := runAll(ctx, locks, statements); err != nil {
		return time.Time{}, withAdvice(err)
	}
	at, err := record(ctx, conn, f)
	if err == nil && conn.PgConn().TxStatus() != 'I' {
		_, err = conn.Exec(ctx, "COMMIT")
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("%s: %w", f.Name, err)
	}
	return at, nil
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

// runAll runs statements in order. A transaction that cannot get a lock soon is
// rolled back, and later runs again from its first statement.
func runAll(ctx context.Context, locks *lockWaiter, statements []sqlscript.Statement) error {
	if err := locks.limit(ctx, lockTimeout); err != nil {
		return err
	}
	chained := false // the open transaction was begun by AND CHAIN, so no statement would begin it again
	for next, begun := 0, 0; next < len(statements); {
		s, outside := statements[next], locks.conn.PgConn().TxStatus() == 'I'
		if outside {
			begun = next
		}
		chained = !outside && (chained || next > 0 && statements[next-1].Ends())
		patient := chained || outside && (concurrent.MatchString(s.Text) || mayCommit.MatchString(s.Text))
		if patient {
			if err := locks.limit(ctx, 0); err != nil {
				return err
			}
		}
		err := locks.watch(ctx, func() error { return s.Run(ctx, locks.conn.PgConn()) })
		next++
		switch {
		case isLockFailure(err) && !patient:
			next, err = begun, locks.giveWay(ctx, fmt.Sprintf("%s:%d", s.File, s.Line))
		case err == nil && (patient || liftsLimit.MatchString(s.Text)):
			err = locks.limit(ctx, lockTimeout)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// inTransaction returns statements that leave a transaction open, so that the
// file and its record commit together. A file that has transactions of its own
// keeps them, and the record joins the last.
func inTransaction(name string, statements []sqlscript.Statement) []sqlscript.Statement {
	if !slices.ContainsFunc(statements, sqlscript.Statement.Begins) {
		statements = slices.Insert(statements, 0, sqlscript.Statement{File: name, Line: 1, Text: "BEGIN"})
	}
	if last := len(statements) - 1; statements[last].Commits() {
		return statements[:last]
	}
	return statements
}

// withoutMeta drops the psql commands that change nothing, and refuses the rest.
func withoutMeta(statements []sqlscript.Statement) ([]sqlscript.Statement, error) {
	var sql []sqlscript.Statement
	for _, s := range statements {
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

func withAdvice(err error) error {
	const activeTransaction, unsafeNewEnumValue = "25001", "55P04"
	if code := pgdial.Code(err); code == activeTransaction || code == unsafeNewEnumValue {
		return fmt.Errorf("%w\n\tTo run this file outside a transaction, add the line: -- lamina:no-transaction", err)
	}
	return err
}
