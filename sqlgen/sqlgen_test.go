package sqlgen_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/migrations"
	"github.com/lamina-mmo/lamina/sqlgen"
)

var update = flag.Bool("update", false, "rewrite the want.txt files in testdata")

func TestMain(m *testing.M) { pgtest.Main(m) }

const sampleSQL = "internal/sample/sql"

func load(t *testing.T, dir string) (url string) {
	t.Helper()
	url = pgtest.URL(t)
	if _, err := sqlgen.Load(t.Context(), url, dir); err != nil {
		t.Fatal(err)
	}
	return url
}

func generate(t *testing.T, url string, options sqlgen.Options) map[string][]byte {
	t.Helper()
	options.Package = "procs"
	output, err := sqlgen.Generate(t.Context(), url, options)
	if err != nil {
		t.Fatal(err)
	}
	return output.Files
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func write(t *testing.T, content []byte, path ...string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(path...), content, 0o644); err != nil {
		t.Fatal(err)
	}
}

func matchesSample(t *testing.T, url string) {
	t.Helper()
	for name, content := range generate(t, url, sqlgen.Options{}) {
		if !bytes.Equal(content, read(t, "internal/sample/procs", name)) {
			t.Errorf("%s differs from the sample's; if that is meant, run make gen", name)
		}
	}
}

func TestSampleAndItsDumpGiveTheGoldenStubs(t *testing.T) {
	url := load(t, sampleSQL)
	matchesSample(t, url)

	for _, option := range []string{"--create", "--clean"} {
		dir := t.TempDir()
		dump := exec.CommandContext(t.Context(), pgtest.Bin(t, "pg_dump"), option, "--file", filepath.Join(dir, "dump.sql"), url)
		if output, err := dump.CombinedOutput(); err != nil {
			t.Fatalf("pg_dump: %v\n%s", err, output)
		}
		matchesSample(t, load(t, dir))
	}
}

// Programs that are no games link the support package too, and so do the framework's own stubs.
func TestStubsLinkNothingElseOfLamina(t *testing.T) {
	const format = `{{if .Module}}{{if .Module.Main}}{{.Name}}{{end}}{{end}}`
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", format, "./internal/sample/procs").Output()
	if err != nil || !slices.Equal(strings.Fields(string(linked)), []string{"support", "procs"}) {
		t.Errorf("the sample's stubs link %q, %v", linked, err)
	}
}

func TestEncodingsGiveTheSameStubs(t *testing.T) {
	inUTF16 := func(order binary.AppendByteOrder, text string) (encoded []byte) {
		for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
			encoded = order.AppendUint16(encoded, unit)
		}
		return encoded
	}
	dir := t.TempDir()
	for name, encode := range map[string]func(string) []byte{
		"types.sql":  func(text string) []byte { return []byte("\uFEFF" + text) },
		"echo.sql":   func(text string) []byte { return []byte(text) },
		"nulls.sql":  func(text string) []byte { return []byte(text) },
		"shapes.sql": func(text string) []byte { return inUTF16(binary.LittleEndian, text) },
		"errors.sql": func(text string) []byte { return inUTF16(binary.BigEndian, text) },
	} {
		write(t, encode(strings.ReplaceAll(string(read(t, sampleSQL, name)), "\n", "\r\n")), dir, name)
	}
	matchesSample(t, load(t, dir))
}

var declaration = regexp.MustCompile(`(?ms)^type [A-Z]\w* struct(\{\}| \{.*?^\})|^\tErr\w+`)

// Each folder in testdata is a schema, and its want.txt is the warnings, and
// then the error or the structs and errors that are declared.
func TestGoldenFolders(t *testing.T) {
	dirs, _ := filepath.Glob("testdata/*")
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			url := pgtest.URL(t)
			lines, err := sqlgen.Load(t.Context(), url, dir)
			if err != nil {
				lines = append(lines, "error: "+filepath.ToSlash(err.Error()))
			} else {
				output, err := sqlgen.Generate(t.Context(), url, sqlgen.Options{Package: "procs"})
				if err != nil {
					t.Fatal(err)
				}
				code := string(output.Files["routines.sql.go"]) + string(output.Files["types.sql.go"])
				lines = slices.Concat(lines, output.Warnings, slices.Compact(declaration.FindAllString(code, -1)))
			}
			got := strings.Join(lines, "\n") + "\n"
			if *update {
				write(t, []byte(got), dir, "want.txt")
			}
			if want := string(read(t, dir, "want.txt")); got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

func TestAGamesFolderAndItsDatabaseGiveTheSameStubs(t *testing.T) {
	for _, dir := range []string{"testdata/game", "testdata/goose"} {
		live := pgtest.URL(t)
		if _, err := migrations.Up(t.Context(), live, migrations.Framework(), migrations.Set{Name: "game", Files: os.DirFS(dir)}); err != nil {
			t.Fatal(err)
		}
		if !maps.EqualFunc(generate(t, live, sqlgen.Options{}), generate(t, load(t, dir), sqlgen.Options{}), bytes.Equal) {
			t.Errorf("%s: the stubs differ", dir)
		}
	}
}

func TestOptions(t *testing.T) {
	url := load(t, sampleSQL)
	routines := func(options sqlgen.Options) string {
		return strings.Join(strings.Fields(string(generate(t, url, options)["routines.sql.go"])), " ")
	}
	marked := routines(sqlgen.Options{Nullable: []string{"nickname.*", "public.total.amounts[]", "all_players.name"}})
	for _, want := range []string{
		"type Nickname struct { ID *int64", "(c Nickname) Scan(rows Rows) (*string, error)",
		"type Total struct { Amounts []*int64", "Name *string Gold int64", "([]AllPlayersRow, error)",
	} {
		if !strings.Contains(marked, want) {
			t.Errorf("with Nullable, the stubs lack %q", want)
		}
	}
	if one := routines(sqlgen.Options{Schemas: []string{"Guild Hall"}}); !strings.Contains(one, "type Nothing struct") || strings.Contains(one, "public.") {
		t.Errorf("with Schemas: %s", one)
	}

	for want, options := range map[string]sqlgen.Options{
		`"my-procs" cannot be the name of a Go package`: {Package: "my-procs"},
		"--nullable nickname.nope matches nothing":      {Package: "p", Nullable: []string{"nickname.nope"}},
		"--schema nope: no schema":                      {Package: "p", Schemas: []string{"nope"}},
	} {
		if _, err := sqlgen.Generate(t.Context(), url, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}
