package studio

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	"github.com/lamina-mmo/lamina/internal/harness/launcher"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
)

const patience = 2 * time.Minute

// codeBlock matches a fenced block, and the last line of text before it.
var codeBlock = regexp.MustCompile("(?m)^(.*)\n\n```(\\w+)\n((?s:.*?))```$")

// The instructions that the guide puts before its code.
var (
	create      = regexp.MustCompile("^(?:Create `(.+)`|Replace `(.+)` with):$")
	addAfter    = regexp.MustCompile("^In `(.+)`, after `(.+)`, add:$")
	replaceLine = regexp.MustCompile("^In `(.+)`, replace `(.+)` with:$")
	addAtEnd    = regexp.MustCompile("^At the end of `(.+)`, add:$")
)

// follow applies every block of a page that is not shell commands, and checks that the game then compiles.
func (g game) follow(page string) {
	text, err := os.ReadFile(page)
	check(g.t, err)
	languages := map[string]bool{}
	for _, block := range codeBlock.FindAllStringSubmatch(string(text), -1) {
		instruction, language, code := block[1], block[2], block[3]
		languages[language] = true
		if m := create.FindStringSubmatch(instruction); m != nil {
			g.write(m[1]+m[2], code)
		} else if m := addAtEnd.FindStringSubmatch(instruction); m != nil {
			g.write(m[1], g.read(m[1])+"\n"+code)
		} else if m := addAfter.FindStringSubmatch(instruction); m != nil {
			g.edit(m[1], m[2]+"\n", m[2]+"\n"+code)
		} else if m := replaceLine.FindStringSubmatch(instruction); m != nil {
			g.edit(m[1], m[2]+"\n", strings.TrimLeft(code, "\t"))
		} else if language != "sh" {
			g.t.Fatalf("%s: cannot follow %q", page, instruction)
		}
	}
	// With the handlers in place first, gen runs while the game does not compile.
	if languages["sql"] || languages["proto"] {
		g.run("make", "gen")
	}
	if languages["go"] {
		g.run("go", "vet", ".")
	}
}

// runGuideTests runs the game's tests, and checks that each one that the guide shows is among them.
func (g game) runGuideTests(pages []string) {
	out := g.run("go", "test", "-v", ".")
	for _, page := range pages {
		text, err := os.ReadFile(page)
		check(g.t, err)
		for _, test := range regexp.MustCompile(`func (Test\w+)`).FindAllStringSubmatch(string(text), -1) {
			if !strings.Contains(out, "--- PASS: "+test[1]) {
				g.t.Errorf("%s did not run:\n%s", test[1], out)
			}
		}
	}
}

// release ships the version that the guide's last page makes, under robots, by the steps of that page.
func (g game) release(page string) {
	cluster, _ := g.dev("--set", "game.brew_time=1s")
	g.follow(page)
	g.run("go", "build", "-o", "bin/second", ".")
	stopRobots := g.startRobots(cluster)

	g.run("bin/second", "migrate", "up", "--database-url", cluster.DatabaseURL)
	g.awaitPayment(cluster, "other") // from the old servers
	for _, server := range slices.Concat(cluster.Centers, cluster.Servers) {
		check(g.t, launcher.Signal(server.PID, syscall.SIGTERM))
		g.await("the old node has ended", func() bool { return launcher.Signal(server.PID, 0) != nil })
		next := &launcher.Node{Binary: filepath.Join(g.dir, "bin", "second"), Role: server.Command[1], Admin: server.Admin, Config: server.Command[len(server.Command)-1]}
		next.ID, next.LogFile = server.ID, filepath.Join(g.t.TempDir(), "log")
		check(g.t, next.Start())
		g.t.Cleanup(next.Kill)
		check(g.t, next.AwaitReady(g.t.Context(), patience))
	}
	g.awaitPayment(cluster, "dig")
	stopRobots()

	if out := g.run("bin/mine", "migrate", "up", "--database-url", cluster.DatabaseURL); !strings.Contains(out, "the database keeps its routines") {
		g.t.Errorf("the old binary says:\n%s", out)
	}
	g.checkRobots(cluster)
	check(g.t, os.Rename(filepath.Join(g.dir, "bin", "second"), filepath.Join(g.dir, "bin", "mine")))
}

// checkRobots plays the guide's scenario for pushes, and sees that a load test finds a database that is wrong.
func (g game) checkRobots(cluster devcluster.Cluster) {
	load := []string{"loadtest", "--addr", strings.Join(cluster.Addrs(), ","), "--robots", "4", "--duration", "1s"}
	if out := g.run("bin/mine", append(load, "--scenario", "brewer")...); !strings.Contains(out, "brewed") {
		g.t.Errorf("the brewers report:\n%s", out)
	}
	// The game's tables are not in this database.
	wrong := strings.Replace(cluster.DatabaseURL, "/lamina?", "/postgres?", 1)
	if out, err := g.try("bin/mine", append(load, "--database-url", wrong)...); err == nil || !strings.Contains(out, "game.purses") {
		g.t.Errorf("with the wrong database, the robots report %v:\n%s", err, out)
	}
}

// startRobots returns once they play. stop fails the test if they have had an error or a loss.
func (g game) startRobots(cluster devcluster.Cluster) (stop func()) {
	robots := exec.CommandContext(g.t.Context(), "bin/mine", "loadtest", "--addr", strings.Join(cluster.Addrs(), ","), "--robots", "50", "--duration", "10m",
		"--database-url", cluster.DatabaseURL, "--json", "-")
	var report, summary strings.Builder
	robots.Dir, robots.Stdout, robots.Stderr = g.dir, &report, &summary
	check(g.t, robots.Start())
	g.await("the robots play", func() bool { return g.holds(cluster, "SELECT count(*) >= 50 FROM game.purses") })
	return func() {
		check(g.t, robots.Process.Signal(os.Interrupt))
		_ = robots.Wait() // The status says only that the run was cut short.
		var totals struct{ Requests, Errors, Lost int }
		if err := json.Unmarshal([]byte(report.String()), &totals); err != nil || totals.Requests == 0 || totals.Errors+totals.Lost > 0 {
			g.t.Errorf("the robots report %+v, %v:\n%s", totals, err, &summary)
		}
	}
}

func (g game) awaitPayment(cluster devcluster.Cluster, reason string) {
	g.t.Helper()
	g.await("gold is paid for the reason "+reason, func() bool {
		return g.holds(cluster, "SELECT EXISTS (SELECT FROM game.payments WHERE reason = $1)", reason)
	})
}

func (g game) holds(cluster devcluster.Cluster, query string, args ...any) (holds bool) {
	conn, err := pgx.Connect(g.t.Context(), cluster.DatabaseURL)
	check(g.t, err)
	defer conn.Close(context.Background())
	check(g.t, conn.QueryRow(g.t.Context(), query, args...).Scan(&holds))
	return holds
}

func (g game) await(what string, done func() bool) {
	g.t.Helper()
	check(g.t, wait.Until(g.t.Context(), patience, func() error {
		if !done() {
			return errors.New("gave up waiting until " + what)
		}
		return nil
	}))
}
