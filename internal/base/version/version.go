// Package version compares the versions that clients state, such as 1.4.2. It holds no state, so any goroutine may call it.
package version

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/mod/semver"
)

// Newest is what Lamina's own robots and test players state, so that no minimum turns them away.
const Newest = "999999999+robot"

// maxBytes is how much of a client's version is kept.
const maxBytes = 64

// A version is numbers with dots between them. A hyphen begins a pre-release, as in semantic versioning.
// Anything else after the numbers is ignored.
var form = regexp.MustCompile(`^\s*[vV]?(\d+(?:\.\d+)*)(-[\w.-]+)?`)

// Check returns an error unless text can be a minimum. The caller puts the name of the setting in front.
func Check(text string) error {
	if len(text) > maxBytes || text == "" || form.FindString(text) != text {
		return errors.New("must be a version such as 1.4.2")
	}
	return nil
}

// Compare orders two versions. 1.10 is later than 1.9, and the same as 1.10.0. Text that is no version is older than any that is.
func Compare(a, b string) int {
	x, y := form.FindStringSubmatch(a), form.FindStringSubmatch(b)
	if x == nil || y == nil {
		return cmp.Compare(len(x), len(y))
	}
	for left, right := x[1], y[1]; left != "" || right != ""; {
		var m, n string
		m, left, _ = strings.Cut(left, ".")
		n, right, _ = strings.Cut(right, ".")
		// Numbers are compared as text, so that they may have any length.
		m, n = strings.TrimLeft(m, "0"), strings.TrimLeft(n, "0")
		if order := cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n)); order != 0 {
			return order
		}
	}
	return semver.Compare("v0.0.0"+x[2], "v0.0.0"+y[2])
}

// Clean returns what a client has stated in a form that is safe to keep and to show.
func Clean(text string) string {
	text = strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return -1
		}
		return r
	}, text)
}
