package pgtest_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func run(t *testing.T, url, sql string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	if _, err := conn.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
	return conn
}

func TestEachDatabaseIsEmpty(t *testing.T) {
	run(t, pgtest.URL(t), "CREATE TABLE once ()")
	run(t, pgtest.URL(t), "CREATE TABLE once ()")
}

func TestPrivateServerSurvivesFaults(t *testing.T) {
	server := pgtest.Private(t)
	conn := run(t, server.URL(), "CREATE TABLE kept ()")

	server.Freeze()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := conn.Ping(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("ping of a frozen server: %v", err)
	}
	server.Thaw()
	conn = run(t, server.URL(), "TABLE kept")

	server.Kill()
	if conn.Ping(t.Context()) == nil {
		t.Fatal("a session outlived Kill")
	}
	server.Restart()
	run(t, server.URL(), "TABLE kept")
}
