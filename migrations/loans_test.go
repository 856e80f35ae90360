package migrations_test

import (
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
)

func trigger(value string) string {
	return "CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.n := " + value + "; RETURN NEW; END $$;\n"
}

const attach = "CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON a FOR EACH ROW EXECUTE FUNCTION stamp();"

func TestAMigrationMayUseANewRoutine(t *testing.T) {
	uses := []string{"sql/2_b.sql", attach + "INSERT INTO a VALUES (0)"}
	second := build(2, trigger("seven()")+function("seven()", "int", "7"), uses...)
	upgraded, empty := pgtest.URL(t), pgtest.URL(t)
	up(t, upgraded, build(1, function("f()", "int", "1")))
	for _, url := range []string{upgraded, empty} {
		up(t, url, second)
		gives(t, url, "SELECT sum(n) FROM a", "8")
		refuses(t, url, build(3, function("seven()", "int", "7"), uses...), "public.stamp() has changed its signature or is gone, but is still used by trigger stamp on table a")
	}
}

func TestAMigrationRunsTheChangedRoutine(t *testing.T) {
	const backfill = "UPDATE a SET n = f(1)"
	oldF, helper := function("f(a int)", "int", "_g()"), function("_g()", "int", "1")
	view := "DROP VIEW IF EXISTS v; CREATE VIEW v AS SELECT f(1);"
	for name, c := range map[string]struct{ earlier, first, second, migration string }{
		"a body":                 {"SELECT", oldF + helper, function("f(a int)", "int", "2"), backfill},
		"a helper":               {"SELECT", oldF + helper, oldF + function("_g()", "int", "2"), backfill},
		"an argument's type":     {"SELECT", oldF + helper, function("f(a bigint)", "int", "2"), backfill},
		"a new argument":         {"SELECT", oldF + helper, function("f(a int, b int DEFAULT 0)", "int", "2"), backfill},
		"a result":               {"SELECT", oldF + helper, function("f(a int)", "bigint", "2"), backfill},
		"a result under a view":  {view, oldF + helper, function("f(a int)", "bigint", "2"), view + "UPDATE a SET n = (TABLE v)"},
		"a trigger":              {attach, trigger("1"), trigger("2"), "UPDATE a SET n = n"},
		"a renamed table":        {attach + "ALTER TABLE a RENAME TO b; CREATE VIEW a AS TABLE b", trigger("1"), trigger("2"), "UPDATE b SET n = n"},
		"a computed table":       {"DO $$ BEGIN EXECUTE format('" + strings.Replace(attach, " a ", " %I ", 1) + "', chr(97)); END $$", trigger("1"), trigger("2"), "UPDATE a SET n = n"},
		"an altered routine":     {"SELECT", "", function("f(a int)", "int", "current_setting('my.n')::int") + "ALTER FUNCTION f SET my.n = 2", backfill},
		"a type of the file":     {"SELECT", "", function("f(m mood)", "int", "2"), "CREATE TYPE mood AS ENUM ('sad'); UPDATE a SET n = f('sad')"},
		"another search path":    {"CREATE SCHEMA s", oldF + helper, function("f(a int)", "int", "2"), "SET search_path = s; UPDATE public.a SET n = public.f(1); CREATE TABLE t (); TABLE s.t"},
		"a table with that name": {"SELECT", "", function("b()", "SETOF b", "* FROM b"), "CREATE TABLE b (n int); CREATE INDEX ON b (n); UPDATE a SET n = 2"},
	} {
		for way, marker := range map[string]string{"together": "", "alone": "BEGIN;", "outside": "-- lamina:no-transaction\n"} {
			t.Run(name+" "+way, func(t *testing.T) {
				t.Parallel()
				databases := []string{pgtest.URL(t)}
				up(t, databases[0], build(1, c.first, "sql/2_b.sql", c.earlier))
				if way == "together" { // In a new database, every file commits by itself.
					databases = append(databases, pgtest.URL(t))
				}
				for _, url := range databases {
					up(t, url, build(2, c.second, "sql/2_b.sql", c.earlier, "sql/3_c.sql", marker+c.migration))
					gives(t, url, "SELECT n FROM a", "2")
					gives(t, url, "SELECT count(*) FROM pg_proc WHERE proname ^@ 'lamina_retired'", "0")
				}
			})
		}
	}
}

func TestRunningServersKeepTheirRoutinesUntilTheUpgradeCommits(t *testing.T) {
	const backfill, failing = "UPDATE a SET n = f(1)", "-- lamina:no-transaction\nnonsense"
	first := build(1, function("f(a int)", "int", "1"))
	for _, changed := range []string{function("f(a int)", "int", "2"), function("f(a int, b int DEFAULT 0)", "int", "2")} {
		url := pgtest.URL(t)
		up(t, url, first)
		runServer(t, url, first)
		refuses(t, url, build(2, changed, "sql/2_b.sql", "-- lamina:no-transaction\n"+backfill), "sql/2_b.sql:2 uses public.f(integer), which this upgrade changes")
		refuses(t, url, build(2, function("f(a int)", "bigint", "2"), "sql/2_b.sql", backfill, "sql/3_c.sql", failing), "which this upgrade changes")
		gives(t, url, "SELECT n FROM a", "1")

		refuses(t, url, build(2, changed, "sql/2_b.sql", backfill, "sql/3_c.sql", failing), "nonsense")
		gives(t, url, "SELECT n || ' ' || f(1) FROM a", "2 1")
	}
}

func TestARoutineThatCannotBeCreatedForAMigrationIsNamed(t *testing.T) {
	refuses(t, pgtest.URL(t), build(1, function("f()", "nothing", "1"), "sql/2_b.sql", "SELECT f()"), `routines/a.sql:1: type "nothing" does not exist`)
}

func TestARoutineThatHasShippedMayBeUsedOutsideATransaction(t *testing.T) {
	url := pgtest.URL(t)
	up(t, url, build(1, function("f(a int)", "int", "1")))
	changed := function("f(a int, b int)", "int", "2") + "ALTER FUNCTION f SET search_path = public"
	up(t, url, build(2, changed))
	runServer(t, url, build(1, function("f(a int)", "int", "1")))
	up(t, url, build(2, changed, "sql/2_b.sql", "-- lamina:no-transaction\nUPDATE a SET n = f(0, 0)"))
	gives(t, url, "SELECT n || ' ' || f(0) FROM a", "2 1")
}

func TestARoutineThatNeedsALaterMigrationIsNamed(t *testing.T) {
	url := pgtest.URL(t)
	up(t, url, build(1, trigger("1"), "sql/2_b.sql", attach))
	refuses(t, url, build(2, trigger("NEW.m"), "sql/2_b.sql", attach, "sql/3_c.sql", "UPDATE a SET n = 0", "sql/4_d.sql", "ALTER TABLE a ADD m int"),
		"This statement runs with this build's stamp")
}
