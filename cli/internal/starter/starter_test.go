package starter_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/cli/internal/starter"
)

func TestBadInputLeavesNothingBehind(t *testing.T) {
	checkout, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOPROXY", "off")
	t.Chdir(t.TempDir())
	for _, dir := range []string{"empty", "other"} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile("other/go.mod", []byte("module example.com/other\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	before := tree(t)

	const good = "example.com/mine"
	for _, c := range []struct{ dir, module, checkout, version, want string }{
		{"other", good, checkout, "", "other is not empty"},
		{"other/go.mod", good, checkout, "", "other/go.mod"},
		{"", good, checkout, "", "name a folder"},
		{"mine", "my game", checkout, "", "--module: malformed"},
		{"mine", "https://example.com/mine", checkout, "", "--module: malformed"},
		{"mine", "example.com/mine/v1", checkout, "", "not v2 or later"},
		{"mine", "net/http", checkout, "", "Go has its own use"},
		{"mine", "github.com/lamina-mmo/lamina", checkout, "", "Lamina's own"},
		{"mine", good, "missing", "", "missing is not a checkout"},
		{"mine", good, "other", "", `its module is "example.com/other"`},
		{"mine", good, "", "(devel)", "development build"},
		{"mine", good, "", "v0.1.0+dirty", "development build"},
		// These fail after the folder is made.
		{"a/b/mine", good, "", "v0.0.1-unpublished", "cannot fetch Lamina"},
		{"empty", good, "", "v0.0.1-unpublished", "cannot fetch Lamina"},
	} {
		err := starter.Write(t.Context(), starter.Options{Dir: c.dir, Module: c.module, Checkout: c.checkout, Version: c.version, Log: io.Discard})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
		if after := tree(t); !slices.Equal(after, before) {
			t.Fatalf("%+v left %q", c, after)
		}
	}
}

func tree(t *testing.T) (paths []string) {
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}
