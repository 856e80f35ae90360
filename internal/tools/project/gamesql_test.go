package project_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/internal/tools/project"
	"github.com/lamina-mmo/lamina/migrations"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestChangesToAGamesSQL(t *testing.T) {
	t.Chdir(t.TempDir())
	generator := project.Generator{Log: io.Discard}
	defer func() { _ = generator.Close() }()
	run := func(files map[string]string, want string) {
		t.Helper()
		write(t, files)
		for path, content := range files {
			if content == "" {
				_ = os.Remove(path)
			}
		}
		err := generator.Module(t.Context(), ".")
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Fatalf("after writing %q:\ngot %v\nwant %q", files, err, want)
		}
	}
	define := func(head, result string) string {
		return "CREATE OR REPLACE FUNCTION " + head + " RETURNS " + result + " LANGUAGE sql AS 'SELECT NULL::" + result + "';"
	}
	revision := func() string {
		text, _ := os.ReadFile("sql/routines/revision.gen.sql")
		return string(text)
	}
	type files = map[string]string

	run(files{"go.mod": "module example.com/game\n", "main.go": "package main\n//go:embed sql/*.sql\n", "sql/1_a.sql": define("f(a int)", "int")}, "")
	run(files{"sql/shop.sql": define("g()", "int")}, "shop.sql has no version")
	run(files{"sql/shop.sql": "", "sql/2_ann.sql": define("f(a int)", "int"), "sql/3_bob.sql": define("f(a int)", "int")},
		"2_ann.sql and 3_bob.sql each replace public.f, so only the last one's change counts")
	run(files{"sql/2_ann.sql": "DROP FUNCTION f", "sql/3_bob.sql": ""}, "public.f(integer): does not exist")

	run(files{"sql/2_ann.sql": "", "sql/routines/f.sql": define("f(a int, b int)", "int")}, "f.sql is not embedded")
	run(files{"main.go": "package main\n//go:embed sql\n"}, "")
	first := revision()
	if run(nil, ""); revision() != first || first == "" {
		t.Errorf("the revision was %q, and is %q with no change", first, revision())
	}
	run(files{"sql/routines/f.sql": define("f(a int, b int)", "text")}, "public.f(integer, integer): now returns text, not integer")
	generator.Accept = true
	run(nil, "")
	generator.Accept = false
	if run(nil, ""); revision() == first {
		t.Error("a change has not raised the revision")
	}
	run(files{"sql/2_habit.sql": define("f(a int, b int)", "text")}, "2_habit.sql replaces public.f, but the definition in routines/ overrides that")
	run(files{"sql/2_habit.sql": "", "sql/routines/f.sql": ""}, "public.f has left routines/, but 1_a.sql still creates it")
	run(files{"sql/2_drop.sql": "DROP FUNCTION IF EXISTS f(int)"}, "public.f(integer, integer): does not exist")
}

func TestARevertedRoutineGetsANewRevision(t *testing.T) {
	t.Chdir(t.TempDir())
	generator := project.Generator{Log: io.Discard}
	defer func() { _ = generator.Close() }()
	revisionAfterGen := func() string {
		t.Helper()
		if err := generator.Module(t.Context(), "."); err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile("sql/routines/revision.gen.sql")
		return string(text)
	}
	commit := func(value string) string {
		write(t, map[string]string{"sql/routines/f.sql": "CREATE FUNCTION f() RETURNS int RETURN " + value})
		revision := revisionAfterGen()
		git(t, "add .", "commit -m "+value)
		return revision
	}
	write(t, map[string]string{"go.mod": "module example.com/game\n", "main.go": "package main\n//go:embed sql\n"})
	git(t, "init -b main")
	commit("1")
	faulty := commit("2")
	git(t, "revert --no-edit HEAD")
	if reverted := revisionAfterGen(); reverted <= faulty || revisionAfterGen() != reverted {
		t.Errorf("the revision after the revert is\n%s, and was\n%s", reverted, faulty)
	}
}

