package promises

import (
	"testing"

	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// Each routine makes a write, and then returns NULL.
const nullSQL = `
CREATE FUNCTION game.null_function() RETURNS int LANGUAGE sql AS $$ SELECT game.note('{lost}'); SELECT NULL::int $$;
CREATE FUNCTION game.null_stable() RETURNS int LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN game.null_function(); END $$;
CREATE PROCEDURE game.null_procedure(OUT n int) LANGUAGE plpgsql AS $$ BEGIN PERFORM game.note('{lost}'); END $$`

// A nullCall names one of those routines, and reads its result as a generated stub reads an int32.
type nullCall struct{ Kind string }

func (c nullCall) Routine() (string, bool) { return "game.null_" + c.Kind, c.Kind == "stable" }

func (c nullCall) SQL() (string, []any) {
	if c.Kind == "procedure" {
		return "CALL game.null_procedure(NULL)", nil
	}
	return "SELECT game.null_" + c.Kind + "()", nil
}

func (nullCall) Scan(rows queue.Rows) (int32, error) { return procs.UpdateHP{}.Scan(rows) }

func init() {
	steps["null"] = func(_ *actor, t *user.Turn, words []string, _ string) error {
		_, err := user.Await(t, nullCall{words[0]})
		return err
	}
}

func TestANullResultIsAPlainRefusalOnlyIfNothingWasStored(t *testing.T) {
	s, ann := local(t)
	s.Exec(t, nullSQL)
	for _, text := range []string{"null function", "null procedure", "null stable"} {
		for range 5 { // A routine's first call is timed, and so is sent in another way than the later ones.
			want(t, text, run(ann, text), packets.Internal)
		}
		want(t, "stored after "+text, journal(t, s.Database), "")
	}
	s.Exec(t, `TRUNCATE game.journal`)
	want(t, "a NULL after another write", run(ann, "write kept; null function"), packets.OutcomeUnknown)
	want(t, "stored", journal(t, s.Database), "kept")
}
