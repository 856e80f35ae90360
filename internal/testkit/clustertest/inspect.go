package clustertest

import (
	"context"
	"math"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/console"
)

// Ready reports whether /readyz answers 200.
func (m *Member) Ready() bool { return m.CheckReady(context.Background()) == nil }

// Metric returns the value of a series, or NaN if it cannot be read.
func (m *Member) Metric(series string) float64 {
	metrics, err := m.Metrics(context.Background(), series)
	if err != nil {
		return math.NaN()
	}
	return metrics[series]
}

// Page returns an admin page, or "" unless its status is 200.
func (m *Member) Page(path string) string {
	if body, err := m.Node.Page(context.Background(), path); err == nil {
		return body
	}
	return ""
}

// Readiness returns what /readyz says: ok, or why not.
func (m *Member) Readiness() string {
	body, _ := m.Node.Page(context.Background(), "/readyz")
	return strings.TrimSpace(body)
}

// Eval runs Lua on a game server's console, and returns its trimmed output.
func (m *Member) Eval(t testing.TB, code string) string {
	t.Helper()
	output, err := m.TryEval(code)
	if err != nil {
		t.Fatalf("%s: %s: %v", m.ID, code, err)
	}
	return output
}

// TryEval is Eval for code that may fail.
func (m *Member) TryEval(code string) (string, error) {
	client, err := console.Dial(m.socket())
	if err != nil {
		return "", err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var output strings.Builder
	err = client.Eval(ctx, "test", code, &output)
	return strings.TrimSpace(output.String()), err
}

// A Database is that of a test's cluster.
type Database struct{ DatabaseURL string }

// DB returns a new connection to the database, which ends with the test.
func (d Database) DB(t testing.TB) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), d.DatabaseURL)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Exec runs SQL, which may be several statements if there are no arguments.
func (d Database) Exec(t testing.TB, sql string, args ...any) {
	t.Helper()
	conn := d.DB(t)
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(), sql, args...); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

// Int returns the result of a query for one number.
func (d Database) Int(t testing.TB, sql string, args ...any) (n int64) {
	t.Helper()
	conn := d.DB(t)
	defer conn.Close(t.Context())
	if err := conn.QueryRow(t.Context(), sql, args...).Scan(&n); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return n
}
