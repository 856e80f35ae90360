package sample_test

import (
	"context"
	"reflect"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/sqlgen"
	"github.com/lamina-mmo/lamina/sqlgen/internal/sample/procs"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// open returns a connection to a new database with the sample schema.
func open(t *testing.T) *pgx.Conn {
	t.Helper()
	url := pgtest.URL(t)
	if _, err := sqlgen.Load(t.Context(), url, "sql"); err != nil {
		t.Fatal(err)
	}
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

type stub[R any] interface {
	queue.Stub[R]
	Call(context.Context, procs.DB) (R, error)
}

func returns[R any](t *testing.T, conn *pgx.Conn, s stub[R], want R) {
	t.Helper()
	got, err := s.Call(t.Context(), conn)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%T returned %+v, %v; want %+v", s, got, err, want)
	}
}

func fails[R any](t *testing.T, conn *pgx.Conn, s stub[R], want string) {
	t.Helper()
	_, err := s.Call(t.Context(), conn)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%T failed with %v; want %q", s, err, want)
	}
}

func exec(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), sql); err != nil {
		t.Fatal(err)
	}
}
