package console_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/console"
)

func TestNothingReachesOutside(t *testing.T) {
	wantOutputs(t, dial(t, serve(t, newConsole(patience))), map[string]string{
		`os, io, debug, package, require, dofile, loadfile, load, loadstring, collectgarbage`: strings.Repeat("nil\t", 9) + "nil\n",
	})
}

func TestRunawaysThatStopKeepTheSession(t *testing.T) {
	client := dial(t, serve(t, newConsole(300*time.Millisecond)))
	wantErrors(t, client, map[string]string{
		"x = 1\nwhile true do end":                                              "test:2: timeout: stopped at the time limit of 300ms",
		`return pcall(function() while true do end end)`:                        "timeout",
		`while true do pcall(function() while true do end end) end`:             "timeout",
		`setmetatable({}, {__tostring = function() while true do end end})`:     "timeout",
		`while true do pcall(players.list) end`:                                 "timeout",
		`local function f() return f() end f()`:                                 "timeout",
		`local function f() return f() end pcall(f)`:                            "timeout",
		`local function f() return f() end xpcall(f, function(e) return e end)`: "timeout",
	})
	wantOutputs(t, client, map[string]string{`x`: "1\n"})
}

// The loop has a fixed length, so the memory that a traceback would take does not depend on the machine's speed.
// The call of start shows that a closure still has its local variable after the error.
func TestAnErrorAfterManyTailCallsKeepsTheSession(t *testing.T) {
	client := dial(t, serve(t, console.New(console.Config{Timeout: time.Hour, MemoryBytes: 64 << 20})))
	wantErrors(t, client, map[string]string{
		`local left = 2e6 function start() return left end function count(n) if n == 0 then error("the end") end return count(n - 1) end count(left)`: "test:1: the end",
	})
	wantOutputs(t, client, map[string]string{`pcall(count, start())`: "false\ttest:1: the end\n"})
}

func TestProtectedCallsWorkAsInLua(t *testing.T) {
	wantOutputs(t, dial(t, serve(t, newConsole(patience))), map[string]string{
		`pcall(function(...) return ... end, 1, nil, 3)`: "true\t1\tnil\t3\n",
		`pcall(error, {1})`: "false\t{1}\n",
		`pcall(nil)`:        "false\tattempt to call a nil value\n",
		`pcall(setmetatable({}, {__call = function(_, n) return n end}), 2)`:    "true\t2\n",
		`xpcall(function() return 1, 2 end, print)`:                             "true\t1\t2\n",
		`xpcall(function() error("a", 0) end, function(e) return e .. "b" end)`: "false\tab\n",
	})
}

func TestTheConsoleRunsTheMendedLua(t *testing.T) {
	wantOutputs(t, dial(t, serve(t, newConsole(patience))), map[string]string{
		`local a, b = 1, 2 a, b = b, a return a, b`:                                "2\t1\n",
		`local n = 0 local function up() n = n + 1 end pcall(error) up() return n`: "1\n",
		`tonumber("2e3"), string.format("%.1f", "2.5"), 0.1 + 0.2 .. ""`:           "2000\t2.5\t0.3\n",
		`pcall(players.kick, "nobody")`:                                            "false\tplayers.kick: 100% offline\n",
	})
}

func TestAPatternIsKilled(t *testing.T) {
	client := dial(t, serve(t, newConsole(300*time.Millisecond)))
	wantErrors(t, client, map[string]string{
		`x = 1 string.find(("a"):rep(200), "a*a*a*a*a*a*a*a*b")`: "time limit of 300ms; the session's globals are gone",
	})
	wantOutputs(t, client, map[string]string{`x, #players.list()`: "nil\t2\n"})
}

func TestGrowingMemoryIsKilled(t *testing.T) {
	c := console.New(console.Config{Timeout: patience, MemoryBytes: 128 << 20})
	client := dial(t, serve(t, c))
	const want = "test: stopped at the memory limit of 128 MiB; the session's globals are gone"
	wantErrors(t, client, map[string]string{
		`s = "x" while true do s = s .. s end`:                                      want,
		`t = {1} while true do for i = 1, #t do t[#t + 1] = ("x"):rep(1e4) end end`: want,
		`pcall(string.rep, "x", 1e11)`:                                              want,
	})
	wantOutputs(t, client, map[string]string{`s, t`: "nil\tnil\n"})
}

func TestWhatReachesTheServerIsBounded(t *testing.T) {
	wantErrors(t, dial(t, serve(t, newConsole(patience))), map[string]string{
		`local s = ("x"):rep(1e6) while true do pcall(print, s) end`:                  "output limit of 8 MiB",
		`local function f() return 1 + f() end f()`:                                   "stack overflow",
		`local t = {1} for i = 1, 12 do t = {t, t, t, t, t, t, t, t} end echo.any(t)`: "more than 100000 values",
		`local s = ("x"):rep(1e6) echo.any{s, s, s, s, s}`:                            "more than 4 MiB of strings",
	})
}

func TestInterpretersAreBounded(t *testing.T) {
	c := newConsole(patience)
	var session *console.Session
	for range 32 {
		session = c.NewSession(console.Caller{})
		defer session.Close()
		if err := session.Run(t.Context(), "test", "", io.Discard); err != nil {
			t.Fatal(err)
		}
	}
	client := dial(t, serve(t, c))
	wantErrors(t, client, map[string]string{`1`: "32 interpreters are running already"})
	session.Close()
	wantOutputs(t, client, map[string]string{`1`: "1\n"})
}

func TestCancelDisconnectAndCloseStopACommand(t *testing.T) {
	for _, how := range []string{"cancel", "disconnect", "close"} {
		t.Run(how, func(t *testing.T) {
			started, stopped := make(chan struct{}), make(chan struct{})
			c, path := newConsole(time.Hour), socketPath(t)
			c.Export("wait", "", "", func(ctx context.Context) {
				close(started)
				<-ctx.Done()
				close(stopped)
			})
			listener, err := c.Listen(path)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = listener.Close() }()
			client := dial(t, path)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() {
				<-started
				map[string]func(){"cancel": cancel, "disconnect": client.Close, "close": func() { _ = listener.Close() }}[how]()
			}()
			if err := client.Run(ctx, "test", "x = 1 wait() while true do end", io.Discard); err == nil {
				t.Error("the command succeeded")
			}
			select {
			case <-stopped:
			case <-time.After(patience):
				t.Fatal("the command still runs")
			}
			if how == "cancel" {
				wantOutputs(t, client, map[string]string{`x`: "1\n"})
			}
		})
	}
}
