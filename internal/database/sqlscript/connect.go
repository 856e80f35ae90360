package sqlscript

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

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
