package interp

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/lamina-mmo/lamina/internal/base/typo"
)

const maxCompletions = 200

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// complete returns the names that start with word, such as "players.k". It runs no Lua.
func (s *session) complete(word string) []string {
	table, path := s.state.G.Global, strings.Split(word, ".")
	start := path[len(path)-1]
	for _, name := range path[:len(path)-1] {
		var ok bool
		if table, ok = table.RawGetString(name).(*lua.LTable); !ok {
			return nil
		}
	}
	var names []string
	for key, value := range entries(table) {
		name := key.String()
		if !strings.HasPrefix(name, start) || !identifier.MatchString(name) || start == "" && name[0] == '_' {
			continue
		}
		switch value.Type() {
		case lua.LTFunction:
			name += "("
		case lua.LTTable:
			name += "."
		}
		names = append(names, word+name[len(start):])
	}
	slices.Sort(names)
	return names[:min(len(names), maxCompletions)]
}

// help lists the exported functions: all, or those under the name given.
func (s *session) help(state *lua.LState) int {
	topic := state.OptString(1, "")
	var rows [][]string
	for _, f := range s.functions {
		if strings.HasPrefix(f.Name, topic) {
			rows = append(rows, []string{f.Usage, f.Help})
		}
	}
	if len(rows) == 0 && topic != "" {
		state.RaiseError("help: no function's name starts with %q", topic)
	}
	rows = append(rows, []string{"help([topic])", `Lists the functions, or those whose names start with topic, as in help("players").`})
	slices.SortFunc(rows, slices.Compare)
	s.out.columns(state, rows)
	return 0
}

// A miss is a look-up of a name that a table does not have. Lua's own error would leave the name out.
type miss struct {
	table       *lua.LTable
	prefix, key string
	place       string // such as "input:1:"
}

// noteMisses has the globals, and the tables in them, remember the latest miss.
func (s *session) noteMisses() {
	watch := func(table *lua.LTable, prefix string) {
		meta := s.state.NewTable()
		meta.RawSetString("__index", s.state.NewFunction(func(state *lua.LState) int {
			s.missed = miss{table, prefix, state.Get(2).String(), state.Where(1)}
			return 0
		}))
		table.Metatable = meta
	}
	for name, value := range entries(s.state.G.Global) {
		if table, ok := value.(*lua.LTable); ok {
			watch(table, name.String()+".")
		}
	}
	watch(s.state.G.Global, "")
}

// refuseUnknownVariable fails a call that has a misspelt global for an argument. That
// reads as nil, which to some functions means "for good" or "remove it".
func (s *session) refuseUnknownVariable(state *lua.LState, function string) {
	m := s.missed
	if m.table != s.state.G.Global || m.place != state.Where(1) || m.table.RawGetString(m.key) != lua.LNil {
		return
	}
	for i := range state.GetTop() {
		// Check in the source that the name is an argument. In `if not seen then f(nil) end`, it is not.
		if state.Get(i+1) == lua.LNil && identifier.MatchString(m.key) && regexp.MustCompile(`[(,]\s*`+m.key+`\s*[,)]`).Match(s.source) {
			s.missed = miss{}
			state.RaiseError("%s: there is no variable %s", function, m.key)
		}
	}
}

// explain names the unknown function or table that an error is about, if any.
func (s *session) explain(message string) string {
	m := s.missed
	problem, sameLine := strings.CutPrefix(message, m.place+" ")
	if !sameLine || !identifier.MatchString(m.key) {
		return message
	}
	followedBy := func(signs string) bool { return regexp.MustCompile(`\b` + m.key + `\s*` + signs).Match(s.source) }
	switch {
	case strings.HasPrefix(problem, "attempt to call a non-function") && followedBy(`[({"']`):
		return fmt.Sprintf("%s there is no function %s%s%s", m.place, m.prefix, m.key, s.advice(m))
	case strings.HasPrefix(problem, "attempt to index a non-table object(nil)") && followedBy(`[.:\[]`):
		return fmt.Sprintf("%s there is no table %s%s%s", m.place, m.prefix, m.key, s.advice(m))
	}
	return message
}

// advice returns the end of an error about a miss: the name that was most likely meant, or where to look.
func (s *session) advice(m miss) string {
	var keys []string
	for key := range entries(m.table) {
		keys = append(keys, key.String())
	}
	nearest, edits := typo.Nearest(m.key, keys, nil)
	isNear := edits <= len(m.key)/2
	// A function whose table was left out, as kick for players.kick, beats all but a one-letter slip.
	for _, f := range s.functions {
		if strings.HasSuffix(f.Name, "."+m.key) && m.prefix == "" && (edits > 1 || !isNear) {
			return "; did you mean " + f.Name + "?"
		}
	}
	if isNear {
		return "; did you mean " + m.prefix + nearest + "?"
	}
	return "; help() lists the functions"
}
