package migrations

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/sqlscript"
)

// apply runs a file and records it. After an error the caller closes the
// connection, which rolls back.
func apply(ctx context.Context, conn *pgx.Conn, f file) (time.Time, error) {
	statements, err := withoutMeta(f.script.Statements)
	if err != nil {
		return time.Time{}, err
	}
	if !f.script.NoTransaction {
		statements = inTransaction(f.Name, statements)
	}
	for _, statement := range statements {
		if err := statement.Run(ctx, conn.PgConn()); err != nil {
			return time.Time{}, withAdvice(err)
		}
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
	if e, ok := errors.AsType[*pgconn.PgError](err); ok && (e.Code == activeTransaction || e.Code == unsafeNewEnumValue) {
		return fmt.Errorf("%w\n\tTo run this file outside a transaction, add the line: -- lamina:no-transaction", err)
	}
	return err
}
