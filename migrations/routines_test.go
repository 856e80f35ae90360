package migrations_test

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/migrations"
)

// build returns a version of a game, with one table and the given routines. more is further names and contents.
func build(revision int, routines string, more ...string) migrations.Set {
	return game(append([]string{
		"sql/1_a.sql", "CREATE TABLE a (n int); INSERT INTO a VALUES (1)",
		"sql/routines/a.sql", routines,
		"sql/routines/revision.gen.sql", fmt.Sprintf("-- revision %d of x", revision),
	}, more...)...)
}

// function defines a function whose body is one expression.
func function(head, result, value string) string {
	return fmt.Sprintf("CREATE FUNCTION %s RETURNS %s LANGUAGE sql AS $$ SELECT %s $$;\n", head, result, value)
}

func up(t *testing.T, url string, set migrations.Set) {
	t.Helper()
	if _, err := migrations.Up(t.Context(), url, set); err != nil {
		t.Fatal(err)
	}
}

// gives checks the value of a query, or the start of its error.
func gives(t *testing.T, url, query, want string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(context.Background())
	var got string
	if err := conn.QueryRow(t.Context(), "SELECT ("+query+")::text").Scan(&got); err != nil {
		got = err.Error()
	}
	if got != want && (!strings.HasPrefix(want, "ERROR") || !strings.HasPrefix(got, want)) {
		t.Errorf("%s gives %s, want %s", query, got, want)
	}
}

// runServer connects as a game server of that version does, until stop is called.
func runServer(t *testing.T, address string, set migrations.Set) (stop func()) {
	t.Helper()
	name, err := set.ApplicationName("server-1")
	if err != nil {
		t.Fatal(err)
	}
	conn := session(t, address+"&application_name="+url.PathEscape(name), "SELECT")
	return func() {
		gives(t, address, fmt.Sprintf("pg_terminate_backend(%d, 10000)", conn.PgConn().PID()), "true")
	}
}

const overloads = "SELECT string_agg(oid::regprocedure::text, ' ' ORDER BY oid::regprocedure::text COLLATE \"C\") FROM pg_proc WHERE pronamespace = 'public'::regnamespace"

func TestRoutinesAreAppliedWhenTheyChange(t *testing.T) {
	url := pgtest.URL(t)
	first := build(1, function("f()", "int", "1"))
	applies(t, url, first, "1_a.sql", "routines/")
	applies(t, url, first)
	applies(t, url, build(2, "-- a comment\r\n"+function("f()", "int", "1")))
	applies(t, url, build(3, function("f()", "int", "2")), "routines/")
	gives(t, url, "f()", "2")
}

func TestRoutinesMayCallOneAnotherInAnyOrder(t *testing.T) {
	url := pgtest.URL(t)
	routines := func(callee string) string {
		return "CREATE FUNCTION bound() RETURNS bigint RETURN g(1);\n" + function("f()", "bigint", "g(1)") + callee +
			"COMMENT ON FUNCTION g IS 'the callee';\n" +
			function("even(n int)", "boolean", "n = 0 OR odd(n - 1)") + function("odd(n int)", "boolean", "n > 0 AND even(n - 1)")
	}
	for i, callee := range []string{
		function("g(n int)", "int", "0"),
		function("g(n int)", "bigint", "1"),
		function("g(m int)", "bigint", "2"),
		function("g(m int, more int DEFAULT 0)", "bigint", "3"),
		function("g(m bigint)", "bigint", "4"),
	} {
		up(t, url, build(i, routines(callee)))
		gives(t, url, "f() || ' ' || bound()", fmt.Sprint(i, " ", i))
	}
	gives(t, url, overloads, "bound() even(integer) f() g(bigint) odd(integer)")
}

func TestAnOldFormStaysWhileAServerMayCallIt(t *testing.T) {
	url := pgtest.URL(t)
	first := build(1, function("f(a int)", "int", "1")+function("gone()", "int", "1"))
	up(t, url, first)
	stop := runServer(t, url, first)
	up(t, url, build(2, function("f(a int, b int)", "int", "2")+"COMMENT ON FUNCTION f IS 'two'"))
	up(t, url, build(3, function("f(a text)", "int", "3")))
	gives(t, url, "f(0) || ' ' || f(0, 0) || ' ' || f('') || ' ' || gone()", "1 2 3 1")

	stop()
	up(t, url, build(4, function("f()", "int", "4")))
	gives(t, url, overloads, "f() f(text)") // The version before stays, so that its servers can start again.
}

