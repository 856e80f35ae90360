package sample_test

import (
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/sqlgen/internal/sample/procs"
)

func TestStubsWorkWithANewerSchema(t *testing.T) {
	conn := open(t)
	if err := procs.Verify(t.Context(), conn); err != nil {
		t.Fatal(err)
	}
	callEveryShape(t, conn) // so that the connection has prepared them against the old schema
	exec(t, conn, `
		CREATE FUNCTION brand_new() RETURNS void LANGUAGE sql AS '';
		CREATE FUNCTION total(text) RETURNS text LANGUAGE sql AS 'SELECT $1';
		ALTER FUNCTION player_ids STABLE;
		ALTER TYPE mood ADD VALUE 'angry' BEFORE 'happy';
		ALTER TABLE players ADD level integer NOT NULL DEFAULT 1;
		DROP FUNCTION count_to, ranking, player_ids, nothing;
		CREATE FUNCTION nothing() RETURNS integer LANGUAGE sql AS 'SELECT 1';
		CREATE FUNCTION count_to(last integer, step integer DEFAULT 1) RETURNS SETOF integer STABLE
			LANGUAGE sql AS 'SELECT generate_series(1, last, step)';
		CREATE FUNCTION ranking() RETURNS TABLE (rank integer, player_id bigint, "Avatar URL" text) STABLE
			LANGUAGE sql AS 'SELECT 1, id, name FROM players';
		CREATE FUNCTION player_ids() RETURNS SETOF players LANGUAGE sql AS 'SELECT * FROM players'`)
	if err := procs.Verify(t.Context(), conn); err != nil {
		t.Fatal(err)
	}
	// PostgreSQL fails a prepared statement once when its own result type changes.
	_, _ = procs.Nothing{}.Call(t.Context(), conn)
	callEveryShape(t, conn)
	returns(t, conn, procs.Moods{}, []procs.Mood{"angry", procs.MoodHappy, procs.MoodSoSo, procs.MoodNull, procs.MoodValue})
}

func TestVerifyNamesEachMismatch(t *testing.T) {
	conn := open(t)
	replace := func(old, definition string) string {
		return "DROP ROUTINE " + old + "; CREATE " + definition + " LANGUAGE plpgsql AS 'BEGIN END'"
	}
	for change, want := range map[string][]string{
		`DROP FUNCTION nothing, total`:                                                 {"public.nothing(): does not exist", "public.total(bigint[]): does not exist"},
		`ALTER FUNCTION count_to VOLATILE`:                                             {"public.count_to(integer): is now VOLATILE"},
		`ALTER TYPE mood RENAME VALUE 'happy' TO 'glad'`:                               {`type public.mood: value "happy" is gone`},
		`ALTER TABLE players DROP nickname`:                                            {"public.all_players(): column nickname is gone", "type public.players: column nickname is gone"},
		`ALTER TABLE players ALTER name DROP NOT NULL`:                                 {"column name may now be NULL"},
		`ALTER TABLE players ALTER id TYPE integer`:                                    {"column id is now integer, not bigint"},
		`ALTER TABLE players DROP name, ADD name text NOT NULL DEFAULT ''`:             {"type public.players: column name has moved"},
		`ALTER TYPE document ADD ATTRIBUTE title text`:                                 {"type public.document: column title is new"},
		`CREATE FUNCTION nothing(n integer DEFAULT 0) RETURNS void LANGUAGE sql AS ''`: {"public.nothing(): function public.nothing() is not unique"},

		replace("nickname", "FUNCTION nickname(id text) RETURNS text STABLE"):              {"public.nickname(bigint): now takes (text)"},
		replace("nickname", "FUNCTION nickname(id bigint, n integer) RETURNS text STABLE"): {"now takes (bigint, integer)"},
		replace("nickname", "FUNCTION nickname(id bigint) RETURNS uuid STABLE"):            {"now returns uuid, not text"},
		replace("nickname", "FUNCTION nickname(id bigint) RETURNS SETOF text STABLE"):      {"now returns a set"},
		replace("nothing", "PROCEDURE nothing()"):                                          {"is now a procedure"},
		replace("buy", "FUNCTION buy(amount bigint, player_id bigint) RETURNS void"):       {`argument 1 is now "amount", not "player_id"`},
		replace("greet", "FUNCTION greet(p_name text, greeting text, e text DEFAULT '') RETURNS text"): {
			"argument 2 has lost its default", `argument 3 is now "e", not "end"`,
		},
		replace("rename", "PROCEDURE rename(id bigint, OUT old_name text, new_name text, suffix text = '', INOUT n integer = 0)"): {"column n is new"},
	} {
		exec(t, conn, "BEGIN; "+change)
		err := procs.Verify(t.Context(), conn)
		for _, text := range want {
			if err == nil || !strings.Contains(err.Error(), text) {
				t.Errorf("after %s:\n%v\nwant %q", change, err, text)
			}
		}
		exec(t, conn, "ROLLBACK")
	}
}
