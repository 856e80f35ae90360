package e2e

import (
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/internal/testkit/ptytest"
)

func TestConsoleOnATerminal(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 1, Set: []string{"console.timeout=1h"}})
	server := c.Servers[0]
	ann := server.Login(t, "Ann")
	const prompt = "lua> "

	term := ptytest.Open(t, server.Console())
	term.Press("", prompt)
	term.Press("players.lis\t)\r", "name", "Ann", prompt)
	term.Press("for i = 1, 2 do\r", "...> ")
	term.Press("print(game.grant('Ann', 5, 'test'))\rend\r", "1005", "1010", prompt)
	term.Press("players.kik('Ann')\r", "input:1: there is no function players.kik; did you mean players.kick?", prompt)
	term.Press("print(6 * 7) string.find(('a'):rep(200), 'a*a*a*a*a*a*a*a*b')\r", "42\r\n")
	want(t, "gold, while a pattern runs", goldOf(ann), 1010)
	term.Press("\x03", "interrupted", prompt)
	term.Press("#game.audit() + 1230\r", "\n1230\r\n", prompt)
	term.Press("\x04")
	term.WantCleanEnd()

	term = ptytest.Open(t, server.Console())
	term.Press("", prompt)
	term.Press("\x1b[A\r", "\n1230\r\n", prompt) // the last run's history

	term.Press("print(6 * 8) string.find(('a'):rep(200), 'a*a*a*a*a*a*a*a*b')\r", "48\r\n")
	interpreters := childrenOf(server.PID())
	if len(interpreters) == 0 {
		t.Fatal("the server has no interpreter")
	}
	server.Kill()
	for _, pid := range interpreters {
		ct.Eventually(t, "the interpreter dies with its server", func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

func childrenOf(parent int) (pids []string) {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		if fields := strings.Fields(string(stat)); len(fields) > 3 && fields[3] == strconv.Itoa(parent) {
			pids = append(pids, fields[0])
		}
	}
	return pids
}

func TestTheConsoleWorksThroughAStopsDrain(t *testing.T) {
	t.Parallel()
	dir := scriptFolder(t.TempDir())
	dir.write(t, "hooks.lua", `on("leave", function(e) flags.set("left_" .. e.player, true) end)`)
	c := ct.Start(t, ct.Options{Set: []string{"console.scripts=" + string(dir), "server.move_timeout=5m", "server.drain_timeout=10m"}})
	one, two := c.Servers[0], c.Servers[1]
	ann, slow := one.Login(t, "Ann"), one.Login(t, "Slow")

	one.Interrupt()
	redirectedTo(t, ann, two)
	two.Resume(ann)
	comesToShow(t, two, `flags.get("left_Ann")`, "true")
	comesToShow(t, two, `audit.list(1000)`, "hooks.lua: on leave of Ann")
	want(t, "cluster.each", two.Eval(t, `cluster.each("server.stats().id")[1].value`), one.ID)

	redirectedTo(t, slow, two)
	two.Resume(slow)
	want(t, "exit status", one.Wait(), 0)
}

func TestAuditWithTheDatabaseDown(t *testing.T) {
	t.Parallel()
	database := pgtest.Private(t)
	c := ct.Start(t, ct.Options{Servers: 1, DatabaseURL: database.URL()})
	server := c.Servers[0]
	const recorded = `SELECT count(*) FROM lamina.audit WHERE command = $1 AND outcome LIKE $2`

	database.Kill()
	want(t, "a command without the database", server.Eval(t, `server.stats().online`), "0")
	failsWith(t, server, "error('a\\0b')", "test:1:")
	database.Restart()
	ct.Eventually(t, "the records are stored", func() bool { return c.Int(t, recorded, "error('a\\0b')", "error: test:1:%") == 1 })
	want(t, "records of the first", c.Int(t, recorded, "server.stats().online", "ok"), 1)

	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	want(t, "the list", server.Eval(t, `local r = audit.list(1, audit.list(1)[1].id)[1] print(r.who, r.member, r.source, r.calls)`),
		me.Username+"\tserver-1\tsocket\tserver.stats")
}
