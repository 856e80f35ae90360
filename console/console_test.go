package console_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/lamina-mmo/lamina/console"
)

// patience is how long a test waits for what must happen.
const patience = 20 * time.Second

// children are what this binary does instead of testing when childVariable names one.
var children = map[string]func(){}

const childVariable = "CONSOLE_TEST_CHILD"

func TestMain(m *testing.M) {
	if child := children[os.Getenv(childVariable)]; child != nil {
		child()
		return
	}
	goleak.VerifyTestMain(m)
}

type player struct {
	ID      int64 `lua:"id,string"`
	Name    string
	MaxHP   uint8
	IdleFor time.Duration
	Secret  string `lua:"-"`
}

func newConsole(timeout time.Duration) *console.Console {
	c := console.New(console.Config{Timeout: timeout, Log: zerolog.Nop()})
	c.Export("players.list", "", "Lists the players.", func() []player {
		return []player{{1<<62 + 1, "민수", 200, 90 * time.Second, "x"}, {2, "a\x1b[2J", 7, 0, "x"}}
	})
	c.Export("players.kick", "name, reason", "Disconnects a player.", func(_ context.Context, name string, reason *string) (bool, error) {
		if name == "nobody" {
			return false, errors.New("100% offline")
		}
		return reason != nil, nil
	})
	c.Export("echo.player", "player", "", func(p player) player { return p })
	c.Export("echo.numbers", "small, big, real", "", func(a int8, b uint64, c float32) (int8, uint64, float32) { return a, b, c })
	c.Export("echo.scores", "scores", "", func(m map[string][]int) map[string][]int { return m })
	c.Export("echo.addr", "addr", "", func(a netip.Addr) netip.Addr { return a })
	c.Export("echo.any", "value", "", func(v any) any { return v })
	c.Export("json", "value", "", json.Marshal)
	c.Export("crash", "", "", func() { panic("a bug") })
	return c
}

// socketPath avoids t.TempDir, whose paths can be too long for a socket.
func socketPath(t *testing.T) string {
	dir, err := os.MkdirTemp("", "console")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "s")
}

