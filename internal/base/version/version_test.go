package version_test

import (
	"cmp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/base/version"
)

func TestOrder(t *testing.T) {
	ascending := [][]string{
		{"", "beta"}, {"0", "0.0"}, {"0.9"}, {"1.0.0-rc.2"}, {"1.0.0-rc.10"}, {"1", "v1.0", " 1.0.0+77", "1.00 (build 5)"},
		{"1.0.0.1"}, {"1.9"}, {"1.10"}, {"20261231"}, {version.Newest},
	}
	for i, lower := range ascending {
		for j, higher := range ascending {
			for _, a := range lower {
				for _, b := range higher {
					if got := version.Compare(a, b); got != cmp.Compare(i, j) {
						t.Errorf("Compare(%q, %q) = %d", a, b, got)
					}
				}
			}
		}
	}
	for text, valid := range map[string]bool{"1.4": true, "v2.0.0-rc.1": true, "": false, "latest": false, "1,4": false, "1.x": false} {
		if err := version.Check(text); (err == nil) != valid {
			t.Errorf("Check(%q) = %v", text, err)
		}
	}
}

func FuzzCompare(f *testing.F) {
	f.Add("1.2-a\n"+strings.Repeat("é", 40), "v1.2.0")
	f.Fuzz(func(t *testing.T, a, b string) {
		if version.Compare(a, b) != -version.Compare(b, a) {
			t.Errorf("%q and %q have no order", a, b)
		}
		if clean := version.Clean(a); len(clean) > 64 || !utf8.ValidString(clean) || strings.Contains(clean, "\n") {
			t.Errorf("Clean(%q) = %q", a, clean)
		}
	})
}
