package pgdial

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// poolerPatience is how long a pooler gets to serve a second client.
const poolerPatience = 2 * time.Second

var errPooler = errors.New("the database URL leads to a pooler, such as PgBouncer, in transaction or statement mode. " +
	"Lamina keeps locks, settings and prepared statements on its connections: connect directly, or set pool_mode = session")

// Check returns an error that gives the reason if Lamina cannot work correctly with the database.
func Check(ctx context.Context, conn *pgx.Conn) error {
	// SQL_ASCII converts nothing, so it stores UTF-8 as it comes.
	if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("the database's encoding is %s, which cannot hold every player's text: use one made with ENCODING 'UTF8'", encoding)
	}
	return checkPooler(ctx, conn)
}

// checkPooler detects a pooler that does not give each client its own backend. It opens a transaction
// on a second connection. Such a pooler then either gives our backend to that connection, or sooner or
// later gives us a different backend.
func checkPooler(ctx context.Context, conn *pgx.Conn) error {
	const backend = "SELECT pg_catalog.pg_backend_pid()"
	ours, err := Value(ctx, conn.PgConn(), backend)
	if err != nil || ours == strconv.FormatUint(uint64(conn.PgConn().PID()), 10) {
		return err // The ids match only on a direct connection, as a pooler announces a made-up one.
	}
	patient, cancel := context.WithTimeout(ctx, poolerPatience)
	defer cancel()
	other, err := pgconn.ConnectConfig(patient, &conn.Config().Config)
	if err != nil {
		return ctx.Err() // In session mode, a full pool keeps the second client waiting.
	}
	defer func() { _ = other.Close(ctx) }()
	for range 4 {
		theirs, err := Value(patient, other, "BEGIN; "+backend)
		if patient.Err() != nil {
			return ctx.Err()
		}
		const refusedByPooler = "08P01"
		if Code(err) == refusedByPooler || theirs == ours {
			return errPooler
		}
		now, ourErr := Value(ctx, conn.PgConn(), backend)
		_, theirErr := Value(ctx, other, "ROLLBACK")
		if err := errors.Join(err, ourErr, theirErr); err != nil {
			return err
		}
		if now != ours {
			return errPooler
		}
	}
	return nil
}
