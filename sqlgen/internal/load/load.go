// Package load applies a folder of SQL, in whatever form a project keeps it, to
// a scratch database. Each call owns one connection, and runs on its caller's goroutine.
package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
	"github.com/lamina-mmo/lamina/internal/database/routines"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
	"github.com/lamina-mmo/lamina/migrations"
)

// A Result describes a folder that has been applied.
type Result struct {
	// Statements has those of every file, with the files in natural order.
	Statements []sqlscript.Statement
	// LacksExtension says that a CREATE EXTENSION was passed over.
	LacksExtension bool
	Warnings       []string
}

type loader struct {
	Result
	conn *pgconn.PgConn
}

// Folder applies the files under dir. A file that lacks something waits at that
// statement while the others run, so files may depend on each other in any order.
// A game's migrations and routines are applied as its servers apply them.
func Folder(ctx context.Context, url, dir string) (Result, error) {
	set, isGame := gameSet(dir)
	if isGame {
		if err := applyGame(ctx, url, set); err != nil {
			return Result{}, err
		}
	}
	files, err := readFolder(dir)
	if err != nil {
		return Result{}, err
	}
	l := new(loader)
	for _, f := range files {
		if !isGame || !strings.HasSuffix(f.path, routines.GeneratedSuffix) { // An error should point at a routine, and not at its copy.
			l.Statements = append(l.Statements, f.statements...)
		}
	}
	if isGame {
		return l.Result, nil
	}
	if needsFramework(files) {
		if _, err := migrations.Up(ctx, url, migrations.Framework()); err != nil {
			return Result{}, err
		}
	}
	conn, err := sqlscript.Connect(ctx, url, pgdial.Connect)
	if err != nil {
		return Result{}, err
	}
	defer conn.Close(ctx)
	l.conn = conn.PgConn()
	err = l.applyAll(ctx, files)
	return l.Result, err
}

func (l *loader) applyAll(ctx context.Context, files []*file) error {
	for progress := true; progress; {
		progress = false
		for _, f := range files {
			if f.done() || f.after != nil && !f.after.done() {
				continue
			}
			before := f.next
			f.blocked = l.advance(ctx, f)
			if f.blocked != nil && !mayPassLater(f.blocked) {
				return f.blocked
			}
			progress = progress || f.next > before
		}
	}
	// There is no telling which of the waiting files holds up the others.
	var waiting []error
	for _, f := range files {
		waiting = append(waiting, f.blocked)
	}
	return errors.Join(waiting...)
}

// advance runs as much of f as it can.
func (l *loader) advance(ctx context.Context, f *file) error {
	if err := l.restoreSession(ctx, f); err != nil {
		return err
	}
	// Migration tools give a file one transaction, and psql gives it none. A
	// file may count on either, so try both.
	if f.next == 0 && !slices.ContainsFunc(f.statements, sqlscript.Statement.Ends) {
		begin := sqlscript.Statement{File: f.path, Line: 1, Text: "BEGIN"}
		if _, err := l.runUnit(ctx, append([]sqlscript.Statement{begin}, f.statements...)); err == nil {
			f.next = len(f.statements)
		}
	}
	for !f.done() {
		unit := firstUnit(f.statements[f.next:])
		refused, err := l.runUnit(ctx, unit)
		if refused != nil && l.excused(*refused, err) {
			f.statements = slices.DeleteFunc(f.statements, func(s sqlscript.Statement) bool { return s == *refused })
			continue
		}
		if err != nil {
			return err
		}
		f.next += len(unit)
	}
	return nil
}

// restoreSession gives f the settings that it had made, and no other file's.
func (l *loader) restoreSession(ctx context.Context, f *file) error {
	if err := l.exec(ctx, "RESET ALL"); err != nil {
		return err
	}
	for _, s := range f.statements[:f.next] {
		if setsSession.MatchString(s.Outline()) {
			if err := s.Run(ctx, l.conn); err != nil {
				return err
			}
		}
	}
	return nil
}

// firstUnit returns one statement, or the whole transaction that it begins.
func firstUnit(statements []sqlscript.Statement) []sqlscript.Statement {
	if !statements[0].Begins() {
		return statements[:1]
	}
	if end := slices.IndexFunc(statements, sqlscript.Statement.Ends); end >= 0 {
		return statements[:end+1]
	}
	return statements
}

// runUnit runs all of the statements or none, and creates the roles that they name.
// If one of them fails and the connection is still usable, it is returned with its error.
func (l *loader) runUnit(ctx context.Context, unit []sqlscript.Statement) (refused *sqlscript.Statement, err error) {
	for _, s := range unit {
		err := s.Run(ctx, l.conn)
		if err == nil {
			continue
		}
		if l.conn.IsClosed() || l.exec(ctx, "ROLLBACK") != nil {
			return nil, err
		}
		if role, ok := missingRole(err); ok && l.exec(ctx, "CREATE ROLE "+pgx.Identifier{role}.Sanitize()) == nil {
			return l.runUnit(ctx, unit)
		}
		return &s, err
	}
	if l.conn.TxStatus() != 'I' {
		last := unit[len(unit)-1]
		return nil, sqlscript.Statement{File: last.File, Line: last.Line, Text: "COMMIT"}.Run(ctx, l.conn)
	}
	return nil, nil
}

// excused reports whether the load can do without the statement that failed.
func (l *loader) excused(s sqlscript.Statement, err error) bool {
	if lacksExtension(s, err) {
		l.LacksExtension = true
		l.Warnings = append(l.Warnings, fmt.Sprintf("%s:%d: passed over, as this PostgreSQL lacks the extension; if the schema needs it, install it or use --database-url", s.File, s.Line))
		return true
	}
	return harmless(s, err)
}

func (l *loader) exec(ctx context.Context, sql string) error { return l.conn.Exec(ctx, sql).Close() }
