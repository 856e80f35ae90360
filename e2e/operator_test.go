package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/internal/testkit/generated"
)

func goldOf(p *ct.Player) int64 { return ct.Call(p, &gamepb.CLGS_PROFILE_REQ{}).Gold }

func comesToShow(t *testing.T, m *ct.Member, code, text string) {
	t.Helper()
	ct.Eventually(t, code+" shows "+text, func() bool { return strings.Contains(m.Eval(t, code), text) })
}

func TestACommandOnAllServers(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	out, err := c.Center.Console("--all", "-e", "server.stats().id").Output()
	want(t, "the error", err, nil)
	want(t, "the output", string(out), "== server-1\nserver-1\n== server-2\nserver-2\n")
	want(t, "nested", c.Center.Eval(t, `cluster.each("cluster.each('1')")[1].error`), "code:1: cluster.each: it cannot be used inside cluster.each")
	comesToShow(t, c.Center, `audit.list()`, "cluster.each from center-1")
	want(t, "a value that JSON lacks", c.Center.Eval(t, `cluster.each("1/0")[1].value`), "+Inf")

	c.Servers[1].Kill()
	out, err = c.Servers[0].Console("--all", "--json", "-e", "{n = 1}").Output()
	if err == nil || !strings.HasPrefix(string(out), `[{"server":"server-1","value":{"n":1}},{"error":"unreachable: `) {
		t.Errorf("got %s, %v", out, err)
	}
}

// A scriptFolder is the console.scripts of a test's servers.
type scriptFolder string

