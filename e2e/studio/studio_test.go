// Package studio does what a studio does first, outside this module: `lamina new`,
// the guide, and the edit loop.
package studio

import (
	"context"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/cli"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	"github.com/lamina-mmo/lamina/internal/testkit/browsertest"
	"github.com/lamina-mmo/lamina/internal/testkit/transcript"
	"github.com/lamina-mmo/lamina/server"
)

// commandVariable tells the test binary to be lamina, which saves building that.
const commandVariable = "STUDIO_TEST_COMMAND"

var screenshot = flag.String("screenshot", "", "a file to write a picture of the page to")

func TestMain(m *testing.M) {
	if os.Getenv(commandVariable) != "" {
		cli.Main(server.Game{})
		return
	}
	m.Run()
}

func TestANewGameFollowsTheGuide(t *testing.T) {
	if _, err := exec.LookPath("npm"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("this test needs Node")
	}
	g := newGame(t)
	g.run("make", "gen", "ARGS=--check")
	if out, err := g.try("go", "tool", "lamina", "migrate", "up", "--database-url", "postgres://unused"); err == nil || !strings.Contains(out, "go run . migrate up") {
		t.Errorf("Lamina's own binary has not refused to migrate in a game's folder: %v\n%s", err, out)
	}
	pages, err := filepath.Glob("../../docs/guide/*.md")
	check(t, err)
	release := pages[len(pages)-1]
	for _, page := range pages[:len(pages)-1] {
		g.follow(page)
	}
	g.run("make", "build")
	g.runGuideTests(pages)
	if files := g.run("sh", "-c", "gofmt -l *.go"); files != "" {
		t.Errorf("not formatted: %s", files)
	}
	_, err = settings.Load(filepath.Join(g.dir, "production.toml"), nil, []string{"database.url=postgres://unused", "cluster.secret=0123456789abcdef"})
	check(t, err)
	g.run("bin/mine", "data", "data")

	t.Run("play", func(t *testing.T) { game{t, g.dir}.play() })
	t.Run("release", func(t *testing.T) { game{t, g.dir}.release(release) })
	t.Run("watch", func(t *testing.T) { game{t, g.dir}.watch() })
}

func (g game) play() {
	cluster, _ := g.dev()
	loadtest := []string{"loadtest", "--addr", strings.Join(cluster.Addrs(), ","), "--robots", "10", "--duration", "1s"}
	if report := g.run("bin/mine", append(loadtest, "--scenario", "shopper")...); !strings.Contains(report, "buy") {
		g.t.Errorf("the game's own robots did not play:\n%s", report)
	}
	// Nothing of the reference game is in this binary.
	g.write("hp.lua", `function turn(robot) robot:request("CLGS_UPDATE_HP_REQ", {}) end`)
	g.fails("is not a request of this game", append(loadtest, "--script", "hp.lua")...)
	g.fails(`unknown scenario "world"`, append(loadtest, "--scenario", "world")...)
	g.run("bin/mine", "console", "--socket", cluster.Servers[0].Console, "-e", `data.load("data")`)

	tab := browsertest.Start(g.t).Open(cluster.Page)
	tab.Click("button", "Dig")
	tab.See("#status", "You have 1 gold.")
	tab.Click("button", "Claim the daily reward")
	tab.See("#status", "You got 250 gold, and have 251.")
	if *screenshot != "" {
		tab.Screenshot(*screenshot)
	}
	tab.Click("button", "Claim the daily reward")
	tab.See("#status", "come back tomorrow")
}

func TestAGameWithoutAPageNeedsNoNode(t *testing.T) {
	g := newGame(t, "--no-page")
	g.run("go", "vet", ".")
	if out, err := g.try("go", "run", ".", "dev", "--port", "0", "--robots", "1"); err == nil || !strings.Contains(out, "this game has none") {
		t.Errorf("robots in a game without a world: %v\n%s", err, out)
	}
	if out := g.run("sh", "-c", "gofmt -l *.go; ls; make -n gen build"); strings.Contains(out, "web") || strings.Count(out, "main.go") != 1 {
		t.Errorf("the page has left traces, or main.go is not formatted:\n%s", out)
	}
}

// A game is the folder that `new` wrote.
type game struct {
	t   *testing.T
	dir string
}

func newGame(t *testing.T, flags ...string) game {
	self, err := os.Executable()
	check(t, err)
	g := game{t, filepath.Join(t.TempDir(), "my game")}
	write := exec.Command(self, append([]string{"new", g.dir, "--module", "example.com/mine", "--lamina", "../.."}, flags...)...)
	write.Env = append(os.Environ(), commandVariable+"=1")
	if out, err := write.CombinedOutput(); err != nil || strings.Contains(string(out), "without its web page") {
		t.Fatalf("new: %v\n%s", err, out)
	}
	return g
}

func (g game) try(program string, args ...string) (string, error) {
	command := exec.CommandContext(g.t.Context(), program, args...)
	command.Dir = g.dir
	began := time.Now()
	out, err := command.CombinedOutput()
	g.t.Log(time.Since(began).Round(time.Millisecond), program, args)
	return string(out), err
}

func (g game) run(program string, args ...string) string {
	g.t.Helper()
	out, err := g.try(program, args...)
	if err != nil {
		g.t.Fatalf("%s %s: %v\n%s", program, args, err, out)
	}
	return out
}

func (g game) fails(why string, args ...string) {
	g.t.Helper()
	if out, err := g.try("bin/mine", args...); err == nil || !strings.Contains(out, why) {
		g.t.Errorf("%s: got %v, want a failure with %q:\n%s", args, err, why, out)
	}
}

func (g game) write(file, text string) {
	path := filepath.Join(g.dir, file)
	check(g.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
}

func (g game) read(file string) string {
	text, err := os.ReadFile(filepath.Join(g.dir, file))
	check(g.t, err)
	return string(text)
}

// edit replaces text that a file has once.
func (g game) edit(file, old, replacement string) {
	g.t.Helper()
	if n := strings.Count(g.read(file), old); n != 1 {
		g.t.Fatalf("%s has %q %d times", file, old, n)
	}
	g.write(file, strings.Replace(g.read(file), old, replacement, 1))
}

func (g game) dev(flags ...string) (devcluster.Cluster, *transcript.Buffer) {
	output := new(transcript.Buffer)
	g.t.Cleanup(func() {
		if g.t.Failed() {
			g.t.Log(output)
		}
	})
	ctx, cancel := context.WithTimeout(g.t.Context(), time.Minute)
	defer cancel()
	cluster, err := devcluster.Start(ctx, devcluster.Options{
		Binary: filepath.Join(g.dir, "bin", "mine"), Dir: g.t.TempDir(), Output: output,
		Flags: append(flags, "--config", "lamina.toml"), Prepare: func(cmd *exec.Cmd) { cmd.Dir = g.dir },
	})
	check(g.t, err)
	g.t.Cleanup(func() { check(g.t, cluster.Stop()) })
	if settings := g.run("cat", cluster.Servers[0].Command[len(cluster.Servers[0].Command)-1]); !strings.Contains(settings, "requests_per_second = 50\n") {
		g.t.Errorf("lamina.toml did not reach the server:\n%s", settings)
	}
	return cluster.Cluster, output
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
