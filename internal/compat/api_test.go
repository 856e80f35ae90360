package compat

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

func TestGoAPI(t *testing.T) {
	t.Parallel()
	args := []string{"list", "-export", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}} {{.Export}}{{end}}`}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race") // which is what the build cache holds
	}
	for _, path := range strings.Fields(goCommand(t, "list", module+"...")) {
		if !isInternal(path) {
			args = append(args, path)
		}
	}
	exports := map[string]string{}
	for line := range strings.Lines(goCommand(t, args...)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	from := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var public []*types.Package
	for path := range exports {
		public = append(public, must(from.Import(path)))
	}
	check(t, "api.txt", listAPI(public...))
}

func goCommand(t *testing.T, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", args[0], err, &complaints)
	}
	return string(output)
}

func TestGoAPICheckFindsBreaks(t *testing.T) {
	const source = `package user
		const Limit = 8
		type Layer struct{}
		func (*Layer) Step() {}
		func Assemble(*Layer) {}
		type Options struct{ Name string; hidden int }
		func (Options) Valid() bool { return true }
		type Game interface{ Step(frame int) }
		func Each[T any](list []T, fn func(item T) error) {}`
	list := func(source string) []string {
		files := token.NewFileSet()
		file := must(parser.ParseFile(files, "user.go", source, 0))
		return listAPI(must(new(types.Config).Check(module+"layers/user", files, []*ast.File{file}, nil)))
	}
	prove(t, source, list,
		edit{"func Each", "func each", true},
		edit{"T) error)", "T))", true},
		edit{"[T any]", "[T comparable]", true},
		edit{"= 8", "= 9", true},
		edit{"Name string", "Name []byte", true},
		edit{"hidden int", "hidden []int", true}, // no longer comparable
		edit{"(Options) Valid", "(*Options) Valid", true},
		edit{"Step(frame int)", "Step(frame int); Save()", true},
		edit{"hidden int", "Size int", false},
		edit{"const Limit", "func New() {}\nconst Limit", false},
		edit{"item T", "element T", false},
		edit{"Step() {}", "Run() {}", false},
		edit{"Assemble(*Layer)", "Assemble(*Layer, int)", false},
	)
}