func serve(t *testing.T, c *console.Console) (path string) {
	path = socketPath(t)
	listener, err := c.Listen(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return path
}

func dial(t *testing.T, path string) *console.Client {
	client, err := console.Dial(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func eval(t *testing.T, client *console.Client, code string) (string, error) {
	var out strings.Builder
	err := client.Eval(t.Context(), "test", code, &out)
	return out.String(), err
}

func wantOutputs(t *testing.T, client *console.Client, cases map[string]string) {
	t.Helper()
	for code, want := range cases {
		if got, err := eval(t, client, code); err != nil || got != want {
			t.Errorf("%s\ngot  %q, %v\nwant %q", code, got, err, want)
		}
	}
}

func wantErrors(t *testing.T, client *console.Client, cases map[string]string) {
	t.Helper()
	for code, want := range cases {
		if _, err := eval(t, client, code); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200s\ngot  %.200v\nwant %q", code, err, want)
		}
	}
}

func TestOutput(t *testing.T) {
	wantOutputs(t, dial(t, serve(t, newConsole(patience))), map[string]string{
		``:                                "",
		`x = 1`:                           "",
		`1 + 1 -- two`:                    "2\n",
		`print()`:                         "\n",
		`print("a", nil, true, "\255")`:   "a\tnil\ttrue\t\xff\n",
		`1e15, 1e20, 1234567.5, 0.1`:      "1000000000000000\t100000000000000000000\t1234567.5\t0.1\n",
		"#!/usr/bin/env lamina\nprint(3)": "3\n",
		`{}`:                              "{}\n",
		`{"a", "b"}`:                      "1  a\n2  b\n",
		`{online = 3, queues = {1, db = 2, ["a b"] = "c"}}`: "online  3\nqueues  {1, db = 2, [\"a b\"] = \"c\"}\n",
		`{{a = 1}, {b = 2}}`:                                          "a  b\n1  -\n-  2\n",
		`local t = {} t.t = t return t`:                               "t  {t = {t = {t = {t = {...}}}}}\n",
		`setmetatable({}, {__tostring = function() return "me" end})`: "me\n",
		`players.list()`: "" +
			"id                   name        max_hp  idle_for\n" +
			"4611686018427387905  민수        200     1m30s\n" +
			"2                    \"a\\x1b[2J\"  7       0s\n",
		`help("players")`: "" +
			"help([topic])                 Lists the functions, or those whose names start with topic, as in help(\"players\").\n" +
			"players.kick(name, [reason])  Disconnects a player.\n" +
			"players.list()                Lists the players.\n",
	})
}

func TestConversions(t *testing.T) {
	wantOutputs(t, dial(t, serve(t, newConsole(patience))), map[string]string{
		`players.kick("a"), players.kick("a", nil), players.kick("a", "why")`: "false\tfalse\ttrue\n",
		`echo.player{id = "9007199254740993", idle_for = "90m"}`:              "id        9007199254740993\nname      \"\"\nmax_hp    0\nidle_for  1h30m0s\n",
		`type(players.list()[2].id), players.list()[1].secret`:                "string\tnil\n",
		`echo.numbers(-128, "18446744073709551615", 0.5)`:                     "-128\t18446744073709551615\t0.5\n",
		`echo.scores{b = {1, 2}, a = {}}`:                                     "a  {}\nb  {1, 2}\n",
		`echo.player{idle_for = "7d"}.idle_for`:                               "168h0m0s\n",
		`echo.addr("::1")`:                                                    "::1\n",
		`echo.any(nil), echo.any(false), echo.any{x = {1, "y"}}`:              "nil\tfalse\t{x = {1, \"y\"}}\n",
		`json{1, "a", {b = true}, {}}`:                                        "[1,\"a\",{\"b\":true},{}]\n",
	})
}

func TestErrorsNameLineFunctionAndParameter(t *testing.T) {
	wantErrors(t, dial(t, serve(t, newConsole(patience))), map[string]string{
		"x = 1\nerror('no')":                     "test:2: no",
		"#!lamina\nx = = 1":                      `test:2: syntax error near "="`,
		"if x then\n":                            "test:1: syntax error at the end of the input",
		"\nbreak":                                "test:2: no loop to break",
		`error{code = 7}`:                        "{code = 7}",
		"\nplayers.kick('nobody')":               "test:2: players.kick: 100% offline",
		`players.kick()`:                         "players.kick: parameter name is missing; call it as players.kick(name, [reason])",
		`players.kick("a", 5)`:                   "players.kick: parameter reason: want a string, got 5",
		`players.kick("\255")`:                   "parameter name: want valid UTF-8",
		`players.kick("a", "b", "c")`:            "too many arguments",
		`echo.numbers(128, 0, 0)`:                "parameter small: want a whole number from -128 to 127, got 128",
		`echo.numbers(1.5, 0, 0)`:                "parameter small: want a whole number",
		`echo.numbers(0, -1, 0)`:                 "parameter big: want a whole number from 0 to",
		`echo.numbers(0, 2^53, 0)`:               "write it as a string",
		`echo.numbers(0, 0, 1e39)`:               "parameter real: want a finite number",
		`echo.player{rank = "a"}`:                `at ["rank"]: no such field; there are [id name max_hp idle_for]`,
		`echo.player{idle_for = 90}`:             `want a duration such as`,
		`echo.scores{a = {1, nil, 3}}`:           "want a list",
		`echo.addr("here")`:                      "parameter addr: ParseAddr",
		`echo.any(0/0)`:                          "finite",
		`echo.any(print)`:                        "parameter value: want nil, a boolean",
		`echo.any{1, x = 2}`:                     "want a list",
		`local t = {} t.t = t echo.any(t)`:       "contains itself",
		"\nplayers.kik('a')":                     "test:2: there is no function players.kik; did you mean players.kick?",
		`player.kick("a")`:                       "there is no table player; did you mean players?",
		`kick("a")`:                              "there is no function kick; did you mean players.kick?",
		`zzzzzz()`:                               "there is no function zzzzzz; help() lists",
		`local f = unset f()`:                    "attempt to call a non-function",
		`players.kick("a", resaon)`:              "test:1: players.kick: there is no variable resaon",
		"\necho.any(flase) x = 1":                "test:2: echo.any: there is no variable flase",
		`crash()`:                                "crash: panic: a bug",
		`help("nothing")`:                        "no function's name starts with",
		strings.Repeat(" ", console.MaxScript+1): "over the limit of 1 MiB",
	})
}

func TestANilThatIsMeantIsPassed(t *testing.T) {
	wantOutputs(t, dial(t, serve(t, newConsole(patience))), map[string]string{
		`if not seen then return players.kick("a", nil) end`: "false\n",
		`local why return players.kick("a", why)`:            "false\n",
		`players.kick(who or "a", nil)`:                      "false\n",
	})
}

func TestExportPanicsOnAMisfit(t *testing.T) {
	for _, test := range []struct {
		name, params string
		fn           any
		want         string
	}{
		{"f", "", 5, "want a function"},
		{"a b", "", func() {}, "the name must look like"},
		{"players.kick", "", func() {}, "taken by players.kick"},
		{"players", "", func() {}, "taken by players."},
		{"json.encode", "", func() {}, "taken by json"},
		{"print", "", func() {}, "taken by Lua's own print"},
		{"f", "a", func(int, int) {}, "1 parameters are named, but the function takes 2"},
		{"f", "a", func(...int) {}, "variadic"},
		{"f", "a, b", func(*int, int) {}, "parameter b is required, but follows an optional one"},
		{"f", "a", func(struct{ C chan int }) {}, "parameter a: field C: the type chan int has no form in Lua"},
		{"f", "", func() func() { return nil }, "result 1: the type func() has no form"},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, test.want) {
					t.Errorf("got %q, want %q", got, test.want)
				}
			}()
			newConsole(0).Export(test.name, test.params, "", test.fn)
		}()
	}
}

