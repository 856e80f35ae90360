package names

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mtibben/confusables"
	"golang.org/x/text/unicode/norm"
)

// Two names look alike if they have the same Shape or the same KeyShape. Both are needed. BOB and the
// Cyrillic ВОВ look alike only in capitals, so case matters. But Ian and Lan must stay distinct,
// although Ian looks like lan, so the two shapes cannot be merged. Both are stored, so a change here
// has to clear the stored ones.

// Shape returns what a name looks like as it is written: its skeleton by Unicode's UTS 39.
func Shape(name string) string {
	return skeleton(norm.NFKC.String(visible(name)), false)
}

// KeyShape returns what a name looks like without regard to case. It leaves ASCII unchanged, because
// names such as Player1 and PlayerL do not look alike as their owners write them.
func KeyShape(name string) string {
	var shape []rune
	var base rune
	for _, r := range norm.NFD.String(Key(name)) {
		// Turkish writes the capital of i with a dot, and Greek leaves the accent off capitals.
		if base == 'i' && r == '\u0307' || r == '\u0301' && unicode.Is(unicode.Greek, base) {
			continue
		}
		shape = append(shape, r)
		if !unicode.IsMark(r) {
			base = r
		}
	}
	return skeleton(norm.NFC.String(string(shape)), true)
}

// skeleton departs from UTS 39 where the standard confuses common names that any reader can tell
// apart. UTS 39 treats m as rn, as in Amie and Arnie, and treats the last consonant of a Korean
// syllable as the first of the next.
func skeleton(text string, keepASCII bool) string {
	var shape strings.Builder
	for _, r := range text {
		switch {
		case keepASCII && r < utf8.RuneSelf, r >= '가' && r <= '힣':
			shape.WriteRune(r)
		default:
			shape.WriteString(strings.ReplaceAll(confusables.Skeleton(string(r)), "rn", "m"))
		}
	}
	return norm.NFD.String(shape.String())
}
