package lua51

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// search is string.find if it is to return positions, and otherwise string.match.
func search(state *lua.LState, positions bool) int {
	text, pattern := checkString(state, 1), checkString(state, 2)
	from := min(max(0, fromStart(text, optInt(state, 3, 1))-1), len(text))
	if positions && (state.ToBool(4) || !strings.ContainsAny(pattern, "^$*+?.([%-")) {
		offset := strings.Index(text[from:], pattern)
		if offset < 0 {
			return push(state, lua.LNil)
		}
		return push(state, lua.LNumber(from+offset+1), lua.LNumber(from+offset+len(pattern)))
	}
	pattern, anchored := strings.CutPrefix(pattern, "^")
	m := matcher{state: state, text: text, pattern: pattern}
	switch {
	case !m.find(from, anchored):
		return push(state, lua.LNil)
	case !positions:
		return m.pushCaptures()
	case len(m.captures) == 0:
		return push(state, lua.LNumber(m.start+1), lua.LNumber(m.end))
	}
	return push(state, lua.LNumber(m.start+1), lua.LNumber(m.end)) + m.pushCaptures()
}

// eachMatch is string.gmatch, in whose pattern ^ is an ordinary character.
func eachMatch(state *lua.LState) int {
	m, from := matcher{text: checkString(state, 1), pattern: checkString(state, 2)}, 0
	return push(state, state.NewFunction(func(state *lua.LState) int {
		m.state = state
		if !m.find(from, false) {
			return 0
		}
		from = max(m.end, m.start+1)
		return m.pushCaptures()
	}))
}

// substitute is string.gsub.
func substitute(state *lua.LState) int {
	text := checkString(state, 1)
	pattern, anchored := strings.CutPrefix(checkString(state, 2), "^")
	state.CheckTypes(3, lua.LTString, lua.LTNumber, lua.LTTable, lua.LTFunction)
	with, most := state.Get(3), optInt(state, 4, len(text)+1)
	if anchored {
		most = min(most, 1)
	}
	m := matcher{state: state, text: text, pattern: pattern}
	var result strings.Builder
	copied, count := 0, 0
	for from := 0; count < most && m.find(from, anchored); from = max(m.end, m.start+1) {
		result.WriteString(text[copied:m.start])
		result.WriteString(replacement(&m, with))
		copied = m.end
		count++
	}
	result.WriteString(text[copied:])
	return push(state, lua.LString(result.String()), lua.LNumber(count))
}

// replacement returns what takes the place of the latest match.
func replacement(m *matcher, with lua.LValue) string {
	if template, ok := asString(with); ok {
		return expand(m, template)
	}
	var value lua.LValue
	if with.Type() == lua.LTTable {
		value = m.state.GetTable(with, m.capture(0))
	} else {
		m.state.Push(with)
		m.state.Call(m.pushCaptures(), 1)
		value = m.state.Get(-1)
		m.state.Pop(1)
	}
	if lua.LVIsFalse(value) {
		return m.text[m.start:m.end]
	}
	text, ok := asString(value)
	if !ok {
		m.state.RaiseError("invalid replacement value (a %s)", value.Type())
	}
	return text
}

// expand fills in %0 to %9.
func expand(m *matcher, template string) string {
	var result strings.Builder
	for {
		before, after, found := strings.Cut(template, "%")
		result.WriteString(before)
		switch {
		case !found:
			return result.String()
		case after == "": // Lua 5.1 copies the zero byte that ends a C string.
			return result.String() + "\x00"
		case after[0] == '0':
			result.WriteString(m.text[m.start:m.end])
		case isDigit(after[0]):
			text, _ := asString(m.capture(int(after[0] - '1')))
			result.WriteString(text)
		default:
			result.WriteByte(after[0])
		}
		template = after[1:]
	}
}
