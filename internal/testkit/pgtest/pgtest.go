// Package pgtest gives tests a real PostgreSQL. A test binary shares one server,
// started on first use, and each test gets a database of its own. It is safe for
// parallel tests.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"github.com/lamina-mmo/lamina/internal/database/postgres"
)

// shared is global because TestMain has no other way to reach the tests.
var shared struct {
	sync.Mutex
	inMain    bool
	server    *postgres.Server
	err       error
	databases int
}

// Main is the body of a TestMain. It runs the tests, stops the shared server,
// fails if a goroutine is left, and exits.
func Main(m *testing.M, opts ...goleak.Option) {
	goleak.VerifyTestMain(suite{m}, opts...)
}

type suite struct{ m *testing.M }

func (s suite) Run() int { return Run(s.m) }

// Run runs the tests, stops the shared server, and returns the exit status.
func Run(m *testing.M) int {
	shared.inMain = true
	code := m.Run()
	if shared.server == nil {
		return code
	}
	if err := shared.server.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		return 1
	}
	return code
}

// URL returns the connection string of a new, empty database on the shared
// server, which runs with fsync off.
func URL(t testing.TB) string {
	t.Helper()
	url, err := sharedServer(t).CreateDatabase(context.Background(), newName())
	check(t, err)
	return url
}

func newName() string {
	shared.Lock()
	defer shared.Unlock()
	shared.databases++
	return fmt.Sprintf("test_%d", shared.databases)
}

// A Template makes databases that start alike, far faster than preparing each.
type Template struct {
	// Prepare fills the database that the others are copies of. It is called once.
	Prepare func(url string) error

	once sync.Once
	name string
	err  error
}

// URL returns the connection string of a new copy.
func (from *Template) URL(t testing.TB) string {
	t.Helper()
	ctx, server, name := context.Background(), sharedServer(t), newName()
	from.once.Do(func() {
		var url string
		from.name = newName()
		if url, from.err = server.CreateDatabase(ctx, from.name); from.err == nil {
			from.err = from.Prepare(url)
		}
	})
	conn, err := pgx.Connect(ctx, server.URL("postgres"))
	if err == nil {
		_, err = conn.Exec(ctx, "CREATE DATABASE "+name+" TEMPLATE "+from.name)
		err = errors.Join(from.err, err, conn.Close(ctx))
	}
	check(t, err)
	return server.URL(name)
}

// Bin returns the path of a PostgreSQL program such as pgbench. It skips the
// test if the installation lacks it, as a downloaded one does.
func Bin(t testing.TB, program string) string {
	t.Helper()
	path := sharedServer(t).Bin(program)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("this PostgreSQL has no %s: %v", program, err)
	}
	return path
}

func sharedServer(t testing.TB) *postgres.Server {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	if !shared.inMain {
		t.Fatal("pgtest: call pgtest.Main from TestMain, so that the server is stopped")
	}
	if shared.server == nil && shared.err == nil {
		shared.server, shared.err = postgres.Start(context.Background(), postgres.Options{})
	}
	check(t, shared.err)
	return shared.server
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
