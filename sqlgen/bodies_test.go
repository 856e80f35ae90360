package sqlgen_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/sqlgen"
)

const bodyTables = `
CREATE TABLE wallets (id bigint PRIMARY KEY, gold bigint, tags text[]);
CREATE TABLE pets (id bigint, name text);
CREATE PROCEDURE pay(amount bigint, OUT rest bigint) LANGUAGE plpgsql AS 'BEGIN END';
`

// checkBodies loads files, in which each line that should be reported ends in "-- wrong" or "-- warning".
func checkBodies(t *testing.T, files map[string]string) (report string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "sql")
	var want []string
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		write(t, []byte(text), dir, name)
		for i, line := range strings.Split(text, "\n") {
			if _, mark, _ := strings.Cut(line, "-- "); mark == "wrong" || mark == "warning" {
				want = append(want, fmt.Sprintf("%s %s:%d", mark, filepath.Base(name), i+1))
			}
		}
	}
	warnings, err := sqlgen.Load(t.Context(), pgtest.URL(t), dir)
	var got []string
	for mark, text := range map[string]string{"wrong": fmt.Sprint(err), "warning": strings.Join(warnings, "\n")} {
		for _, place := range regexp.MustCompile(`\w+\.sql:\d+`).FindAllString(text, -1) {
			got = append(got, mark+" "+place)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q\n%v\n%q", got, want, err, warnings)
	}
	return fmt.Sprint(err)
}

