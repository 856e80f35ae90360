package packetgen_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/lamina-mmo/lamina/packets/packetgen"
)

// header takes one line, so that a case's own lines count from 2.
const header = `syntax = "proto3"; package shop; import "lamina/options.proto";` + "\n"

func writeFile(t *testing.T, file string, content []byte) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, content, 0o644); err != nil {
		t.Fatal(err)
	}
}

// generate runs the generator on the folder pb of a new module.
func generate(t *testing.T, files map[string]string) (map[string][]byte, error) {
	t.Chdir(t.TempDir())
	writeFile(t, "go.mod", []byte("module example.com/shop\n"))
	for name, content := range files {
		writeFile(t, filepath.Join("pb", name), []byte(content))
	}
	return packetgen.Generate("pb")
}

func TestRejections(t *testing.T) {
	const buy = "message CLGS_BUY_REQ { option (lamina.id) = 1000; }\nmessage GSCL_BUY_ACK {}\n"
	const badName = " is not a packet's name: write ROUTE_NAME_KIND in capitals, with KIND one of REQ, ACK and NOT, as in CLGS_UPDATE_HP_REQ"
	const routes = ": the routes are CLGS, GSCL, CLCL, GSCS, CSGS, GSGS"
	for name, test := range map[string]struct{ source, other, want string }{
		"camel case with an id": {source: header + "message Buy { option (lamina.id) = 1000; }", want: "pb/a.proto:2: Buy" + badName},
		"no kind":               {source: header + "message CLGS_BUY {}", want: "pb/a.proto:2: CLGS_BUY" + badName},
		"lower case":            {source: header + "message clgs_buy_req {}", want: "pb/a.proto:2: clgs_buy_req" + badName},
		"no route":              {source: header + "message DB_BUY_REQ {}", want: "pb/a.proto:2: DB_BUY_REQ" + badName},
		"illegal route": {
			source: header + "message CLDB_BUY_NOT { option (lamina.id) = 1000; }",
			want:   "pb/a.proto:2: CLDB_BUY_NOT has the illegal route CLDB" + routes,
		},
		"id repeated in another file": {
			source: header + buy, other: header + "\nmessage GSCL_SOLD_NOT { option (lamina.id) = 1000; }",
			want: "pb/b.proto:3: GSCL_SOLD_NOT repeats id 1000, which CLGS_BUY_REQ has at pb/a.proto:2",
		},
		"implied id repeated": {
			source: header + buy + "message GSCL_SOLD_NOT { option (lamina.id) = 1001; }",
			want:   "pb/a.proto:4: GSCL_SOLD_NOT repeats id 1001, which GSCL_BUY_ACK has (its REQ's plus one) at pb/a.proto:3",
		},
		"no id": {
			source: header + "message CLGS_BUY_REQ {}\nmessage GSCL_BUY_ACK {}",
			want:   "pb/a.proto:2: CLGS_BUY_REQ has no id: add option (lamina.id) = NUMBER;",
		},
		"ACK with the REQ's route": {
			source: header + "message CLGS_BUY_REQ { option (lamina.id) = 1000; }\nmessage CLGS_BUY_ACK {}",
			want: "pb/a.proto:2: CLGS_BUY_REQ has no ACK: add message GSCL_BUY_ACK, or make it a NOT\n" +
				"pb/a.proto:3: CLGS_BUY_ACK has no REQ: add message GSCL_BUY_REQ, or make it a NOT",
		},
		"a game's own error ACK": {
			source: header + "message GSCL_ERROR_ACK { option (lamina.id) = 1000; }",
			want:   "pb/a.proto:2: GSCL_ERROR_ACK has no REQ: add message CLGS_ERROR_REQ, or make it a NOT",
		},
		"ACK with another id": {
			source: header + "message CLGS_BUY_REQ { option (lamina.id) = 1000; }\nmessage GSCL_BUY_ACK { option (lamina.id) = 1005; }",
			want:   "pb/a.proto:3: GSCL_BUY_ACK has id 1005, but must have its REQ's plus one, 1001",
		},
		"ids out of range": {
			source: header + strings.Replace(buy, "1000", "65535", 1) + "message GSCL_SOLD_NOT { option (lamina.id) = 999; }",
			want: "pb/a.proto:3: GSCL_BUY_ACK has id 65536 (its REQ's plus one), outside 1000 to 65535\n" +
				"pb/a.proto:4: GSCL_SOLD_NOT has id 999, outside 1000 to 65535",
		},
		"nested packet": {
			source: header + "message Shop {\nmessage GSCL_SOLD_NOT {}\n}",
			want:   "pb/a.proto:3: GSCL_SOLD_NOT is nested in Shop: a packet must be at the top level",
		},
		"field named like a method": {
			source: header + "message Shop {\nint32 packet_info = 1;\n}",
			want:   "pb/a.proto:3: packet_info would have the Go name of a generated method: rename it",
		},
		"unchecked strings": {
			source: header + "import \"google/protobuf/api.proto\";\nmessage Shop { google.protobuf.Api api = 1; }",
			want:   "pb/a.proto:3: google.protobuf.Api holds strings that Lamina cannot check: use a message of your own",
		},
		"proto2":    {source: "\nsyntax = \"proto2\";", want: `pb/a.proto:2: the file must start with syntax = "proto3";`},
		"no syntax": {source: "package shop;", want: `pb/a.proto:1: the file must start with syntax = "proto3";`},
		"two packages": {
			source: header, other: "syntax = \"proto3\";\npackage bank;",
			want: `pb/b.proto:2: package "bank" differs from "shop" in pb/a.proto: a folder is one package`,
		},
		"missing file": {
			source: header + `import "gone.proto";`,
			want:   `pb/a.proto:2: cannot import "gone.proto": it is not in this folder, not at that path from go.mod, and not one of the framework's files`,
		},
		"options not imported": {
			source: "syntax = \"proto3\";\n" + buy,
			want:   `pb/a.proto:2: message CLGS_BUY_REQ: unknown extension lamina.id: add import "lamina/options.proto";`,
		},
		"syntax error": {source: header + "message Shop {\nint32 = 1;\n}", want: "pb/a.proto:3: syntax error: unexpected '='"},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"a.proto": test.source}
			if test.other != "" {
				files["b.proto"] = test.other
			}
			if _, err := generate(t, files); err == nil || filepath.ToSlash(err.Error()) != test.want {
				t.Errorf("got  %v\nwant %s", err, test.want)
			}
		})
	}
}

