package model

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
	"github.com/lamina-mmo/lamina/sqlgen/internal/catalog"
)

// An Error is a code that some routine declares.
type Error struct {
	Name, Code string
	Message    string // for when the RAISE gives none
}

type raise struct{ code, message string }

var codePattern = regexp.MustCompile(`^[A-Z][A-Z0-9_]+$`)

// A body is what a routine's source tells of its errors.
type body struct {
	raises  []raise
	callees []*catalog.Routine
}

// collectErrors finds the codes of every selected routine, with or without a
// stub, and of whatever those call. Any stub maps any of them, since a trigger
// can raise from anywhere.
func (b *builder) collectErrors() {
	bodies := b.readBodies()
	messages := map[string]string{} // by code, the first that a routine gives
	codesOf := map[*catalog.Routine][]string{}
	for _, r := range b.catalog.Routines {
		if !b.selected(r) {
			continue
		}
		for _, raised := range reachable(r, bodies, map[*catalog.Routine]bool{}) {
			messages[raised.code] = cmp.Or(messages[raised.code], raised.message)
			codesOf[r] = append(codesOf[r], raised.code)
		}
	}
	for _, code := range slices.Sorted(maps.Keys(messages)) {
		e := &Error{Code: code, Message: cmp.Or(messages[code], strings.ToLower(strings.ReplaceAll(code, "_", " ")))}
		b.Errors = append(b.Errors, e)
		for _, s := range b.Stubs {
			if slices.Contains(codesOf[s.Routine], code) {
				s.Errors = append(s.Errors, e)
			}
		}
	}
}

func reachable(r *catalog.Routine, bodies map[*catalog.Routine]body, seen map[*catalog.Routine]bool) []raise {
	if seen[r] {
		return nil
	}
	seen[r] = true
	raises := slices.Clone(bodies[r].raises)
	for _, callee := range bodies[r].callees {
		raises = append(raises, reachable(callee, bodies, seen)...)
	}
	return raises
}

func (b *builder) readBodies() map[*catalog.Routine]body {
	byName := map[string][]*catalog.Routine{}
	for _, r := range b.catalog.Routines {
		byName[r.Name] = append(byName[r.Name], r)
	}
	bodies := map[*catalog.Routine]body{}
	for _, r := range b.catalog.Routines {
		found := body{raises: b.commentRaises(r)}
		tokens := slices.Collect(sqlscript.Tokens(r.Body))
		for i, token := range tokens {
			if token.Is("raise") {
				found.raises = append(found.raises, raisedBy(tokens[i+1:])...)
			}
			if !token.Is("(") || i == 0 {
				continue
			}
			for _, callee := range byName[tokens[i-1].Value()] {
				qualified := i >= 3 && tokens[i-2].Is(".")
				if qualified && tokens[i-3].Value() == callee.Schema || !qualified && (b.selected(callee) || !b.selected(r) || callee.Schema == "public") {
					found.callees = append(found.callees, callee)
				}
			}
		}
		bodies[r] = found
	}
	return bodies
}

func (b *builder) commentRaises(r *catalog.Routine) []raise {
	return slices.DeleteFunc(parseComment(r.Comment).raises, func(raised raise) bool {
		valid := codePattern.MatchString(raised.code)
		if !valid && b.selected(r) {
			b.warn(r.Signature(), "@raises needs a code such as NOT_ENOUGH_GOLD, and has %q", raised.code)
		}
		return !valid
	})
}

// raisedBy returns the code, if any, of the RAISE that these tokens follow. The
// message's first string starts with it: 'CODE', 'CODE: %', format('CODE: %s').
func raisedBy(tokens []sqlscript.Token) []raise {
	if end := slices.IndexFunc(tokens, func(t sqlscript.Token) bool { return t.Is(";") }); end >= 0 {
		tokens = tokens[:end]
	}
	if len(tokens) > 0 && slices.ContainsFunc([]string{"debug", "log", "info", "notice", "warning"}, tokens[0].Is) {
		return nil
	}
	if len(tokens) > 0 && tokens[0].Is("exception") {
		tokens = tokens[1:]
	}
	if len(tokens) > 0 && tokens[0].Kind != sqlscript.String {
		at := slices.IndexFunc(tokens, func(t sqlscript.Token) bool { return t.Is("message") })
		if at < 0 {
			return nil
		}
		tokens = tokens[at+1:]
	}
	for _, token := range tokens {
		if token.Kind == sqlscript.String {
			if code, _, _ := strings.Cut(token.Value(), ":"); codePattern.MatchString(code) {
				return []raise{{code: code}}
			}
		}
		if !slices.ContainsFunc([]string{":", "=", "format", "concat", "("}, token.Is) {
			break
		}
	}
	return nil
}
