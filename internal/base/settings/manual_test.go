package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/internal/testkit/generated"
)

func TestManualIsCurrent(t *testing.T) {
	generated.Check(t, "../../../docs/reference/settings.md", tables())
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