func TestUnusableFolders(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "loose/a.proto", []byte(header))
	writeFile(t, "module/go.mod", []byte("module example.com/shop\n"))
	writeFile(t, "module/my-packets/a.proto", []byte(header))
	writeFile(t, "module/empty/._a.proto", []byte{0, 5})
	writeFile(t, "module/hidden/_a.proto", []byte(header))
	for dir, want := range map[string]string{
		"loose":             "no go.mod",
		"module/my-packets": `"my-packets" cannot be one`,
		"module/empty":      "holds no .proto file",
		"module/hidden":     "which Go ignores",
	} {
		if _, err := packetgen.Generate(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", dir, err, want)
		}
	}
}

func TestOutputIsTheSameHoweverTheFileWasSaved(t *testing.T) {
	const source = header + "// Verkauft für Gold.\nmessage GSCL_SOLD_NOT {\n  option (lamina.id) = 1000;\n}\n"
	want, err := generate(t, map[string]string{"a.proto": source})
	if err != nil {
		t.Fatal(err)
	}
	crlf, wide := strings.ReplaceAll(source, "\n", "\r\n"), []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(crlf)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, saved := range map[string]string{"again": source, "BOM": "\ufeff" + source, "CRLF": crlf, "UTF-16": string(wide)} {
		if got, err := generate(t, map[string]string{"a.proto": saved}); err != nil || !maps.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("%s: the output differs (%v)", name, err)
		}
	}
}

func TestCommittedCodeIsUpToDate(t *testing.T) {
	for _, dir := range []string{"../pb", "../../game/pb"} {
		code, err := packetgen.Generate(dir)
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range code {
			if got, _ := os.ReadFile(filepath.Join(dir, name)); !bytes.Equal(got, want) {
				t.Errorf("%s is out of date: run make gen", filepath.Join(dir, name))
			}
		}
	}
}

// The code is laid over testdata/shapes, where tests for it wait.
func TestGeneratedCodeWorks(t *testing.T) {
	code, err := packetgen.Generate("testdata/shapes")
	if err != nil {
		t.Fatal(err)
	}
	scratch, replace := t.TempDir(), make(map[string]string)
	for name, content := range code {
		replace[filepath.Join("testdata/shapes", name)] = filepath.Join(scratch, name)
		writeFile(t, filepath.Join(scratch, name), content)
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(scratch, "overlay.json"), overlay)
	test := exec.Command("go", "test", "-vet=off", "-overlay", filepath.Join(scratch, "overlay.json"), "./testdata/shapes")
	if output, err := test.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