func TestAChangeThatBreaksRunningServersWaitsForThem(t *testing.T) {
	url := pgtest.URL(t)
	first := build(1, function("f(a int, OUT x int)", "int", "1"))
	up(t, url, first)
	stop := runServer(t, url, first)
	up(t, url, build(2, function("f(a int, b int DEFAULT 0, OUT x int, OUT y int)", "record", "2, 3")))
	gives(t, url, "SELECT x FROM f(0)", "2")

	breaking := build(3, function("f(a int, b int DEFAULT 0)", "text", "'three'"), "sql/2_b.sql", "CREATE TABLE b ()")
	refuses(t, url, breaking, "would break the servers that are running (server-1):\n\tpublic.f(integer, integer): column x is gone")
	if got := tables(t, url); got != "a" {
		t.Errorf("the refused upgrade has left the tables %s", got)
	}
	stop()
	applies(t, url, breaking, "2_b.sql", "routines/")
}

func TestAMigrationThatBreaksRunningServersWaitsForThem(t *testing.T) {
	url, rows := pgtest.URL(t), function("f()", "SETOF a", "* FROM a")
	up(t, url, build(1, rows))
	runServer(t, url, build(1, rows))
	refuses(t, url, build(1, rows, "sql/2_b.sql", "ALTER TABLE a RENAME n TO m"), "would break the servers that are running (server-1)")
	up(t, url, build(1, rows, "sql/2_b.sql", "ALTER TABLE a ADD m int"))
}

func TestARoutineOfAMigrationCallsTheNewForm(t *testing.T) {
	url := pgtest.URL(t)
	caller := []string{"sql/2_b.sql", "CREATE FUNCTION caller() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN price(1); END $$"}
	up(t, url, build(1, function("price(a int)", "int", "1"), caller...))
	up(t, url, build(2, function("price(a bigint)", "int", "2"), caller...))
	gives(t, url, "caller()", "2")

	caller = append(caller, "sql/3_c.sql", "DROP FUNCTION caller")
	up(t, url, build(3, function("price(a text)", "int", "3"), caller...))
	gives(t, url, overloads, "price(bigint) price(text)")
}

func TestAFilesDeferredChecksRunBeforeTheNextFile(t *testing.T) {
	url, f := pgtest.URL(t), function("f()", "int", "1")
	files := []string{"sql/2_b.sql", "CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE c (id int REFERENCES p DEFERRABLE INITIALLY DEFERRED)"}
	up(t, url, build(1, f, files...))
	files = append(files, "sql/3_c.sql", "INSERT INTO c VALUES (1); INSERT INTO p VALUES (1)", "sql/4_d.sql", "ALTER TABLE c ADD x int; INSERT INTO c VALUES (2); INSERT INTO p VALUES (2)")
	applies(t, url, build(1, f, files...), "3_c.sql", "4_d.sql")
}

func TestAnOldBuildNeverPutsItsRoutinesBack(t *testing.T) {
	url := pgtest.URL(t)
	version := func(revision int, value string) migrations.Set { return build(revision, function("f()", "int", value)) }
	up(t, url, version(1, "1"))
	up(t, url, version(3, "3"))
	applies(t, url, version(1, "1"))
	const kept = "the database keeps its routines"
	refuses(t, url, version(2, "2"), kept) // The database has never had it, so this is no restart.
	refuses(t, url, build(1, function("f()", "int", "1"), "sql/2_b.sql", "CREATE TABLE b ()"), kept)
	byHand := version(1, "1")
	byHand.RequireRoutines = true
	refuses(t, url, byHand, kept)
	gives(t, url, "f()", "3")

	up(t, url, version(3, "30")) // edited without lamina gen
	applies(t, url, version(3, "3"))
	gives(t, url, "f()", "30")
	up(t, url, version(4, "1")) // a new version that takes the changes back
	gives(t, url, "f()", "1")

	up(t, url, version(5, "5"))
	back := version(3, "3")
	back.ReapplyRoutines = true
	up(t, url, back)
	applies(t, url, version(5, "5"))
	gives(t, url, "f()", "3")
}

