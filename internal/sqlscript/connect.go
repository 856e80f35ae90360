package sqlscript

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Connect opens a connection for running scripts. It caches no statements,
// since a script may change what they mean.
func Connect(ctx context.Context, url string) (*pgx.Conn, error) {
	if url == "" {
		return nil, errors.New("the database URL is empty")
	}
	// The pool's parser, because a server's URL may carry pool_ options.
	pool, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The cause quotes the URL, and cannot always find the password to hide it.
		return nil, errors.New("the database URL is malformed: it should look like postgres://user:password@host:5432/database")
	}
	config := pool.ConnConfig
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	config.RuntimeParams["client_encoding"] = "UTF8"
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the database: %w", err)
	}
	return conn, nil
}
