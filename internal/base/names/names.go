// Package names checks players' names, and says when two are the same or look alike. It holds no
// state, so any goroutine may call it.
package names

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/lamina-mmo/lamina/packets"
)

const (
	minLength = 2
	maxLength = 24
	// maxBytes is above any spelling of a valid name, and keeps hostile input
	// away from the normaliser.
	maxBytes = 512
)

// Clean returns name in the form that is stored and shown, or a BAD_REQUEST.
func Clean(name string) (string, error) {
	if len(name) <= maxBytes {
		name = norm.NFC.String(name)
	}
	if n := utf8.RuneCountInString(name); n < minLength || n > maxLength {
		return "", packets.Errorf(packets.BadRequest, "a name has %d to %d characters, not %d", minLength, maxLength, n)
	}
	for _, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsMark(r) && !unicode.IsDigit(r) {
			return "", packets.Errorf(packets.BadRequest, "a name holds only letters, combining marks and digits, not %q", r)
		}
	}
	if Key(name) == "" {
		return "", packets.Errorf(packets.BadRequest, "a name needs a visible character")
	}
	return name, nil
}

// Key returns what two spellings of one name have in common: it disregards
// case, Unicode form, and characters that draw nothing. Text that is too long
// to be a name gives "", which is no player's key.
func Key(name string) string {
	if len(name) > maxBytes {
		return ""
	}
	// Folding alone swaps the two cases of Cherokee, so lower the result.
	return norm.NFKC.String(strings.ToLower(cases.Fold().String(norm.NFKD.String(visible(name)))))
}

// visible drops the characters that draw nothing.
func visible(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			return -1
		}
		if r == 0 {
			return utf8.RuneError // PostgreSQL's text cannot hold a NUL
		}
		return r
	}, name)
}
