// Package studio does what a studio does first, outside this module: `lamina new`,
// and then the tutorial.
package studio

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/cli"
	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	"github.com/lamina-mmo/lamina/internal/testkit/browsertest"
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

func TestANewGameFollowsTheTutorial(t *testing.T) {
	if _, err := exec.LookPath("npm"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("this test needs Node")
	}
	g := newGame(t)
	g.run("go", "test", ".")
	g.run("go", "tool", "lamina", "gen", "--check")

	// With the handler in place first, gen runs while the game does not compile.
	g.follow("../../docs/guide/02-feature.md")
	g.run("make", "gen", "build")
	if out := g.run("go", "test", "-v", "."); !strings.Contains(out, "--- PASS: TestRewardIsPaidOnceADay") {
		t.Fatalf("the tutorial's test did not run:\n%s", out)
	}
	if files := g.run("sh", "-c", "gofmt -l *.go"); files != "" {
		t.Errorf("not formatted: %s", files)
	}

	cluster := g.dev()
	loadtest := []string{"loadtest", "--addr", strings.Join(cluster.Addrs(), ","), "--robots", "10", "--duration", "1s"}
	if report := g.run("bin/mine", loadtest...); !strings.Contains(report, "dig") {
		t.Errorf("the game's own robots did not play:\n%s", report)
	}
	// Nothing of the reference game is in this binary.
	g.write("hp.lua", `function turn(robot) robot:request("CLGS_UPDATE_HP_REQ", {}) end`)
	g.fails("is not a request of this game", append(loadtest, "--script", "hp.lua")...)
	g.fails(`unknown scenario "world"`, append(loadtest, "--scenario", "world")...)
	g.fails("this game has none", "dev", "--port", "0", "--robots", "1")

	tab := browsertest.Start(t).Open(cluster.Page)
	tab.Click("button", "Dig")
	tab.See("#status", "You have 1 gold.")
	tab.Click("button", "Claim the daily reward")
	tab.See("#status", "You got 100 gold, and have 101.")
	if *screenshot != "" {
		tab.Screenshot(*screenshot)
	}
	tab.Click("button", "Claim the daily reward")
	tab.See("#status", "come back tomorrow")
}

func TestAGameWithoutAPageNeedsNoNode(t *testing.T) {
	g := newGame(t, "--no-page")
	g.run("go", "vet", ".")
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
	check(g.t, os.WriteFile(filepath.Join(g.dir, file), []byte(text), 0o644))
}

// codeBlock matches a fenced block, and the last line of text before it.
var codeBlock = regexp.MustCompile("(?m)^(.*)\n\n```(\\w+)\n((?s:.*?))```$")

// The instructions that the tutorial puts before its code.
var (
	create   = regexp.MustCompile("^Create `(.+)`:$")
	addAfter = regexp.MustCompile("^In `(.+)`, after `(.+)`, add:$")
	addAtEnd = regexp.MustCompile("^At the end of `(.+)`, add:$")
)

// follow applies every block of the tutorial that is not shell commands.
func (g game) follow(tutorial string) {
	text, err := os.ReadFile(tutorial)
	check(g.t, err)
	read := func(file string) string {
		old, err := os.ReadFile(filepath.Join(g.dir, file))
		check(g.t, err)
		return string(old)
	}
	for _, block := range codeBlock.FindAllStringSubmatch(string(text), -1) {
		instruction, language, code := block[1], block[2], block[3]
		if m := create.FindStringSubmatch(instruction); m != nil {
			g.write(m[1], code)
		} else if m := addAtEnd.FindStringSubmatch(instruction); m != nil {
			g.write(m[1], read(m[1])+"\n"+code)
		} else if m := addAfter.FindStringSubmatch(instruction); m != nil && strings.Count(read(m[1]), m[2]+"\n") == 1 {
			g.write(m[1], strings.Replace(read(m[1]), m[2]+"\n", m[2]+"\n"+code, 1))
		} else if language != "sh" {
			g.t.Fatalf("cannot follow %q", instruction)
		}
	}
}

func (g game) dev() devcluster.Cluster {
	ctx, cancel := context.WithTimeout(g.t.Context(), time.Minute)
	defer cancel()
	cluster, err := devcluster.Start(ctx, devcluster.Options{
		Binary: filepath.Join(g.dir, "bin", "mine"), Dir: g.t.TempDir(), Output: g.t.Output(),
		Flags: []string{"--config", filepath.Join(g.dir, "lamina.toml")},
	})
	check(g.t, err)
	g.t.Cleanup(func() { check(g.t, cluster.Stop()) })
	if settings := g.run("cat", cluster.Servers[0].Command[len(cluster.Servers[0].Command)-1]); !strings.Contains(settings, "requests_per_second = 50\n") {
		g.t.Errorf("lamina.toml did not reach the server:\n%s", settings)
	}
	return cluster.Cluster
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
