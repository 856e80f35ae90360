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

// surveyTimeout is how long the other hosts get to report their role and timeline.
const surveyTimeout = time.Second

// ConnectPrimary connects to the host that takes writes. If several do, one is a former primary
// that has come back after a failover, and the host on the latest timeline is chosen.
func ConnectPrimary(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	config = config.Copy()
	config.ValidateConnect = Writable
	conn, err := Connect(ctx, config)
	if err != nil || len(Hosts(config)) == 1 {
		return conn, err
	}
	survey, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	for {
		asking, stop := context.WithTimeout(ctx, config.ConnectTimeout)
		known := timeline(asking, conn.PgConn())
		stop()
		if conn.IsClosed() { // pgx closes a connection whose query has run out of time.
			return nil, fmt.Errorf("ask the primary for its timeline: %w", pgconn.ErrConnClosed)
		}
		config.ValidateConnect = func(ctx context.Context, other *pgconn.PgConn) error {
			if timeline(ctx, other) <= known {
				return errors.New("it is on no later timeline")
			}
			return Writable(ctx, other)
		}
		later, none := Connect(survey, config)
		if none != nil {
			return conn, nil //nolint:nilerr // No host has overtaken this one.
		}
		_ = conn.Close(survey)
		conn = later
	}
}

// timeline is 0 for a standby, and for a hosted service that hides its WAL.
func timeline(ctx context.Context, conn *pgconn.PgConn) int64 {
	digits, _ := Value(ctx, conn, "SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)")
	n, _ := strconv.ParseInt(digits, 16, 64)
	return n
}

// OthersAreStandbys reports whether all of the hosts except one answer and are in recovery.
func OthersAreStandbys(ctx context.Context, config *pgx.ConnConfig) bool {
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	others := 0
	for _, host := range Hosts(config) {
		host.ValidateConnect = nil
		conn, err := pgx.ConnectConfig(ctx, host)
		if err != nil {
			return false
		}
		if standby, _ := Value(ctx, conn.PgConn(), "SELECT pg_is_in_recovery()"); standby != "t" {
			others++
		}
		_ = conn.Close(ctx)
	}
	return others == 1
}
