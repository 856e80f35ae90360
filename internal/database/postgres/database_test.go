//go:build linux

package postgres

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestANewDatabaseHasAUTF8LocaleAndAnOldOneIsNamed(t *testing.T) {
	var told []string
	server := start(t, Options{Dir: t.TempDir(), Notify: func(message string) { told = append(told, message) }})
	if got := query(t, server, "SELECT lower('É') || upper('é') || to_tsvector('simple', 'É')"); got != "éÉ'é':1" {
		t.Errorf("got %s", got)
	}
	const hasICU = "SELECT (current_setting('server_version_num')::int >= 150000 AND EXISTS (SELECT FROM pg_collation WHERE collprovider = 'i'))::text"
	if query(t, server, hasICU) == "true" && query(t, server, "SELECT ('a' < 'B' AND 'é' < 'f')::text") != "true" {
		t.Error("text is sorted by its bytes")
	}
	if strings.Contains(strings.Join(told, "\n"), "locale") {
		t.Errorf("of a new database: %q", told)
	}

	// An earlier release made its database in this way.
	conn := must(pgx.Connect(t.Context(), server.URL("postgres")))(t)
	defer func() { _ = conn.Close(t.Context()) }()
	must(conn.Exec(t.Context(), "CREATE DATABASE old"))(t)
	must(server.CreateDatabase(t.Context(), "old"))(t)
	if !strings.Contains(strings.Join(told, "\n"), "the database old has the locale C") {
		t.Errorf("of an old database: %q", told)
	}
}
