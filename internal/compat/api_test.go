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
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// neverPromised matches the packages that the manual mentions, but that no studio's own code is meant to import.
var neverPromised = regexp.MustCompile(`^(game|bench|sqlgen/support)(/|$)`)

// plumbing matches the facts of the parts that a node is assembled from, which no release should promise.
var plumbing = regexp.MustCompile(`^(layers/network|layers/queue\.Queue\b|layers/db\.Layer\b)`)

func TestGoAPI(t *testing.T) {
	t.Parallel()
	args := []string{"list", "-export", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}} {{.Export}}{{end}}`}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race") // which is what the build cache holds
	}
	for _, path := range strings.Fields(goCommand(t, "list", module+"...")) {
		if !isInternal(path) && !neverPromised.MatchString(strings.TrimPrefix(path, module)) {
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
	facts := listAPI(public...)
	shown := readManual("../..").shown(facts)
	checkPromising(t, "api.txt", facts, shown)

	for _, fact := range shown {
		if plumbing.MatchString(fact) {
			t.Fatalf("the manual shows, or leads to, what only the framework should use: %s", fact)
		}
	}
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
		import "github.com/lamina-mmo/lamina/internal/shard"
		const Limit = 8
		func Assemble(*shard.Shard) {}
		type Turn struct{ id int }
		func (*Turn) Player() int64 { return 0 }
		type Address struct{ id int }
		func (a Address) From(int64) Address { return a }
		type Options struct{ Name string; hidden int }
		func (Options) Valid() bool { return true }
		type Game interface{ Step(frame int) }
		func Each[T any](list []T, fn func(item T) error) {}`
	compile := func(path, source string, imports types.Importer) *types.Package {
		files := token.NewFileSet()
		file := must(parser.ParseFile(files, "source.go", source, 0))
		return must((&types.Config{Importer: imports}).Check(module+path, files, []*ast.File{file}, nil))
	}
	shard := compile("internal/shard", `package shard
		type Shard struct{}
		type Turn struct{ Shard *Shard; writes []int }
		func (*Turn) Park() {}
		type Address struct{ Player int64 }`, nil)
	list := func(source string) []string { return listAPI(compile("layers/user", source, onlyImport{shard})) }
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
		edit{"Assemble(*shard.Shard)", "Assemble(*shard.Shard, int)", false},
		edit{"Turn struct{ id int }", "Turn shard.Turn", false},
		edit{"Address struct{ id int }", "Address shard.Address", false},
	)
}

// onlyImport answers every import with one package.
type onlyImport struct{ *types.Package }

func (i onlyImport) Import(string) (*types.Package, error) { return i.Package, nil }
