package sqlscript

import (
	"iter"
	"regexp"
	"strings"
)

// A Kind is a class of token.
type Kind int

// The kinds of token.
const (
	Word    Kind = iota // a keyword, a bare name or a number
	Name                // a name in double quotes
	String              // in single or dollar quotes
	Comment             // of either form
	Symbol              // any other single character
)

// A Token is a piece of SQL or PL/pgSQL.
type Token struct {
	Kind Kind
	Text string // as written
}

// Is reports whether t is the given keyword or symbol, in any case.
func (t Token) Is(word string) bool { return strings.EqualFold(t.Text, word) }

// Value returns a string or a name without its quotes, and a word folded as
// PostgreSQL folds it. Backslash escapes stay as written.
func (t Token) Value() string {
	switch t.Kind {
	case Word:
		return strings.Map(lowerASCII, t.Text)
	case Name, String:
		text := strings.TrimLeft(t.Text, "eE")
		quote := text[:1]
		if quote == "$" {
			quote = dollarQuote.FindString(text)
		}
		return strings.ReplaceAll(strings.TrimSuffix(text[len(quote):], quote), quote+quote, quote)
	default:
		return t.Text
	}
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// Tokens yields the tokens of text, comments aside.
func Tokens(text string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for _, token := range TokensAt(text) {
			if !yield(token) {
				return
			}
		}
	}
}

// TokensAt is [Tokens] with the offset of each token in text.
func TokensAt(text string) iter.Seq2[int, Token] {
	return func(yield func(int, Token) bool) {
		for rest := strings.TrimLeft(text, space); rest != ""; rest = strings.TrimLeft(rest, space) {
			token := firstToken(rest)
			if token.Kind != Comment && !yield(len(text)-len(rest), token) {
				return
			}
			rest = rest[len(token.Text):]
		}
	}
}

const space = " \t\n\r\f\v"

var dollarQuote = regexp.MustCompile(`^\$([A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`)

// firstToken returns the token that text starts with. One that is never closed
// runs to the end, and PostgreSQL is left to complain.
func firstToken(text string) Token {
	switch c := text[0]; {
	case strings.HasPrefix(text, "--"):
		return Token{Comment, firstLine(text)}
	case strings.HasPrefix(text, "/*"):
		return Token{Comment, blockComment(text)}
	case c == '"':
		return Token{Name, quoted(text, 0, false)}
	case c == '\'':
		return Token{String, quoted(text, 0, false)}
	case (c == 'E' || c == 'e') && strings.HasPrefix(text[1:], "'"):
		return Token{String, quoted(text, 1, true)}
	case c == '$':
		return dollarQuoted(text)
	case inWord(c):
		end := 1
		for end < len(text) && inWord(text[end]) {
			end++
		}
		return Token{Word, text[:end]}
	}
	return Token{Symbol, text[:1]}
}

func inWord(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func quoted(text string, open int, backslashes bool) string {
	quote := text[open]
	for i := open + 1; i < len(text); i++ {
		switch {
		case backslashes && text[i] == '\\':
			i++
		case text[i] != quote:
		case i+1 < len(text) && text[i+1] == quote:
			i++
		default:
			return text[:i+1]
		}
	}
	return text
}

func dollarQuoted(text string) Token {
	quote := dollarQuote.FindString(text)
	if quote == "" {
		return Token{Symbol, "$"}
	}
	if end := strings.Index(text[len(quote):], quote); end >= 0 {
		text = text[:end+2*len(quote)]
	}
	return Token{String, text}
}

func blockComment(text string) string {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			i++
			depth--
			if depth == 0 {
				return text[:i+1]
			}
		}
	}
	return text
}
