package cli

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/base/build"
)

// A studio's binary links only what the framework imports, so it has none of the reference game's packets.
func TestTheFrameworkDoesNotImportTheReferenceGame(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, build.Module+"/...").Output()
	if err != nil || !strings.Contains(string(out), build.Module+"/gametest ") {
		t.Fatalf("go list: %v, printed %q", err, out)
	}
	outsideFramework := func(path string) bool {
		return slices.ContainsFunc([]string{"/game/", "/cmd/", "/bench/", "/e2e/"}, func(folder string) bool {
			return strings.HasPrefix(path+"/", build.Module+folder)
		})
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		if i := slices.IndexFunc(paths, outsideFramework); i > 0 {
			t.Errorf("%s imports %s", paths[0], paths[i])
		}
	}
}
