package console_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"
)

func TestNothingReachesOutside(t *testing.T) {
	wantOutputs(t, dial(t, serve(t, newConsole(patience))), map[string]string{
		`os, io, debug, package, require, dofile, loadfile, load, loadstring, collectgarbage`: strings.Repeat("nil\t", 9) + "nil\n",
	})
}

func TestTimeoutEndsTheCommandButNotTheSession(t *testing.T) {
	client := dial(t, serve(t, newConsole(300*time.Millisecond)))
	wantErrors(t, client, map[string]string{
		"x = 1\nwhile true do end":                                          "test:2: timeout: stopped at the time limit of 300ms",
		`return pcall(function() while true do end end)`:                    "timeout",
		`while true do pcall(function() while true do end end) end`:         "timeout",
		`setmetatable({}, {__tostring = function() while true do end end})`: "timeout",
	})
	wantOutputs(t, client, map[string]string{`x`: "1\n"})
}

func TestUnboundedCallsAreRefused(t *testing.T) {
	wantErrors(t, dial(t, serve(t, newConsole(patience))), map[string]string{
		`("x"):rep(3e8)`:                                                              "string.rep: the result would be over the limit of 4 MiB",
		`("a"):rep(100):find("a*a*a*a*a*a*b")`:                                        "could take too long",
		`("a"):rep(100):match(".-.-.-.-.-.-b")`:                                       "could take too long",
		`("a"):rep(40):gfind(("a?"):rep(40) .. ("a"):rep(40))`:                        "could take too long",
		`("a"):rep(100):gsub("[]a]*[^]]*(%w+)(a*)a+b", "")`:                           "could take too long",
		`("a"):rep(1e6):match("b")`:                                                   "at most 256 KiB",
		`("a"):rep(1e4):gsub(".", ("b"):rep(1e4))`:                                    "string.gsub: the result would be over",
		`("a"):rep(100):gsub(".", {a = ("b"):rep(1e6)})`:                              "string.gsub: the result would be over",
		`("a"):rep(2e5):gsub(".", "b")`:                                               "would take too long",
		`table.concat({1, 2, 3, 4, 5, 6, 7}, ("x"):rep(1e6))`:                         "table.concat: the result would be over",
		`local s = ("x"):rep(1e6) while true do pcall(print, s) end`:                  "output limit of 8 MiB",
		`local function f() return 1 + f() end f()`:                                   "stack overflow",
		`local t = {1} for i = 1, 12 do t = {t, t, t, t, t, t, t, t} end echo.any(t)`: "more than 100000 values",
	})
}

func TestOrdinaryCallsPassTheGuards(t *testing.T) {
	wantOutputs(t, dial(t, serve(t, newConsole(patience))), map[string]string{
		`(("word "):rep(200) .. "2031-04-05T06:07:08"):match("(%d+)-(%d+)-(%d+)T(%d+):(%d+):(%d+)")`: "2031\t04\t05\t06\t07\t08\n",
		`local n = 0 for _ in ("a line\n"):rep(1e4):gmatch("[^\n]+") do n = n + 1 end return n`:      "10000\n",
		`("  a b "):match("^%s*(.-)%s*$")`:                                           "a b\n",
		`("a=1 b=2"):gsub("(%w)=(%w)", function(k, v) return v .. k end)`:            "1a 2b\t2\n",
		`("ab"):gsub(".", {a = "x"})`:                                                "xb\t2\n",
		`("a"):rep(1e6):find(".-.-b", 1, true)`:                                      "nil\n",
		`local t = {} for i = 1, 2e4 do t[i] = "x" end return #table.concat(t, ",")`: "39999\n",
		`local t = {} t[6e7] = 1 return t[6e7]`:                                      "1\n",
	})
}

func TestGrowingMemoryResetsTheSession(t *testing.T) {
	client := dial(t, serve(t, newConsole(patience)))
	wantErrors(t, client, map[string]string{
		`t = {} local s = ("x"):rep(1e6) for i = 1, 600 do t[i] = s .. i end while true do end`: "MiB of memory",
	})
	wantOutputs(t, client, map[string]string{`t, #players.list()`: "nil\t2\n"})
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
