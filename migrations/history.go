package migrations

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/database/pgdial"
)

// probeClient makes PostgreSQL end the session, and so free the migration lock, about a minute after its client has vanished. By default that takes
// two hours. It returns the statements that restore those settings after a RESET ALL. They are plain SETs, which take no snapshot in a game's transaction.
func probeClient(ctx context.Context, conn *pgx.Conn) (string, error) {
	const (
		whileIdle             = `SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3; SET tcp_user_timeout = 60000;`
		whileRunning          = `SET client_connection_check_interval = '10s';`
		invalidParameterValue = "22023"
	)
	set := func(sql string) (string, error) {
		return sql, promptly(ctx, func(ctx context.Context) error { return conn.PgConn().Exec(ctx, sql).Close() })
	}
	sql, err := set(whileIdle + whileRunning)
	if pgdial.Code(err) == invalidParameterValue { // PostgreSQL refuses whileRunning on some systems, such as Windows.
		return set(whileIdle)
	}
	return sql, err
}

// lock keeps other processes from migrating until the connection closes. Its advisory key is
// a pair, since single keys are left to games. It polls: a session that blocks on the lock holds
// a snapshot, and would deadlock with the holder's CREATE INDEX CONCURRENTLY.
func lock(ctx context.Context, conn *pgx.Conn) error {
	const lamina, migrations = 0x6c616d69, 0x6d696772 // "lami", "migr"
	for {
		var locked bool
		err := promptly(ctx, func(ctx context.Context) error {
			return conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1, $2)`, lamina, migrations).Scan(&locked)
		})
		if err != nil || locked {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// tables are this package's own. Each is created when it is first needed.
var tables = map[string]string{
	"migrations": `
		set_name   text NOT NULL,
		version    bigint NOT NULL,
		name       text NOT NULL,
		checksum   text NOT NULL,
		applied_at timestamptz NOT NULL DEFAULT now(),
		PRIMARY KEY (set_name, version)`,
	"game": `
		only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
		name     text NOT NULL`,
	"routine_versions": `
		id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
		set_name   text NOT NULL,
		revision   bigint NOT NULL,
		checksum   text NOT NULL,
		applied_at timestamptz NOT NULL DEFAULT now()`,
	"routines": `
		set_name   text NOT NULL,
		name       text NOT NULL,
		arguments  text NOT NULL,
		retired_by bigint, -- the first version that lacks it
		granted    text[], -- the roles that may call it only because a file of routines says so
		PRIMARY KEY (name, arguments)`,
}

func hasTable(ctx context.Context, conn *pgx.Conn, table string) (exists bool, err error) {
	err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'lamina' AND tablename = $1)`, table).Scan(&exists)
	return exists, err
}

func createTables(ctx context.Context, conn *pgx.Conn, names ...string) error {
	for _, table := range names {
		exists, err := hasTable(ctx, conn, table)
		if err == nil && !exists {
			// Even with IF NOT EXISTS, creating the schema needs a right that the role may lack.
			_, err = conn.Exec(ctx, `
				DO $$ BEGIN IF to_regnamespace('lamina') IS NULL THEN CREATE SCHEMA lamina; END IF; END $$;
				CREATE TABLE lamina.`+table+" ("+tables[table]+"\n)")
		}
		if err != nil {
			return fmt.Errorf("create lamina.%s: %w", table, err)
		}
	}
	return nil
}

// readHistory returns what the database remembers of a set's files.
func readHistory(ctx context.Context, conn *pgx.Conn, set string) ([]file, error) {
	if exists, err := hasTable(ctx, conn, "migrations"); err != nil || !exists {
		return nil, err
	}
	rows, _ := conn.Query(ctx, `
		SELECT set_name, version, name, checksum, applied_at
		FROM lamina.migrations WHERE set_name = $1 ORDER BY version`, set)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (f file, err error) {
		err = row.Scan(&f.Set, &f.Version, &f.Name, &f.checksum, &f.AppliedAt)
		return f, err
	})
}

func record(ctx context.Context, conn *pgx.Conn, f file, probes string) (at time.Time, err error) {
	// What one file SETs must reach neither this row nor the next file.
	if _, err := conn.Exec(ctx, `RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL; `+probes); err != nil {
		return at, err
	}
	err = conn.QueryRow(ctx, `
		INSERT INTO lamina.migrations (set_name, version, name, checksum)
		VALUES ($1, $2, $3, $4) RETURNING applied_at`, f.Set, f.Version, f.Name, f.checksum).Scan(&at)
	if err != nil {
		return at, fmt.Errorf("%s: %w", f.Name, err)
	}
	return at, nil
}
