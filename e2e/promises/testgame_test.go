// Package promises breaks the framework's promises on purpose: with handlers that
// make the mistakes a game could make, and with clients that cheat or flood.
package promises

import (
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/game"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server"
	"github.com/lamina-mmo/lamina/server/world"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // the tests mostly wait
	ct.Main(m, testGame())
}

// The game's table is a journal, so a test sees which writes were made, and in what order.
const journalSQL = `
CREATE TABLE game.journal (position serial PRIMARY KEY, entry text NOT NULL);
CREATE FUNCTION game.note(p_words text[]) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF p_words[1] = 'refused' THEN
        RAISE EXCEPTION 'REFUSED: as asked';
    END IF;
    INSERT INTO game.journal (entry) VALUES (array_to_string(p_words, ' '));
    RETURN array_to_string(p_words, ' ');
END $$;
CREATE FUNCTION game.burn(p_words text[]) RETURNS text LANGUAGE sql STABLE AS
'SELECT count(*)::text FROM generate_series(1, p_words[1]::int)';`

// testGame is the reference game, with a request whose text is a script for its handler.
func testGame() server.Game {
	g := game.New()
	g.Migrations = ct.WithMigration(g.Migrations, journalSQL)
	g.FilterChat = func(_ *user.Turn, req *pb.CLGS_CHAT_REQ) (string, error) {
		return strings.ReplaceAll(req.Text, "darn", "****"), nil
	}
	register, declareWorld := g.Register, g.World
	g.Register = func(r *user.Registry) {
		register(r)
		registerScripts(r)
	}
	g.World = func(w *world.World, r *user.Registry) {
		declareWorld(w, r)
		world.Handle(w, func(_ *world.Entity, t *user.Turn, req *zoneReq) (*scriptAck, error) {
			return new(actor).run(t, req.Text)
		})
	}
	return g
}

// An actor is the state that scripts work on.
type actor struct {
	count   int
	onLeave string
	output  []string
}

func registerScripts(r *user.Registry) {
	f := user.NewFeature(r, func(*user.Turn) (*actor, error) { return new(actor), nil })
	user.Handle(f, func(a *actor, t *user.Turn, req *scriptReq) (*scriptAck, error) { return a.run(t, req.Text) })
	f.OnLeave(func(a *actor, t *user.Turn) error {
		_, err := a.run(t, a.onLeave)
		return err
	})
	user.Serve(r, func(t *user.Turn, req *askedReq) (*scriptAck, error) { return new(actor).run(t, req.Text) })
	user.Listen(r, func(t *user.Turn, req *toldNot) error {
		_, err := new(actor).run(t, req.Text)
		return err
	})
}

// run carries out steps that are separated by ";", and stops at the first error. A step
// that ends with ":" takes the rest of the script as its own.
func (a *actor) run(t *user.Turn, script string) (*scriptAck, error) {
	a.output = nil
	own, rest, _ := strings.Cut(script, ":")
	for step := range strings.SplitSeq(own, ";") {
		if words := strings.Fields(step); len(words) > 0 {
			if err := steps[words[0]](a, t, words[1:], rest); err != nil {
				return nil, err
			}
		}
	}
	ack := new(scriptAck)
	ack.Text = strings.Join(a.output, ", ")
	return ack, nil
}

func (a *actor) print(result string, err error) error {
	a.output = append(a.output, result)
	return err
}

type step func(a *actor, t *user.Turn, words []string, rest string) error

var steps = map[string]step{}

