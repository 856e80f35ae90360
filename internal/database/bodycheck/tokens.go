package bodycheck

import (
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// A token is a piece of a routine's body, and its offset there.
type token struct {
	sqlscript.Token
	offset int
}

func (t token) isName() bool { return t.Kind == sqlscript.Word || t.Kind == sqlscript.Name }

func (t token) isAny(words ...string) bool { return slices.ContainsFunc(words, t.Is) }

// tokens is a run of tokens, which are taken from its front.
type tokens []token

func tokenize(body string) (all tokens) {
	for offset, t := range sqlscript.TokensAt(body) {
		all = append(all, token{t, offset})
	}
	return all
}

// at reports whether the first token is one of the words.
func (ts tokens) at(words ...string) bool { return len(ts) > 0 && ts[0].isAny(words...) }

// next takes one token, which is empty at the end.
func (ts *tokens) next() (t token) {
	if len(*ts) > 0 {
		t, *ts = (*ts)[0], (*ts)[1:]
	}
	return t
}

// take removes the words, if the run starts with all of them.
func (ts *tokens) take(words ...string) bool {
	if len(*ts) < len(words) || !slices.EqualFunc((*ts)[:len(words)], words, token.Is) {
		return false
	}
	*ts = (*ts)[len(words):]
	return true
}

// until takes the tokens before the first of the words that is outside all brackets.
func (ts *tokens) until(words ...string) tokens {
	end := 0
	for depth := 0; end < len(*ts) && (depth > 0 || !(*ts)[end].isAny(words...)); end++ {
		if (*ts)[end].isAny("(", "[") {
			depth++
		} else if (*ts)[end].isAny(")", "]") {
			depth--
		}
	}
	taken := (*ts)[:end]
	*ts = (*ts)[end:]
	return taken
}

// through is until, and also drops the word.
func (ts *tokens) through(words ...string) tokens {
	taken := ts.until(words...)
	ts.next()
	return taken
}

// cutRange splits "1 .. n" at its two dots.
func (ts tokens) cutRange() (low, high tokens, ok bool) {
	for rest := ts; len(rest) > 0; {
		rest.through(".")
		if rest.take(".") {
			return ts[:len(ts)-len(rest)-2], rest, true
		}
	}
	return nil, nil, false
}

// withoutMessages leaves out the RAISE statements, whose text is for people and may look like SQL.
func (ts tokens) withoutMessages() (kept tokens) {
	for len(ts) > 0 {
		if ts.at("raise") {
			ts.through(";")
		} else {
			kept = append(kept, ts.next())
		}
	}
	return kept
}

// String joins the tokens with spaces, and so has no comments.
func (ts tokens) String() string {
	var text strings.Builder
	for _, t := range ts {
		text.WriteString(t.Text + " ")
	}
	return text.String()
}
