package compat

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/cli"
	"github.com/lamina-mmo/lamina/game"
	"github.com/lamina-mmo/lamina/internal/testkit/clustertest"
)

var record = flag.Bool("record", false, "record the newest release's fixtures")

// commandVariable makes the test binary the lamina command.
const commandVariable = "COMPAT_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(commandVariable) != "" {
		cli.Main(game.New())
		return
	}
	clustertest.Main(m, game.New())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// releases returns the folders of fixtures, oldest first.
func releases() []string {
	folders := must(filepath.Glob("testdata/release-*"))
	slices.SortFunc(folders, func(a, b string) int {
		if len(a) != len(b) {
			return len(a) - len(b)
		}
		return strings.Compare(a, b)
	})
	return folders
}

func newest(name string) string { return filepath.Join(releases()[len(releases())-1], name) }

func isNew(name string) bool {
	_, err := os.Stat(newest(name))
	return err != nil
}

func readFile(path string) string { return string(must(os.ReadFile(path))) }

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func readFacts(path string) []string { return strings.Split(strings.TrimSpace(readFile(path)), "\n") }

func writeFacts(t *testing.T, path string, facts []string) {
	t.Helper()
	writeFile(t, path, strings.Join(slices.Compact(slices.Sorted(slices.Values(facts))), "\n")+"\n")
}

// broken returns the promised facts that are no longer true.
func broken(promised, facts []string) []string {
	facts = slices.Sorted(slices.Values(facts))
	return slices.DeleteFunc(slices.Clone(promised), func(fact string) bool {
		_, holds := slices.BinarySearch(facts, fact)
		return holds
	})
}

func checkFile(t *testing.T, path string, facts []string) {
	t.Helper()
	if lost := broken(readFacts(path), facts); len(lost) > 0 {
		t.Errorf("%s promises what is no longer so (see docs/reference/compatibility.md):\n%s", path, strings.Join(lost, "\n"))
	}
}

// check holds the facts against the named fixture of every release.
func check(t *testing.T, name string, facts []string) {
	t.Helper()
	checkPromising(t, name, facts, facts)
}

// checkPromising is check for a fixture that records only some of the facts, those in promised.
func checkPromising(t *testing.T, name string, facts, promised []string) {
	t.Helper()
	if *record {
		// Recording only adds, so that it cannot silence a check.
		if !isNew(name) {
			promised = append(readFacts(newest(name)), promised...)
		}
		writeFacts(t, newest(name), promised)
	}
	for _, release := range releases() {
		checkFile(t, filepath.Join(release, name), facts)
	}
}

// An edit replaces text in what a check reads.
type edit struct {
	old, new string
	breaks   bool
}

// prove shows that list tells the edits that break a promise from those that add to it.
func prove(t *testing.T, text string, list func(string) []string, edits ...edit) {
	t.Helper()
	promised := list(text)
	for _, e := range edits {
		if !strings.Contains(text, e.old) {
			t.Fatalf("there is no %q to replace", e.old)
		}
		if lost := broken(promised, list(strings.Replace(text, e.old, e.new, 1))); len(lost) > 0 != e.breaks {
			t.Errorf("replacing %q with %q breaks %q", e.old, e.new, lost)
		}
	}
}