func init() {
	for name, step := range map[string]step{
		"write": func(a *actor, t *user.Turn, words []string, _ string) error {
			return a.print(user.Await(t, note{words}))
		},
		"later": func(_ *actor, t *user.Turn, words []string, _ string) error {
			user.SaveLater(t, note{words})
			clear(words) // a game may reuse its buffer at once
			return nil
		},
		"burn": func(a *actor, t *user.Turn, words []string, _ string) error {
			return a.print(user.Await(t, burn{note{words}}))
		},
		"roll": func(a *actor, t *user.Turn, _ []string, _ string) error {
			rolled := fmt.Sprint(t.Rand().Uint64())
			_, err := user.Await(t, note{[]string{rolled}})
			return a.print(rolled, err)
		},
		"count": func(a *actor, _ *user.Turn, _ []string, _ string) error {
			a.count++
			return a.print(strconv.Itoa(a.count), nil)
		},
		"record": func(a *actor, t *user.Turn, _ []string, _ string) error {
			return a.print(user.Await(t, note{[]string{"count", strconv.Itoa(a.count)}}))
		},
		"pad": func(a *actor, _ *user.Turn, words []string, _ string) error {
			return a.print(strings.Repeat("x", number(words[0])), nil)
		},
		"sleep": func(_ *actor, t *user.Turn, words []string, _ string) error {
			user.Sleep(t, time.Duration(number(words[0]))*time.Millisecond)
			return nil
		},
		"push": func(_ *actor, t *user.Turn, words []string, _ string) error {
			t.Push(&pb.GSCL_CHAT_NOT{Text: words[0]})
			return nil
		},
		"fail":  func(*actor, *user.Turn, []string, string) error { return packets.Errorf("FAILED", "as asked") },
		"where": func(a *actor, t *user.Turn, _ []string, _ string) error { return a.print(t.Shard(), nil) },
		"leave": func(a *actor, _ *user.Turn, _ []string, rest string) error {
			a.onLeave = rest
			return nil
		},
		"ask": func(a *actor, t *user.Turn, words []string, rest string) error {
			req := new(askedReq)
			req.Text = rest
			ack, err := user.Ask(t, user.Server(words[0]), req)
			if err != nil {
				return err
			}
			return a.print(ack.Text, nil)
		},
		"tell": func(_ *actor, t *user.Turn, words []string, rest string) error {
			told := new(toldNot)
			told.Text = rest
			return user.Send(t, user.Server(words[0]), told)
		},
		"twice": func(_ *actor, t *user.Turn, _ []string, rest string) (err error) {
			tries := 0
			user.Retry(t, time.Millisecond, func() bool {
				_, err = new(actor).run(t, strings.ReplaceAll(rest, "?", []string{"refused", "accepted"}[tries]))
				tries++
				return tries < 2
			})
			return err
		},
	} {
		steps[name] = step
	}
}

func number(word string) int {
	n, _ := strconv.Atoi(word)
	return n
}

type (
	note struct{ Words []string }
	burn struct{ note }
)

func (note) Routine() (string, bool) { return "game.note", false }
func (burn) Routine() (string, bool) { return "game.burn", true }

func (c note) SQL() (string, []any) { return "SELECT game.note($1::text[])", []any{c.Words} }
func (c burn) SQL() (string, []any) { return "SELECT game.burn($1::text[])", []any{c.Words} }

func (note) Scan(rows queue.Rows) (result string, err error) {
	for rows.Next() {
		err = rows.Scan(&result)
	}
	if rows.Err() != nil && strings.Contains(rows.Err().Error(), "REFUSED") {
		return "", packets.Errorf("REFUSED", "as asked")
	}
	if rows.Err() != nil {
		return "", rows.Err()
	}
	return result, err
}

// The packets borrow a body that has a text.
type (
	scriptReq struct{ pb.CLGS_CHAT_REQ }
	zoneReq   struct{ pb.CLGS_CHAT_REQ }
	askedReq  struct{ pb.CLGS_CHAT_REQ }
	toldNot   struct{ pb.CLGS_CHAT_REQ }
	scriptAck struct{ pb.CLGS_CHAT_REQ }
)

func (*scriptReq) NewAck() *scriptAck { return new(scriptAck) }
func (*zoneReq) NewAck() *scriptAck   { return new(scriptAck) }
func (*askedReq) NewAck() *scriptAck  { return new(scriptAck) }

func (*scriptReq) PacketInfo() packets.Info { return ct.Info(9000, "CLGS_SCRIPT_REQ") }
func (*scriptAck) PacketInfo() packets.Info { return ct.Info(9001, "GSCL_SCRIPT_ACK") }
func (*zoneReq) PacketInfo() packets.Info   { return ct.Info(9002, "CLGS_ZONE_SCRIPT_REQ") }
func (*askedReq) PacketInfo() packets.Info  { return ct.Info(9004, "GSGS_ASKED_REQ") }
func (*toldNot) PacketInfo() packets.Info   { return ct.Info(9006, "GSGS_TOLD_NOT") }

func script(text string) *scriptReq {
	req := new(scriptReq)
	req.Text = text
	return req
}

// result returns the text of an answer, or else the code of the refusal.
func result(ack *scriptAck, err error) string {
	if code := packets.CodeOf(err); code != "" {
		return code
	}
	if err != nil {
		return err.Error()
	}
	return ack.Text
}

func run(p *ct.Player, text string) string { return result(ct.Try(p, script(text))) }

func resend(p *ct.Player, seq uint32, text string) string {
	return result(ct.Answer(p, p.Resend(seq, script(text)), script(text)))
}

func journal(t *testing.T, db ct.Database) (entries string) {
	t.Helper()
	err := db.DB(t).QueryRow(t.Context(), `SELECT coalesce(string_agg(entry, ', ' ORDER BY position), '') FROM game.journal`).Scan(&entries)
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

// local starts a server in the test's process, under a fake clock, and logs Ann in.
func local(t *testing.T, settings ...string) (*ct.Local, *ct.Player) {
	t.Parallel()
	s := ct.StartLocal(t, ct.Options{Set: settings})
	return s, s.Login("Ann")
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %.200s, want %v", what, fmt.Sprint(got), wanted)
	}
}