func TestMisspeltNamesInBodies(t *testing.T) {
	report := checkBodies(t, map[string]string{"1_a.sql": bodyTables + `
CREATE FUNCTION everywhere(p_id bigint, bigint) RETURNS SETOF bigint LANGUAGE plpgsql AS $$
DECLARE
    größe bigint := (SELECT gld FROM wallets); -- wrong
    w wallets;
    r record;
    c CURSOR (k bigint) FOR SELECT gld FROM wallets WHERE id = k; -- wrong
    d refcursor;
    tag text;
BEGIN
    SELECT gold, 'ééééééééééééééééééééééééééééé'
    INTO größe,
         tag
    FROM wallets WHERE id = $2 AND
    gld > 0; -- wrong
    UPDATE wallets SET gld = 1 WHERE id = everywhere.p_id; -- wrong
    INSERT INTO walets VALUES (1); -- wrong
    DELETE FROM wallets RETURNING gld INTO größe; -- wrong
    PERFORM lowr('a'); -- wrong
    größe := w.gld; -- wrong
    w.gld = 1; -- wrong
    IF p_idd > 0 THEN -- wrong
        RAISE EXCEPTION 'A: %', gld; -- wrong
    ELSIF nope THEN -- wrong
        RAISE USING MESSAGE = 'a', HINT = nope; -- wrong
    ELSE
        ASSERT nope; -- wrong
    END IF;
    CASE p_id WHEN 1, nope THEN NULL; END CASE; -- wrong
    FOR i IN 1..nope LOOP -- wrong
        EXIT WHEN i > nope; -- wrong
    END LOOP;
    RETURN NEXT i; -- wrong
    FOR r IN SELECT id, gold FROM wallets LOOP
        RETURN NEXT r.gld; -- wrong
        UPDATE wallets SET gold = r.gold WHERE idd = r.id; -- wrong
    END LOOP;
    FOREACH tag IN ARRAY nope LOOP END LOOP; -- wrong
    WHILE nope LOOP END LOOP; -- wrong
    OPEN d FOR SELECT gld FROM wallets; -- wrong
    EXECUTE 'SELECT $1' INTO größe USING nope; -- wrong
    CALL payy(1, größe); -- wrong
    CALL pay(amount => nope, rest => größe); -- wrong
    RETURN QUERY SELECT gld FROM wallets; -- wrong
    DECLARE gold bigint;
    BEGIN
        PERFORM gold FROM wallets; -- wrong
        PERFORM gld FROM wallets; -- wrong
    EXCEPTION WHEN unique_violation OR undefined_table THEN
        PERFORM sqlerrm, nope; -- wrong
    END;
    BEGIN
        PERFORM gld FROM wallets; -- warning
    EXCEPTION WHEN OTHERS THEN NULL;
    END;
END $$;
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.gld := 0; -- wrong
    RETURN NEW;
END $$;
CREATE TRIGGER stamp BEFORE INSERT ON wallets FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE FUNCTION stale() RETURNS text LANGUAGE plpgsql AS '
BEGIN
    RETURN (SELECT ''a'' || name FROM pets); -- wrong
END';
CREATE FUNCTION talks() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    /* Create table wallets from the template. */
    EXECUTE 'SELECT';
    RAISE NOTICE 'You cannot create table pets here';
    PERFORM nope FROM pets; -- wrong
END $$;
CREATE SCHEMA shop;
CREATE FUNCTION fixed_path() RETURNS void LANGUAGE plpgsql SET search_path = shop AS $$
BEGIN PERFORM FROM wallets; END $$; -- wrong
`, "2_b.sql": "ALTER TABLE pets RENAME name TO title; ALTER FUNCTION stale RENAME TO older;"})
	for _, want := range []string{`in everywhere, column "gld" does not exist`, `Perhaps you meant to reference the column "wallets.gold"`, "@unchecked"} {
		if !strings.Contains(report, want) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
}

func TestSoundBodiesPass(t *testing.T) {
	checkBodies(t, map[string]string{"1_a.sql": bodyTables + `
CREATE FUNCTION variables(p_id bigint, int, "Odd Name" text, VARIADIC more int[]) RETURNS TABLE (total bigint) LANGUAGE plpgsql AS $$
<<top>>
DECLARE
    second ALIAS FOR $2;
    n CONSTANT int NOT NULL DEFAULT second + 1;
    g wallets.gold%TYPE = n;
    w wallets%ROWTYPE;
    label text COLLATE "C" := "Odd Name";
    c NO SCROLL CURSOR (k bigint) IS SELECT * FROM wallets WHERE id = k FOR UPDATE;
    r record;
DECLARE
    query int; call int[];
BEGIN
    query := top.n + variables.p_id + $4[1]; call[1] = query;
    total := gold FROM wallets WHERE id = p_id;
    <<counting>> FOR i IN REVERSE n..1 BY 2 LOOP CONTINUE counting WHEN counting.i = 1 OR variables.found; END LOOP counting;
    FOR held IN c(1) LOOP UPDATE wallets SET gold = held.gold WHERE CURRENT OF c; END LOOP;
    FOR r IN SELECT id FROM wallets LOOP PERFORM r.id; SELECT name INTO r FROM pets; PERFORM r.name; END LOOP;
    FOR r IN SELECT id FROM wallets LOOP FOR r IN EXECUTE 'SELECT 1 AS a' LOOP PERFORM r.a; END LOOP; PERFORM r.a; END LOOP;
    FOR g, label IN SELECT id, name FROM pets LOOP PERFORM g + 1, lower(label); END LOOP;
    SELECT 1 AS anything INTO STRICT r; PERFORM r.anything;
    CASE WHEN (CASE WHEN found THEN true END) THEN RAISE NOTICE '% %', w.gold, 1 / 0; ELSE RAISE SQLSTATE '22012'; END CASE;
    GET DIAGNOSTICS g = ROW_COUNT;
    CALL public.pay(1, g);
    EXECUTE format('SELECT nope FROM %I', label);
    INSERT INTO wallets AS x VALUES (1) ON CONFLICT (id) DO UPDATE SET gold = excluded.gold + x.gold RETURNING * INTO w;
    BEGIN PERFORM FROM archive; EXCEPTION WHEN undefined_table THEN RAISE WARNING '%', SQLSTATE || SQLERRM; END;
    BEGIN PERFORM nope(); EXCEPTION WHEN SQLSTATE '42883' THEN RAISE; END;
    RETURN NEXT;
END top $$;
CREATE FUNCTION prefers_columns(gold bigint) RETURNS void LANGUAGE plpgsql AS $$
#variable_conflict use_column
BEGIN PERFORM gold FROM wallets; END $$;
CREATE FUNCTION prefers_variables(gold bigint) RETURNS void LANGUAGE plpgsql SET plpgsql.variable_conflict = use_variable AS $$
BEGIN PERFORM gold FROM wallets; END $$;
CREATE FUNCTION fills() RETURNS void LANGUAGE plpgsql AS $$ BEGIN CREATE TEMP TABLE picks (n int); INSERT INTO picks VALUES (1); END $$;
CREATE FUNCTION reads() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT n FROM picks); END $$;
CREATE FUNCTION alters() RETURNS void LANGUAGE plpgsql AS $$ BEGIN ALTER TABLE pets ADD age int; UPDATE pets SET age = 1; END $$;
CREATE FUNCTION builds(t text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE format('CREATE TABLE %I ()', t); PERFORM FROM built; END $$;
CREATE FUNCTION asks() RETURNS void LANGUAGE plpgsql AS $$ BEGIN IF to_regclass('archive') IS NULL THEN RETURN; END IF; PERFORM FROM archive; END $$;
CREATE FUNCTION _any(x anyelement) RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN x.whatever; END $$;
CREATE FUNCTION excused() RETURNS void LANGUAGE plpgsql AS $$ BEGIN PERFORM FROM elsewhere; END $$;
COMMENT ON FUNCTION excused IS 'Reads a table that the caller makes.
    @unchecked';
CREATE FUNCTION shared() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN IF TG_OP = 'INSERT' THEN PERFORM NEW.gold; ELSE PERFORM OLD.name; END IF; RETURN NULL; END $$;
CREATE TRIGGER a AFTER INSERT ON wallets FOR EACH ROW EXECUTE FUNCTION shared();
CREATE TRIGGER b AFTER DELETE ON pets FOR EACH ROW EXECUTE FUNCTION shared();
CREATE FUNCTION wary() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF to_jsonb(NEW) ? 'gold' THEN NEW.gold := 0; END IF; RETURN NEW; END $$;
CREATE TRIGGER w BEFORE INSERT ON pets FOR EACH ROW EXECUTE FUNCTION wary();
CREATE FUNCTION bulk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM gold FROM added; RETURN NULL; END $$;
CREATE TRIGGER c AFTER INSERT ON wallets REFERENCING NEW TABLE AS added EXECUTE FUNCTION bulk();
CREATE FUNCTION loose() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.anything := TG_ARGV[0]; PERFORM FROM changed; RETURN NEW; END $$;
CREATE SCHEMA shop;
CREATE TABLE shop.pets (price int);
CREATE FUNCTION by_callers_path() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT price FROM pets); END $$;
CREATE FUNCTION mended() RETURNS void LANGUAGE plpgsql AS $$ BEGIN PERFORM gld FROM wallets; END $$;
`, "2_b.sql": `CREATE OR REPLACE FUNCTION mended() RETURNS void LANGUAGE plpgsql AS $$ BEGIN PERFORM gold FROM wallets; END $$;`})
}

func TestOnlyColumnsAreCheckedWithoutAnExtension(t *testing.T) {
	checkBodies(t, map[string]string{"a.sql": bodyTables + `
CREATE EXTENSION not_installed; -- warning
CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM its_function(), x FROM its_table;
    PERFORM gld FROM wallets; -- wrong
END $$;`})
}

func TestAGamesRoutinesAreChecked(t *testing.T) {
	checkBodies(t, map[string]string{"0001_a.sql": bodyTables, "routines/f.sql": `
CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM nickname FROM lamina.players; -- wrong
END $$;`})
}
