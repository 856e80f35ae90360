package model

import (
	"fmt"
	"go/token"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

var initialisms = strings.Fields(`ACL AI API ASCII CPU CSS CSV DB DNS EOF GUID HP HTML HTTP HTTPS ID IP JSON JSONB JWT
	MP NPC OID RPC SKU SQL SSH TCP TLS TTL UDP UI UID URI URL UTC UTF8 UUID XML XP`)

// camel joins the words of a SQL name in Go's manner. The result may not yet
// be an identifier.
func camel(name string) string {
	var joined strings.Builder
	for _, word := range words(name) {
		upper := strings.ToUpper(word)
		switch stem, plural := strings.CutSuffix(upper, "S"); {
		case slices.Contains(initialisms, upper):
			joined.WriteString(upper)
		case plural && slices.Contains(initialisms, stem):
			joined.WriteString(stem + "s")
		default:
			runes := []rune(strings.ToLower(word))
			joined.WriteString(string(unicode.ToUpper(runes[0])) + string(runes[1:]))
		}
	}
	return joined.String()
}

// words splits at punctuation, and where lower case turns to upper.
func words(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range norm.NFC.String(name) {
		switch {
		case unicode.IsMark(r): // part of a word, but not allowed in Go
			continue
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			r = ' '
		case unicode.IsUpper(r) && unicode.IsLower(previous):
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		previous = r
	}
	return strings.Fields(spaced.String())
}

var symbolWords = map[rune]string{
	'+': "plus", '-': "minus", '*': "star", '/': "slash", '#': "sharp", '%': "percent", '&': "and", '@': "at",
	'<': "less", '>': "greater", '=': "equal", '!': "bang", '?': "question", '$': "dollar", '~': "tilde", '^': "caret", '|': "bar",
}

// spellSymbols writes the symbols of an enum's label as words, so that B+ is not taken for B.
// A hyphen or a slash between two words, as in so-so, only separates them.
func spellSymbols(label string) string {
	var spelt strings.Builder
	runes := []rune(label)
	for i, r := range runes {
		separates := (r == '-' || r == '/') && i > 0 && i+1 < len(runes) &&
			(inWord(runes[i-1]) && inWord(runes[i+1]) || runes[i-1] == ' ' && runes[i+1] == ' ')
		if word := symbolWords[r]; word != "" && !separates {
			spelt.WriteString(" " + word + " ")
		} else {
			spelt.WriteRune(r)
		}
	}
	return spelt.String()
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

// plainLabel reports whether an enum's label has only letters, digits and underscores.
func plainLabel(label string) bool {
	return label != "" && !strings.ContainsFunc(label, func(r rune) bool { return !inWord(r) && r != '_' })
}

// exported returns a SQL name as an exported Go name. One that starts with a
// digit, or in a script that has no case, gets an X in front.
func exported(name string) string {
	name = camel(name)
	if !token.IsExported(name) {
		return "X" + name
	}
	return name
}

// withoutPrefix drops what SQL authors add to keep an argument apart from a column.
func withoutPrefix(name string) string {
	for _, prefix := range []string{"p_", "in_", "_"} {
		if rest, ok := strings.CutPrefix(name, prefix); ok && rest != "" && !unicode.IsDigit(rune(rest[0])) {
			return rest
		}
	}
	return name
}

// A scope is the Go names that are taken.
type scope map[string]bool

// claim takes the first free candidate, or else the last with a number.
func (s scope) claim(candidates ...string) string {
	last := candidates[len(candidates)-1]
	for n := 2; !slices.ContainsFunc(candidates, func(name string) bool { return !s[name] }); n++ {
		candidates = []string{fmt.Sprint(last, n)}
	}
	name := candidates[slices.IndexFunc(candidates, func(name string) bool { return !s[name] })]
	s[name] = true
	return name
}
