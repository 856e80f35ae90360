package migrations_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/migrations"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// game returns a set from pairs of name and content.
func game(pairs ...string) migrations.Set {
	files := fstest.MapFS{}
	for pair := range slices.Chunk(pairs, 2) {
		files[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return migrations.Set{Name: "game", Files: files}
}

func applies(t *testing.T, url string, set migrations.Set, want ...string) {
	t.Helper()
	applied, err := migrations.Up(t.Context(), url, set)
	var names []string
	for _, m := range applied {
		names = append(names, m.Name)
	}
	if err != nil || !slices.Equal(names, want) {
		t.Fatalf("applied %v, %v; want %v", names, err, want)
	}
}

func refuses(t *testing.T, url string, set migrations.Set, want string) {
	t.Helper()
	if _, err := migrations.Up(t.Context(), url, set); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v; want %q", err, want)
	}
}

func tables(t *testing.T, url string) (names string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(context.Background())
	err = conn.QueryRow(t.Context(), `SELECT coalesce(string_agg(tablename, ' ' ORDER BY tablename), '') FROM pg_tables WHERE schemaname = 'public'`).Scan(&names)
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func TestSetsAreVersionedApart(t *testing.T) {
	url := pgtest.URL(t)
	set := game("sql/1_a.sql", "CREATE TABLE a (id bigint REFERENCES lamina.players)", "sql/README.md", "not SQL")
	sets := []migrations.Set{migrations.Framework(), set, {Name: "empty"}}

	before, err := migrations.Status(t.Context(), url, sets...)
	if err != nil || slices.ContainsFunc(before, func(m migrations.Migration) bool { return !m.AppliedAt.IsZero() }) {
		t.Fatalf("at first: %v, %v", before, err)
	}
	applied, err := migrations.Up(t.Context(), url, sets...)
	if err != nil || len(applied) != len(before) || applied[0].Set != "lamina" || applied[len(applied)-1].Version != 1 {
		t.Fatalf("applied %v, %v", applied, err)
	}
	if after, err := migrations.Status(t.Context(), url, sets...); err != nil || !slices.Equal(after, applied) {
		t.Errorf("afterwards: %v, %v; want %v", after, err, applied)
	}
	applies(t, url, set)
}

func TestServersThatStartTogetherMigrateOnce(t *testing.T) {
	url := pgtest.URL(t)
	set := game("1_a.sql", "CREATE TABLE a (id int)", "2_index.sql", "-- lamina:no-transaction\nCREATE INDEX CONCURRENTLY ON a (id);")
	var total atomic.Int64
	var servers sync.WaitGroup
	for range 6 {
		servers.Go(func() {
			applied, err := migrations.Up(t.Context(), url, set)
			if err != nil {
				t.Error(err)
			}
			total.Add(int64(len(applied)))
		})
	}
	servers.Wait()
	if total.Load() != 2 {
		t.Errorf("applied %d migrations in all; want 2", total.Load())
	}
}

func TestHistoryIsCompared(t *testing.T) {
	url := pgtest.URL(t)
	const a, b = "CREATE TABLE a\n();\n", "CREATE TABLE b ();"
	applies(t, url, game("10_b.sql", b, "2_a.sql", a), "2_a.sql", "10_b.sql")

	applies(t, url, game("2_a.sql", "\uFEFF"+strings.ReplaceAll(a, "\n", "\r\n"), "10_b.sql", b))
	refuses(t, url, game("2_a.sql", a+b, "10_b.sql", b, "11_c.sql", "CREATE TABLE c ()"), "2_a.sql has changed since it was applied")
	refuses(t, url, game("2_a.sql", a, "3_late.sql", "", "10_b.sql", b), "3_late.sql is out of order, as 10_b.sql is already applied")
	refuses(t, url, game("10_b.sql", b), "2_a.sql was applied, but its file is gone")
	if got := tables(t, url); got != "a b" {
		t.Errorf("tables: %s", got)
	}

	older := game("2_a.sql", a)
	applies(t, url, older)
	if all, err := migrations.Status(t.Context(), url, older); err != nil || len(all) != 2 || all[0].Newer || !all[1].Newer {
		t.Errorf("an older release sees %v, %v", all, err)
	}
}

func TestAFailedFileLeavesNothing(t *testing.T) {
	url := pgtest.URL(t)
	refuses(t, url, game("1_a.sql", "CREATE TABLE a ()", "2_b.sql", "CREATE TABLE b ();\n\nCREATE TABLE c (\n  id nope\n);"),
		`game migrations: 2_b.sql:4: type "nope" does not exist`)
	refuses(t, url, game("1_a.sql", "CREATE TABLE a ()", "2_b.sql", "BEGIN;\nCREATE TABLE b ();\nSELECT 1/0;\nCOMMIT;"), "2_b.sql:3: division by zero")
	if got := tables(t, url); got != "a" {
		t.Errorf("tables: %s", got)
	}
	applies(t, url, game("1_a.sql", "CREATE TABLE a ()", "2_b.sql", "CREATE TABLE b ()"), "2_b.sql")
}

func TestFilesRunAsWritten(t *testing.T) {
	url := pgtest.URL(t)
	applies(t, url, game(
		"1_plain.sql", `CREATE TABLE a (cells int[] DEFAULT '{{1,2}}'); DO $$ BEGIN PERFORM ';'; END $$; SET search_path = nowhere;`,
		"2_goose.sql", "-- +goose Up\nCREATE TABLE b ();\n-- +goose Down\nDROP TABLE b;",
		"3_tern.sql", "CREATE TABLE c ();\n---- create above / drop below ----\nDROP TABLE c;",
		"4_pair.up.sql", "BEGIN ISOLATION LEVEL SERIALIZABLE; CREATE TABLE d (n int); COMMIT;", "4_pair.down.sql", "DROP TABLE d;",
		"5_data.sql", "COPY d FROM stdin;\n1\n\\.\nSELECT 1 / count(*) FROM d;",
		"6_empty.sql", "-- nothing yet",
	), "1_plain.sql", "2_goose.sql", "3_tern.sql", "4_pair.up.sql", "5_data.sql", "6_empty.sql")
	if got := tables(t, url); got != "a b c d" {
		t.Errorf("tables: %s", got)
	}
}

func TestBadSets(t *testing.T) {
	url := pgtest.URL(t)
	refuses(t, url, game("01_a.sql", "", "1_b.sql", ""), "01_a.sql and 1_b.sql both have version 1")
	refuses(t, url, game("shop.sql", ""), "shop.sql has no version")
	refuses(t, url, game("a/1_a.sql", "", "b/2_b.sql", ""), "in different folders")
	refuses(t, url, game("1_a.sql", "\n\\connect other"), `1_a.sql:2: \connect other is not SQL`)
	refuses(t, url, game("1_a.sql", "VACUUM"), "-- lamina:no-transaction")
	refuses(t, url, migrations.Set{}, "needs a name of its own")
	refuses(t, "", game(), "the database URL is empty")
}
