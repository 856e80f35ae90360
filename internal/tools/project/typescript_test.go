package project_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/tools/project"
)

func TestTypeScript(t *testing.T) {
	installed, err := filepath.Abs("../../../node_modules")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	const schema = `syntax = "proto3"; package shop; import "lamina/options.proto";
		message CLGS_BUY_REQ { option (lamina.id) = 1000; } message GSCL_BUY_ACK {}`
	write(t, map[string]string{
		"go.mod":           "module example.com/game\n",
		"pb/shop.proto":    schema,
		"pb/old.proto":     `syntax = "proto3"; package shop;`,
		"web/package.json": `{"lamina": {"packets": {"../pb": "src/pb"}}}`,
	})
	expect := func(check bool, want string) {
		t.Helper()
		var said strings.Builder
		generator := project.Generator{Check: check, Log: &said}
		if err := generator.Module(t.Context(), "."); err != nil {
			said.WriteString("error: " + err.Error())
		}
		if !strings.Contains(filepath.ToSlash(said.String()), want) {
			t.Fatalf("got %q; want %q", &said, want)
		}
	}

	expect(false, "warning: web: skipping TypeScript")
	if !exists("pb/shop.pb.go") {
		t.Error("the Go was not written")
	}

	if _, err := exec.LookPath("node"); err != nil || !exists(installed) {
		t.Skip("the rest needs Node, and npm ci")
	}
	if err := os.Symlink(installed, "node_modules"); err != nil {
		t.Fatal(err)
	}
	expect(true, "web/src/pb/packets.ts is missing")
	expect(false, "wrote web/src/pb/shop_pb.ts")
	if err := os.Remove("pb/old.proto"); err != nil {
		t.Fatal(err)
	}
	expect(false, "removed web/src/pb/old_pb.ts")

	write(t, map[string]string{"web/package.json": `{"lamina": {"packets": {"a": "src", "b": "src"}}}`})
	expect(false, "error: web/package.json: lamina.packets: each folder")
}
