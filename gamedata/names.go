package gamedata

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/lamina-mmo/lamina/internal/base/typo"
)

// foldKey returns the form that is equal for two keys that differ only by letter case or Unicode form.
func foldKey(key string) string {
	if !strings.ContainsFunc(key, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(key)
	}
	return norm.NFKC.String(cases.Fold().String(norm.NFKC.String(key)))
}

// foldName returns the form in which headers and the names of tables are compared.
// It is foldKey without spaces, underscores and hyphens.
func foldName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || isBlank(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Pd, r) {
			return -1
		}
		return r
	}, foldKey(name))
}

// isBlank reports whether r is a space, or one of the invisible characters that come with pasted text.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\u200B' || r == '\u2060' || r == '\uFEFF'
}

func trim(text string) string { return strings.TrimFunc(text, isBlank) }

// suggest returns a question that offers the nearest candidate, or nothing if none is near.
func suggest(typed string, candidates []string) string {
	const longestName = 200
	if len(typed) > longestName {
		return ""
	}
	nearest, edits := typo.Nearest(typed, candidates, foldKey)
	if edits > max(2, utf8.RuneCountInString(typed)/2) {
		return ""
	}
	return "; did you mean " + quote(nearest) + "?"
}

// isNearMiss reports whether header is probably an attempt to write wanted. Both are folded names.
func isNearMiss(header, wanted string) bool {
	if rest, ok := strings.CutPrefix(header, wanted); ok && strings.IndexAny(rest, "([*:?") == 0 {
		return true // The header adds a unit or a mark, as "Weight (kg)" does.
	}
	if len(header) > 2*len(wanted)+2 {
		return false
	}
	_, edits := typo.Nearest(header, []string{wanted}, nil)
	length := utf8.RuneCountInString(wanted)
	switch edits {
	case 1:
		return length > 2 || len(header) > len(wanted) // HP and XP are different words.
	case 2:
		return length > 5 || slices.Equal(slices.Sorted(slices.Values([]rune(header))), slices.Sorted(slices.Values([]rune(wanted))))
	}
	return false
}

// headerWord finds the words of a header such as "Price in gold", "BuyPrice" or "MaxHP".
var headerWord = regexp.MustCompile(`\p{Lu}?[\p{Ll}\p{Lo}\pM]+|\p{Lu}+|\pN+`)

// mentions reports whether some neighbouring words of a header make up a folded name.
func mentions(header, name string) bool {
	words := headerWord.FindAllString(header, -1)
	for first := range words {
		joined := ""
		for _, word := range words[first:] {
			if joined += foldName(word); joined == name {
				return true
			} else if len(joined) >= len(name) {
				break
			}
		}
	}
	return false
}

// wordSet returns the set of the words in a list that spaces separate.
func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[foldKey(word)] = true
	}
	return set
}
