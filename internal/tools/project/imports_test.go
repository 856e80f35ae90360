package project_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/tools/project"
)

func TestUnusableFilesAndImportsAreNamed(t *testing.T) {
	const syntax = `syntax = "proto3"; `
	for want, files := range map[string]map[string]string{
		`pb/items.PROTO: the name must end in ".proto"`: {"pb/items.PROTO": syntax},
		"b and a would import each other": {
			"a/a.proto": syntax + `import "b/b.proto";`, "b/b.proto": syntax, "b/c.proto": syntax + `import "a/a.proto";`,
		},
		"passes over the folder _old":  {"a/a.proto": syntax + `import "_old/b.proto";`, "_old/b.proto": syntax},
		"it belongs to another module": {"a/a.proto": syntax + `import "b/b.proto";`, "b/b.proto": syntax, "b/go.mod": "module other\n"},
		"b/b.proto:2: syntax error":    {"a/a.proto": syntax + `import "b/b.proto";`, "b/b.proto": syntax + "\nnonsense"},
	} {
		t.Chdir(t.TempDir())
		files["go.mod"] = "module example.com/game\n"
		write(t, files)
		expectSaid(t, gen(t, project.Generator{}), want)
	}
}

// The module in testdata/imports sends a packet from TypeScript to Go and back.
func TestImportsAndWellKnownTypesWorkInBothLanguages(t *testing.T) {
	framework, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/imports")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	goMod, _ := os.ReadFile(filepath.Join(framework, "go.mod"))
	goSum, _ := os.ReadFile(filepath.Join(framework, "go.sum"))
	write(t, map[string]string{
		"go.mod": strings.Replace(string(goMod), project.Framework, "example.com/game", 1) +
			"\nrequire " + project.Framework + " v0.0.0\nreplace " + project.Framework + " => " + framework + "\n",
		"go.sum":           string(goSum),
		"web/package.json": `{"type": "module", "lamina": {"packets": {"../pb": "src/pb"}}}`,
	})
	run := func(dir, tool string, args ...string) string {
		t.Helper()
		output, err := project.Run(t.Context(), dir, tool, args...)
		if err != nil {
			t.Fatal(err)
		}
		return output
	}
	gen(t, project.Generator{})
	run(".", "go", "build", "-o", "echo.exe", ".")
	run(".", filepath.Join(dir, "echo.exe"))

	installed := filepath.Join(framework, "node_modules")
	if _, err := exec.LookPath("node"); err != nil || !exists(installed) {
		t.Skip("the rest needs Node, and npm ci")
	}
	if err := os.Symlink(installed, "node_modules"); err != nil {
		t.Fatal(err)
	}
	expectSaid(t, gen(t, project.Generator{}), "pb imports from shared/pb, which needs TypeScript too")
	write(t, map[string]string{"web/package.json": `{"type": "module", "lamina": {"packets": {"../pb": "src/pb", "../shared/pb": "src/common"}}}`})
	expectSaid(t, gen(t, project.Generator{}), "")
	// The client need not be built, as a bundler is given its sources.
	client := filepath.ToSlash(filepath.Join(framework, "client/ts/src/pb"))
	write(t, map[string]string{"web/tsconfig.json": `{"include": ["src"], "compilerOptions": {"strict": true, "noEmit": true, "skipLibCheck": true,
		"target": "ES2022", "module": "NodeNext", "types": ["node"], "paths": {"@lamina-mmo/client/pb/lamina/*": ["` + client + `/*"]}}}`})
	run("web", filepath.Join(installed, ".bin", "tsc"))
	run("web", filepath.Join(installed, ".bin", "esbuild"), "src/main.ts", "--bundle", "--platform=node", "--outfile=main.cjs")
	run("web", "node", "main.cjs", filepath.Join(dir, "echo.exe"))

	// A break stops the TypeScript too, and is reported once.
	schema, _ := os.ReadFile("pb/shop_android.proto")
	before, _ := os.ReadFile("web/src/pb/packets.ts")
	write(t, map[string]string{"pb/shop_android.proto": strings.Replace(string(schema), "= 1000", "= 1010", 1)})
	if said := gen(t, project.Generator{}); strings.Count(said, "changed its id") != 1 {
		t.Errorf("got %q", said)
	}
	if after, _ := os.ReadFile("web/src/pb/packets.ts"); string(after) != string(before) {
		t.Error("TypeScript was generated")
	}
}