func TestMigrationsAndRoutinesCommitTogether(t *testing.T) {
	url := pgtest.URL(t)
	up(t, url, build(1, function("f()", "int", "n FROM a")))
	changes := []string{"sql/2_b.sql", "ALTER TABLE a RENAME n TO m", "sql/3_c.sql", "CREATE TABLE c ()"}
	refuses(t, url, build(2, "\n"+function("f()", "int", "typo FROM a"), changes...), `sql/routines/a.sql:2: column "typo" does not exist`)
	gives(t, url, "f()", "1")
	applies(t, url, build(2, function("f()", "int", "m + 1 FROM a"), changes...), "2_b.sql", "3_c.sql", "routines/")
	gives(t, url, "f()", "2")

	changes = append(changes, "sql/4_d.sql", "CREATE TYPE mood AS ENUM ('sad')", "sql/5_e.sql", "ALTER TYPE mood ADD VALUE 'glad'")
	up(t, url, build(3, function("g()", "mood", "'glad'::mood"), changes...))
	gives(t, url, "g()", "glad")
}

func TestRoutinesTakeOverFromMigrations(t *testing.T) {
	released := []string{"sql/1_a.sql", function("f(a int)", "int", "1") + function("stays()", "int", "1")}
	moved := game(append(released, "sql/routines/f.sql", function("f(a int, b int)", "int", "2"))...)
	upgraded, empty := pgtest.URL(t), pgtest.URL(t)
	up(t, upgraded, game(released...))
	runServer(t, upgraded, game(released...))
	up(t, upgraded, moved)
	gives(t, upgraded, overloads, "f(integer) f(integer,integer) stays()")
	up(t, empty, moved)
	gives(t, empty, overloads, "f(integer,integer) stays()")
}

func TestANewFormIsNoMoreOpenThanTheOld(t *testing.T) {
	url := pgtest.URL(t)
	up(t, url, build(1, function("f()", "int", "1")))
	session(t, url, "REVOKE ALL ON FUNCTION f FROM PUBLIC; GRANT EXECUTE ON FUNCTION f TO pg_monitor")
	up(t, url, build(2, function("f()", "text", "''")))
	gives(t, url, "has_function_privilege('public', 'f()', 'EXECUTE') || ' ' || has_function_privilege('pg_monitor', 'f()', 'EXECUTE')", "false true")
}

func TestADeletedGrantEnds(t *testing.T) {
	url := pgtest.URL(t)
	const closed, grant = "REVOKE ALL ON FUNCTION f FROM PUBLIC;", "GRANT EXECUTE ON FUNCTION f TO pg_monitor;"
	mayCall := func(want string) {
		t.Helper()
		gives(t, url, `SELECT string_agg(r, ' ' ORDER BY r) FROM unnest('{public,pg_monitor,pg_signal_backend}'::text[]) r
			WHERE has_function_privilege(r, 'f()', 'EXECUTE')`, want)
	}
	up(t, url, build(1, function("f()", "int", "1")+closed+grant))
	session(t, url, "GRANT EXECUTE ON FUNCTION f TO pg_signal_backend")
	up(t, url, build(2, function("f()", "text", "''")+closed+grant))
	mayCall("pg_monitor pg_signal_backend")
	up(t, url, build(3, function("f()", "int", "3")+closed))
	mayCall("pg_signal_backend")
}

