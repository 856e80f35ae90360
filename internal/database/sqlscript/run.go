package sqlscript

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
)

// Connect opens a connection for running scripts, with [pgdial.Connect] or [pgdial.ConnectPrimary]
// as dial. The connection caches no statements, since a script may change what they mean.
func Connect(ctx context.Context, url string, dial func(context.Context, *pgx.ConnConfig) (*pgx.Conn, error)) (*pgx.Conn, error) {
	config, err := pgdial.Parse(url)
	if err != nil {
		return nil, err
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	conn, err := dial(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the database: %w", err)
	}
	return conn, nil
}

// Run executes the statement. An error starts with its file and line, and
// wraps the *pgconn.PgError if there is one.
func (s Statement) Run(ctx context.Context, conn *pgconn.PgConn) error {
	var err error
	if s.startsWith("copy") && strings.Contains(s.Outline(), " from stdin") {
		_, err = conn.CopyFrom(ctx, strings.NewReader(s.Data), s.Text)
	} else {
		err = conn.Exec(ctx, s.Text).Close()
	}
	return s.Locate(err)
}

// RunBatch executes statements in one round trip, and returns how many of them succeeded. None may be a COPY.
func RunBatch(ctx context.Context, conn *pgconn.PgConn, statements []Statement) (done int, err error) {
	if len(statements) == 0 {
		return 0, nil
	}
	var batch pgconn.Batch
	for _, s := range statements {
		batch.ExecParams(s.Text, nil, nil, nil, nil)
	}
	results := conn.ExecBatch(ctx, &batch)
	for results.NextResult() && results.ResultReader().Read().Err == nil {
		done++
	}
	return done, statements[min(done, len(statements)-1)].Locate(results.Close())
}

// Locate puts the statement's file and line in front of an error that it has caused.
func (s Statement) Locate(err error) error {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return &failure{s.File, s.lineOf(pgErr), pgErr}
	}
	if err != nil {
		return fmt.Errorf("%s:%d: %w", s.File, s.Line, err)
	}
	return nil
}

// lineOf returns the line that PostgreSQL points at, or else the first.
func (s Statement) lineOf(err *pgconn.PgError) int {
	if err.Position > 0 {
		return s.Line + linesBefore(s.Text, err.Position)
	}
	if at := strings.Index(s.Text, err.InternalQuery); at >= 0 && err.InternalPosition > 0 {
		return s.Line + strings.Count(s.Text[:at], "\n") + linesBefore(err.InternalQuery, err.InternalPosition)
	}
	return s.Line
}

// linesBefore takes a position as PostgreSQL counts it: in characters, from 1.
func linesBefore(text string, position int32) int {
	runes := []rune(text)
	return strings.Count(string(runes[:min(int(position)-1, len(runes))]), "\n")
}

type failure struct {
	file  string
	line  int
	cause *pgconn.PgError
}

func (f *failure) Unwrap() error { return f.cause }

func (f *failure) Error() string {
	// An unclosed quote makes PostgreSQL repeat the rest of the file.
	message, _, cut := strings.Cut(f.cause.Message, "\n")
	if cut {
		message += "…"
	}
	text := fmt.Sprintf("%s:%d: %s (SQLSTATE %s)", f.file, f.line, message, f.cause.Code)
	for _, more := range []string{f.cause.Detail, f.cause.Hint} {
		if more != "" {
			text += "\n\t" + strings.ReplaceAll(more, "\n", "\n\t")
		}
	}
	return text
}
