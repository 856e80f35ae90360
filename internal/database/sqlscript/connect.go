package sqlscript

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
)

// Connect opens a connection for running scripts. It caches no statements,
// since a script may change what they mean.
func Connect(ctx context.Context, url string) (*pgx.Conn, error) {
	return connect(ctx, url, false)
}

// ConnectWritable is like Connect, but skips the hosts that take no writes.
func ConnectWritable(ctx context.Context, url string) (*pgx.Conn, error) {
	return connect(ctx, url, true)
}

func connect(ctx context.Context, url string, writable bool) (*pgx.Conn, error) {
	config, err := pgdial.Parse(url)
	if err != nil {
		return nil, err
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	dial := pgdial.Connect
	if writable {
		dial = pgdial.ConnectPrimary
	}
	conn, err := dial(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the database: %w", err)
	}
	return conn, nil
}