func TestAnOldFormMustStillWorkForRunningServers(t *testing.T) {
	plpgsql := func(head, value string) string {
		return "CREATE FUNCTION " + head + " RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN " + value + "; END $$;"
	}
	rename := []string{"sql/2_b.sql", "ALTER TABLE a RENAME n TO m"}
	for name, c := range map[string]struct {
		first, second string
		more          []string
		want          string
	}{
		"a column in SQL":      {function("f()", "int", "n FROM a"), "", rename, `public.f(), as they call it: column "n" does not exist`},
		"a column in PL/pgSQL": {plpgsql("f()", "(SELECT n FROM a)"), "", rename, `column "n" does not exist`},
		"a kept helper":        {plpgsql("f()", "_g()") + plpgsql("_g()", "(SELECT n FROM a)"), "", rename, "public._g(), as they call it"},
		"a changed helper": {plpgsql("f()", "_g(1)") + plpgsql("_g(a int)", "1"), plpgsql("h()", "_g('')") + plpgsql("_g(a text)", "1"), nil,
			"function _g(integer) does not exist"},
		"a file that commits early": {plpgsql("f()", "(SELECT n FROM a)"), plpgsql("f()", "(SELECT m FROM a)"),
			append(rename, "sql/3_c.sql", "-- lamina:no-transaction\nCREATE INDEX CONCURRENTLY ON a (m)"), "2_b.sql commits before the routines"},
		"a helper that nothing calls": {plpgsql("f()", "1") + plpgsql("_g()", "(SELECT n FROM a)"), "", rename, ""},
	} {
		t.Run(name, func(t *testing.T) {
			url := pgtest.URL(t)
			up(t, url, build(1, c.first))
			stop := runServer(t, url, build(1, c.first))
			if c.want != "" {
				refuses(t, url, build(2, c.second, c.more...), c.want)
				gives(t, url, "f()", "1")
				stop()
			}
			up(t, url, build(2, c.second, c.more...))
		})
	}
}

func TestMistakesInRoutinesAreNamed(t *testing.T) {
	url, f := pgtest.URL(t), function("f()", "int", "1")
	up(t, url, build(1, f))
	for text, want := range map[string]string{
		f + function("f()", "int", "2"):        "sql/routines/a.sql:1 and sql/routines/a.sql:2: public.f is defined more than once",
		f + function("f()", "text", "''"):      "public.f is defined more than once",
		f + function("public.f()", "int", "2"): "public.f is defined more than once",
		f + "CREATE TABLE b ()":                `a.sql:2: "CREATE TABLE b ()" belongs in a migration`,
		"DROP FUNCTION IF EXISTS f;" + f:       "a.sql:1: delete this statement",
		"<<<<<<< HEAD\n" + f:                   "a.sql:1: this is the marker of a merge conflict",
		f + function("g()", "nothing", "1"):    `a.sql:2: type "nothing" does not exist`,
		f + function("g()", "int", "h()"):      "a.sql:2: function h() does not exist",
		function("lamina.f()", "int", "1"):     "the schema lamina is the framework's",
	} {
		refuses(t, url, build(2, text), want)
	}
	gives(t, url, overloads, "f()")
}

func TestADatabaseKnowsItsGame(t *testing.T) {
	url := pgtest.URL(t)
	mine, other := migrations.Set{Name: "game", Game: "mine"}, game("1_a.sql", "CREATE TABLE a ()")
	other.Game = "other"
	up(t, url, mine)
	refuses(t, url, other, `belongs to the game "mine", and this program is the game "other"`)
	if got := tables(t, url); got != "" {
		t.Errorf("the other game has created %s", got)
	}
}

func TestAnIndexThatFailedHalfwayIsBuiltAgain(t *testing.T) {
	url := pgtest.URL(t)
	set := game("1_a.sql", "CREATE TABLE a (n int); INSERT INTO a VALUES (1), (1)",
		"2_b.sql", "-- lamina:no-transaction\nCREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS a_n ON a (n)")
	refuses(t, url, set, "could not create unique index")
	refuses(t, url, set, "could not create unique index")
	session(t, url, "DELETE FROM a")
	applies(t, url, set, "2_b.sql")
	gives(t, url, "SELECT indisvalid FROM pg_index WHERE indexrelid = 'a_n'::regclass", "true")
}

func TestFilesThatUndoAreNotRun(t *testing.T) {
	const undo = "nonsense"
	applies(t, pgtest.URL(t), game(
		"V1__a.sql", "SELECT", "U1__a.sql", undo, "2_b_up.sql", "SELECT", "2_b_down.sql", undo, "3-c.sql", "SELECT", "3-c-rollback.sql", undo,
		"4.do.d.sql", "SELECT", "4.undo.d.sql", undo, "5_cool_down.sql", "SELECT", "revert/5_cool_down.sql", undo, "5_cool_down.undo.sql", undo,
	), "V1__a.sql", "2_b_up.sql", "3-c.sql", "4.do.d.sql", "5_cool_down.sql")

	url := pgtest.URL(t)
	up(t, url, build(1, "", "sql/routines/trade.undo.sql", function("undo_trade()", "int", "1")))
	gives(t, url, "undo_trade()", "1")
}
