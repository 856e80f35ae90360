// Package gametest tests a game through its packets, as players use it. A [Server] runs in the
// test's process under a fake clock; a [Cluster] is real processes that a test can kill. Each has
// a database of its own, on a private PostgreSQL that starts with the first test.
//
// Tests may run in parallel. Use a Server, a Cluster and their players only from the goroutine of
// the test that made them. Whatever goes wrong fails that test, and shows the servers' logs.
package gametest

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/server"
)

// Main is the body of a TestMain. It runs the tests against game, stops PostgreSQL, and exits.
// A cluster's nodes are the test binary run again, so what precedes Main runs in them too.
func Main(m *testing.M, game server.Game) {
	clustertest.Prepare(game)
	os.Exit(pgtest.Run(m))
}

// database gives a Server and a Cluster their SQL.
type database struct {
	t      testing.TB
	stored clustertest.Database
}

// Exec runs SQL, which may be several statements if there are no arguments.
func (d database) Exec(sql string, args ...any) {
	d.t.Helper()
	d.stored.Exec(d.t, sql, args...)
}

// Int returns the result of a query for one number.
func (d database) Int(sql string, args ...any) int64 {
	d.t.Helper()
	return d.stored.Int(d.t, sql, args...)
}

// DB returns a new connection to the database, which closes when the test ends.
func (d database) DB() *pgx.Conn {
	d.t.Helper()
	return d.stored.DB(d.t)
}