func TestAMigrationKeepsTheRoutinesThatItWasWrittenFor(t *testing.T) {
	t.Chdir(t.TempDir())
	generator := project.Generator{Log: io.Discard}
	defer func() { _ = generator.Close() }()
	// after writes files, runs gen, and checks what a new database then has.
	after := func(files map[string]string, want string) {
		t.Helper()
		write(t, files)
		if err := generator.Module(t.Context(), "."); err != nil {
			t.Fatal(err)
		}
		url := pgtest.URL(t)
		if _, err := migrations.Up(t.Context(), url, migrations.Set{Name: "game", Files: os.DirFS("sql")}); err != nil {
			t.Fatal(err)
		}
		conn, err := pgx.Connect(t.Context(), url)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(t.Context())
		var got string
		const query = `SELECT concat_ws(' ', (SELECT n FROM a), (SELECT string_agg(oid::regprocedure::text, ' ' ORDER BY proname) FROM pg_proc WHERE pronamespace = 'public'::regnamespace))`
		if err := conn.QueryRow(t.Context(), query).Scan(&got); err != nil || got != want {
			t.Fatalf("after writing %q, a new database has %q, %v; want %q", files, got, err, want)
		}
	}
	const routines, other = "sql/routines/f.sql", "CREATE FUNCTION other() RETURNS int RETURN 0;"
	f := func(head, value string) string {
		return other + "CREATE FUNCTION " + head + " RETURNS int RETURN " + value + " -- the value"
	}
	type files = map[string]string
	write(t, files{"go.mod": "module example.com/game\n", "main.go": "package main\n//go:embed sql\n", "sql/1_a.sql": "CREATE TABLE a (n int)", routines: other})
	git(t, "init -b main", "add .", "commit -m first")

	after(files{"sql/2_seed.sql": "INSERT INTO a VALUES (f())", "sql/3_b.sql": "CREATE TABLE b ()", routines: f("f()", "1")}, "1 f() other()")
	after(files{routines: f("f()", "2")}, "2 f() other()") // A draft follows the routine.
	git(t, "add .", "commit -m second")
	after(files{routines: f("f()", "3")}, "2 f() other()")

	after(files{"sql/4_again.sql": "UPDATE a SET n = n + f()"}, "5 f() other()")
	git(t, "add .", "commit -m third")
	after(files{routines: f("f()", "4")}, "6 f() other()")             // So does the newest migration,
	after(files{routines: f("f(a int)", "5")}, "5 f(integer) other()") // but not to another signature.
	after(files{routines: other}, "5 other()")

	for _, slip := range []string{"INSERT INTO a VALUES (f()", "SELECT"} {
		write(t, files{"sql/2_seed.sql": slip})
		_ = generator.Module(t.Context(), ".")
		after(files{"sql/2_seed.sql": "INSERT INTO a VALUES (f())"}, "5 other()")
	}
}

func TestAMergeNamesNoBreakThatNeitherBranchMade(t *testing.T) {
	t.Chdir(t.TempDir())
	generator := project.Generator{Log: io.Discard}
	defer func() { _ = generator.Close() }()
	commit := func(file, routine string) {
		t.Helper()
		write(t, map[string]string{file: "CREATE OR REPLACE FUNCTION " + routine + "() RETURNS int RETURN 1"})
		if err := generator.Module(t.Context(), "."); err != nil {
			t.Fatal(err)
		}
		git(t, "add .", "commit -m "+file)
	}
	write(t, map[string]string{"go.mod": "module example.com/game\n", "main.go": "package main\n//go:embed sql\n", "sql/1.sql": "CREATE FUNCTION m() RETURNS int RETURN 1"})
	git(t, "init -b main")
	commit("sql/2.sql", "a")
	git(t, "checkout -b other")
	commit("sql/3.sql", "a")
	commit("sql/4.sql", "a")
	git(t, "checkout main")
	commit("sql/5.sql", "z")
	git(t, "merge --no-commit other")
	commit("sql/6.sql", "y")
}
