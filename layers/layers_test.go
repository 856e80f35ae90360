package layers_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/lamina-mmo/lamina/"

// list returns what `go list` prints for the pattern, a word at a time.
func list(t *testing.T, format, pattern string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", format, module+pattern).Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %s: %v, printed %q", pattern, err, out)
	}
	return strings.Fields(string(out))
}

func TestLayersKnowNothingOfOneAnother(t *testing.T) {
	const gnet, nats, pgx = "github.com/panjf2000/gnet", "github.com/nats-io/", "github.com/jackc/"
	above := []string{module + "server", module + "center", module + "console", module + "game"}
	for pattern, forbidden := range map[string][]string{
		"layers/queue":       {module + "layers/", gnet, nats, pgx},
		"layers/network/...": {module + "layers/user", module + "layers/db", pgx},
		"layers/user/...":    {module + "layers/network", module + "layers/db", gnet, nats, pgx, "database/sql"},
		"layers/db/...":      {module + "layers/network", module + "layers/user", gnet, nats},
	} {
		for _, dependency := range list(t, `{{join .Deps " "}}`, pattern) {
			reaches := func(prefix string) bool { return strings.HasPrefix(dependency, prefix) }
			if slices.ContainsFunc(append(forbidden, above...), reaches) {
				t.Errorf("%s depends on %s", pattern, dependency)
			}
		}
	}
}

// levels lists the tree from the bottom up. A package may import its own level and those before it.
// A package belongs to the longest path that contains it.
var levels = []string{
	"packets",
	"internal/base",
	"gamedata",
	"packets/packetgen",
	"sqlgen/support",
	"internal/database",
	"migrations",
	"sqlgen",
	"internal/replica",
	"hostmap",
	"client",
	"layers/queue",
	"internal/engine",
	"layers",
	"console",
	"internal/node",
	"internal/ops",
	"server/", // the built-in features
	"server",  // their assembly
	"center",
	"internal/harness",
	"loadtest",
	"internal/tools",
	"cli",
	"internal/testkit",
	"gametest",
	"game",
	"examples",
	"cmd",
	"internal/compat",
	"bench",
	"e2e",
}

// levelOf returns the index of a package's level, or -1.
func levelOf(path string) int {
	found, longest := -1, 0
	for i, level := range levels {
		contains := path == level || strings.HasPrefix(path, strings.TrimSuffix(level, "/")+"/")
		if contains && len(level) > longest {
			found, longest = i, len(level)
		}
	}
	return found
}

func TestImportsPointOneWay(t *testing.T) {
	for _, line := range list(t, `{{.ImportPath}},{{join .Imports ","}}`, "...") {
		paths := strings.Split(line, ",")
		importer := strings.TrimPrefix(paths[0], module)
		if levelOf(importer) < 0 {
			t.Errorf("%s is in none of the levels", importer)
		}
		for _, path := range paths[1:] {
			if imported, ours := strings.CutPrefix(path, module); ours && levelOf(imported) > levelOf(importer) {
				t.Errorf("%s imports %s, which is above it", importer, imported)
			}
		}
	}
}

func TestReferenceGameUsesOnlyThePublicAPI(t *testing.T) {
	for _, imported := range list(t, `{{join .Imports " "}}`, "game/...") {
		if strings.HasPrefix(imported, module) && strings.Contains(imported, "/internal") && !strings.HasPrefix(imported, module+"game/") {
			t.Errorf("the game imports %s", imported)
		}
	}
}
