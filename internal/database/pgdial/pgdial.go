// Package pgdial opens connections to a game's PostgreSQL. The servers, the
// migrations and the tools all use it, so they read a connection string alike.
// Its functions are safe on any goroutine.
package pgdial

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	connectTimeout = 5 * time.Second // unless the connection string has its own
	// headStart is how long one host may be silent before the next is tried as well.
	headStart = 250 * time.Millisecond
)

// ErrReadOnly is wrapped by the error for a host that [Writable] has rejected.
var ErrReadOnly = errors.New("the database is read-only")

// Parse reads a connection string. It accepts and ignores the pool_ options of pgxpool.
func Parse(url string) (*pgx.ConnConfig, error) {
	if url == "" {
		return nil, errors.New("the database URL is empty")
	}
	pool, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx's error quotes the connection string and does not always hide the password, so it is left out.
		return nil, errors.New("the database URL is not valid: it is malformed, or names a file that cannot be read; " +
			"it should look like postgres://user:password@host:5432/database")
	}
	config := pool.ConnConfig
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	return config, nil
}

// Writable is a [pgconn.ValidateConnectFunc] that rejects standbys and read-only databases.
func Writable(ctx context.Context, conn *pgconn.PgConn) error {
	readOnly, err := Value(ctx, conn, "SHOW transaction_read_only")
	if err == nil && readOnly == "on" {
		return ErrReadOnly
	}
	return err
}

// Value returns the first value of the last statement's result, as text. It
// prepares nothing, so it works through any pooler.
func Value(ctx context.Context, conn *pgconn.PgConn, sql string) (string, error) {
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", err
	}
	if len(results) == 0 || len(results[len(results)-1].Rows) == 0 {
		return "", nil
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

// Connect returns a connection to the first host that accepts one. pgx would give a
// silent host the whole timeout before it tried the next; here the attempts overlap.
// The connection's Config names only the host that it leads to.
func Connect(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	type attempt struct {
		conn *pgx.Conn
		err  error
	}
	hosts := Hosts(config)
	racing, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan attempt)
	var winner *pgx.Conn
	var failures []error
	for running := 0; running > 0 || winner == nil && len(hosts) > 0; {
		var next <-chan time.Time
		if winner == nil && len(hosts) > 0 {
			go func(host *pgx.ConnConfig) {
				conn, err := pgx.ConnectConfig(racing, host)
				ended <- attempt{conn, err}
			}(hosts[0])
			hosts, running, next = hosts[1:], running+1, time.After(headStart)
		}
		select {
		case <-next:
		case a := <-ended:
			running--
			switch {
			case a.err != nil:
				failures = append(failures, a.err)
			case winner == nil:
				winner = a.conn
				stop()
			default:
				_ = a.conn.Close(racing)
			}
		}
	}
	if winner == nil {
		return nil, errors.Join(failures...)
	}
	return winner, nil
}

// Hosts returns a configuration for each host that config names, in order.
func Hosts(config *pgx.ConnConfig) (hosts []*pgx.ConnConfig) {
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	for _, way := range append([]*pgconn.FallbackConfig{first}, config.Fallbacks...) {
		// Under sslmode=prefer a host comes twice: with TLS, and without.
		if i := slices.IndexFunc(hosts, func(h *pgx.ConnConfig) bool { return h.Host == way.Host && h.Port == way.Port }); i >= 0 {
			hosts[i].Fallbacks = append(hosts[i].Fallbacks, way)
			continue
		}
		host := config.Copy()
		host.Host, host.Port, host.TLSConfig, host.Fallbacks = way.Host, way.Port, way.TLSConfig, nil
		hosts = append(hosts, host)
	}
	return hosts
}

// ConnectWritable connects to whichever host of a connection string takes writes.
func ConnectWritable(ctx context.Context, url string) (*pgx.Conn, error) {
	config, err := Parse(url)
	if err != nil {
		return nil, err
	}
	config.ValidateConnect = Writable
	return Connect(ctx, config)
}

// Code returns the SQLSTATE of an error that PostgreSQL sent, and "" for any other.
func Code(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

// Passing reports whether err is temporary, so that it may go away with no change to the settings or
// the schema. That is so if the database is unreachable, starting, read-only or out of a resource. A
// wrong password or a missing database is not temporary.
func Passing(err error) bool {
	if code := Code(err); code != "" {
		const readOnly, lockTimeout = "25006", "55P03"
		return slices.ContainsFunc([]string{"08", "53", "57P", readOnly, lockTimeout},
			func(prefix string) bool { return strings.HasPrefix(code, prefix) })
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[*net.OpError](err)
	return connecting || network || errors.Is(err, context.DeadlineExceeded) ||
		errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}