func TestGlobalsBelongToOneSession(t *testing.T) {
	path := serve(t, newConsole(patience))
	first := dial(t, path)
	wantErrors(t, first, map[string]string{`x = 5 players = nil error("later")`: "later"})
	wantOutputs(t, first, map[string]string{`x`: "5\n"})
	wantOutputs(t, dial(t, path), map[string]string{`x, #players.list()`: "nil\t2\n"})
}

func TestJSON(t *testing.T) {
	client := dial(t, serve(t, newConsole(patience)))
	client.JSON = true
	wantOutputs(t, client, map[string]string{
		`players.list()[1]`:       `{"id":"4611686018427387905","idle_for":"1m30s","max_hp":200,"name":"민수"}` + "\n",
		`print("a") return 1, {}`: "\"a\"\n[1,[]]\n",
		`nil`:                     "null\n",
	})
}

func TestCallIsRecorded(t *testing.T) {
	var records []string
	c := console.New(console.Config{Audit: func(r console.Record) { records = append(records, fmt.Sprint(r.Who, " ", r.Text, " ", r.Err)) }})
	c.Export("add", "a, b", "", func(a, b int) []int { return []int{a + b} })
	who := console.Caller{Who: "ann"}
	if sum, err := c.Call(t.Context(), who, "add", 1.0, 2.0); err != nil || fmt.Sprint(sum) != "[3]" {
		t.Errorf("got %v, %v", sum, err)
	}
	_, _ = c.Call(t.Context(), who, "sub", "x")
	if got, want := strings.Join(records, "; "), `ann add(1, 2) <nil>; ann sub("x") there is no function sub`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
