package routines

import (
	"slices"

	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
)

// references are the names in some SQL, without their schemas. The value is true for one that seems to be called.
type references map[string]bool

// A name that follows one of these words is that of a table, even if a parenthesis comes next.
var beforeTable = []string{"into", "table", "only", "exists", "references", "copy", "view"}

// note adds the names in a text, also those within strings, as a body is one.
func (r references) note(text string) {
	var previous, beforeName sqlscript.Token
	for token := range sqlscript.Tokens(text) {
		switch {
		case token.Kind == sqlscript.String:
			r.note(token.Value())
		case isName(token):
			r.add(token.Value(), false)
			if !previous.Is(".") {
				beforeName = previous
			}
		case token.Is("(") && isName(previous):
			r.add(previous.Value(), !slices.ContainsFunc(beforeTable, beforeName.Is))
		}
		previous = token
	}
}

func (r references) add(name string, called bool) { r[name] = r[name] || called }

func (r references) merge(other references) {
	for name, called := range other {
		r.add(name, called)
	}
}

func isName(token sqlscript.Token) bool {
	return token.Text != "" && (token.Kind == sqlscript.Word || token.Kind == sqlscript.Name)
}