func (dir scriptFolder) write(t *testing.T, name, code string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(string(dir), name), []byte(code), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestScriptHooks(t *testing.T) {
	t.Parallel()
	dir := scriptFolder(t.TempDir())
	const hooks = `
		on("login", function(e)
			if e.player == "Hog" then local s = "x" while true do s = s .. s end end
			flags.set("login", VERSION .. e.player)
		end)
		on("leave", function(e) flags.set("leave", e.player) end)
		on("gift", function(e) flags.set("gift", e.player .. e.data.gold .. e.data.to) end)`
	dir.write(t, "hooks.lua", `VERSION = "old "`+hooks)
	c := ct.Start(t, ct.Options{Servers: 1, Set: []string{"console.scripts=" + string(dir), "console.memory_bytes=134217728", "console.timeout=40s"}})
	server := c.Servers[0]

	server.Login(t, "Hog")
	ann := server.Login(t, "Ann")
	comesToShow(t, server, `flags.get("login")`, "old Ann")
	comesToShow(t, server, `scripts.list()[1].last_error`, "hooks.lua: on login of Hog: stopped at the memory limit")
	comesToShow(t, server, `audit.list(1000)`, "hooks.lua: on login of Ann")

	dir.write(t, "hooks.lua", "VERSION = 'new '\nx = = 1")
	comesToShow(t, server, `scripts.list()[1].load_error`, "hooks.lua:2: syntax error")
	failsWith(t, server, `scripts.reload()`, "hooks.lua:2:")
	ct.Call(ann, gift("Hog", 7))
	comesToShow(t, server, `flags.get("gift")`, "Ann7Hog")

	dir.write(t, "hooks.lua", `VERSION = "new "`+hooks)
	comesToShow(t, server, `scripts.list()[1].load_error`, "nil")
	server.Login(t, "Bob")
	server.Eval(t, `players.kick("Ann")`)
	comesToShow(t, server, `flags.get("login"), flags.get("leave")`, "new Bob\tAnn")

	weekend, err := os.ReadFile("../game/scripts/double_gold.lua")
	if err != nil {
		t.Fatal(err)
	}
	for _, day := range []struct {
		name, flag string
		gold       int64
	}{{"Saturday", "2", 2000}, {"Monday", "1", 1000}} {
		dir.write(t, "gold.lua", `function clock.now() return {weekday = "`+day.name+`"} end `+string(weekend))
		comesToShow(t, server, `flags.get("gold_rate")`, day.flag)
		server.Login(t, day.name)
		want(t, "gold at the second login on "+day.name, goldOf(server.Login(t, day.name)), day.gold)
	}
	want(t, "faults in the ledger", server.Eval(t, `#game.audit()`), "0")

	if err := os.Remove(filepath.Join(string(dir), "hooks.lua")); err != nil {
		t.Fatal(err)
	}
	comesToShow(t, server, `#scripts.list()`, "1")

	dir.write(t, "loop.lua", `flags.set("loop", cluster.each("scripts.reload()")[1].error)`)
	comesToShow(t, server, `flags.get("loop")`, "a script cannot reload the scripts")
	want(t, "an operator's reload", c.Center.Eval(t, `cluster.each("#scripts.reload()")[1].value`), "2")
}

func TestSchedulesWithoutACenter(t *testing.T) {
	t.Parallel()
	dir := scriptFolder(t.TempDir())
	c := ct.Start(t, ct.Options{Set: []string{"console.scripts=" + string(dir)}})
	c.Center.Kill()
	// The jobs' history shows whether a run was made twice.
	c.Exec(t, `CREATE TABLE dues (due timestamptz);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.dues VALUES (NEW.scheduled); RETURN NULL; END';
		CREATE TRIGGER note AFTER INSERT ON lamina.jobs FOR EACH ROW EXECUTE FUNCTION note()`)
	dir.write(t, "tick.lua", `
		schedule.cluster("one", "100ms", function() clock.now() end)
		schedule.server("all", "100ms", function() clock.now() end)`)
	const runs = `SELECT count(*) FROM lamina.audit WHERE command = 'tick.lua: schedule ' || $1 AND member LIKE $2`
	ct.Eventually(t, "both servers have run theirs", func() bool {
		return c.Int(t, runs, "all", "server-1") >= 5 && c.Int(t, runs, "all", "server-2") >= 5 && c.Int(t, runs, "one", "%") >= 5
	})
	made := c.Int(t, runs, "one", "%")
	if times := c.Int(t, `SELECT count(DISTINCT due) FROM dues`); made > times {
		t.Errorf("%d runs for %d times", made, times)
	}

	// This is how a cluster finds a schedule after it has been down for three years.
	c.Exec(t, `INSERT INTO lamina.jobs (kind, calendar, scheduled, due)
		SELECT 'lua late.lua reset', '@yearly', missed, missed FROM (SELECT now() - interval '3 years') AS t (missed)`)
	dir.write(t, "late.lua", `schedule.cluster("reset", "@yearly", function() error("it is broken") end)`)
	const late = `jobs.list("%s", "lua late.lua reset")`
	comesToShow(t, c.Servers[0], fmt.Sprintf(late, "failed"), "it is broken")
	want(t, "runs that were made up", c.Servers[0].Eval(t, "#"+fmt.Sprintf(late, "failed")), "1")
	want(t, "the next run", c.Servers[0].Eval(t, fmt.Sprintf(late, "waiting")+"[1].due:sub(5)"), "-01-01T00:00:00Z")
}

func TestManualIsCurrent(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 1})
	onServer, onCenter := strings.Split(c.Servers[0].Eval(t, `help()`), "\n"), strings.Split(c.Center.Eval(t, `help()`), "\n")
	where := map[string]string{}
	for i, lines := range [][]string{onServer, onCenter} {
		for _, line := range lines {
			usage, help, _ := strings.Cut(line, "  ")
			row := "| `" + usage + "` | " + generated.Cell(strings.TrimSpace(help))
			if where[row] != "" {
				where[row] = "any node"
			} else {
				where[row] = []string{"a game server", "a center"}[i]
			}
		}
	}
	table := "\n| function | does | on |\n|---|---|---|\n"
	for _, row := range slices.Sorted(maps.Keys(where)) {
		table += row + " | " + where[row] + " |\n"
	}
	generated.Check(t, "../docs/reference/functions.md", table)
}
