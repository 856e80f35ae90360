package settings

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/reference/settings.md")

const (
	manualPath = "../../../docs/reference/settings.md"
	marker     = "<!-- The rest is generated: go test ./internal/base/settings -update -->\n"
)

func TestManualIsCurrent(t *testing.T) {
	manual, err := os.ReadFile(manualPath)
	if err != nil {
		t.Fatal(err)
	}
	introduction, _, _ := strings.Cut(string(manual), marker)
	want := introduction + marker + tables()
	if *update {
		if err := os.WriteFile(manualPath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(manual) != want {
		t.Fatal("docs/reference/settings.md is out of date: run go test ./internal/base/settings -update")
	}
}

func TestEverySettingIsWellDeclared(t *testing.T) {
	variables := map[string]bool{}
	for _, f := range fields(&Settings{}) {
		if f.tag.Get("key") == "" || f.tag.Get("doc") == "" {
			t.Errorf("%s lacks its key or its doc", f.key)
		}
		if variables[f.variable()] || !IsVariable(f.variable()+"=") {
			t.Errorf("%s cannot be set by %s", f.key, f.variable())
		}
		variables[f.variable()] = true
		for _, name := range []string{"default", "min", "max"} {
			if text, ok := f.tag.Lookup(name); ok {
				if err := f.set(text); err != nil {
					t.Errorf("the %s of %v", name, err)
				}
			}
		}
	}
}

func tables() string {
	var out strings.Builder
	var current string
	for _, f := range fields(&Settings{}) {
		if section, _, _ := strings.Cut(f.key, "."); section != current {
			current = section
			fmt.Fprintf(&out, "\n## %s\n\n| key | default | allowed | meaning |\n|---|---|---|---|\n", section)
		}
		initial := f.tag.Get("default")
		if initial != "" {
			initial = "`" + initial + "`"
		}
		fmt.Fprintf(&out, "| `%s` | %s | %s | %s |\n", f.key, initial, allowed(f), f.tag.Get("doc"))
	}
	return out.String()
}

func allowed(f field) string {
	least, most := f.tag.Get("min"), f.tag.Get("max")
	switch {
	case f.tag.Get("oneof") != "":
		return strings.ReplaceAll(f.tag.Get("oneof"), ",", ", ")
	case f.tag.Get("is") == "address", f.tag.Get("is") == "listener":
		return "HOST:PORT"
	case most != "" && least == most:
		return most
	case most != "":
		return least + " to " + most
	case least != "":
		return least + " or more"
	}
	kinds := map[string]string{"string": "text", "bool": "true, false", "[]string": "list", "int": "number", "time.Duration": "duration"}
	return kinds[f.value.Type().String()]
}
