package lua51

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const (
	maxCaptures     = 32
	maxPatternDepth = 10_000 // keeps a very long pattern from overflowing Go's stack

	// These stand in for the end of a capture.
	stillOpen    = -1
	positionOnly = -2
)

// A matcher matches a Lua pattern by backtracking, as Lua 5.1 does. In its methods, t is an
// offset into the text and p is an offset into the pattern.
type matcher struct {
	state         *lua.LState // for raising errors
	text, pattern string

	start, end int // of the latest match
	captures   []span
	depth      int
}

type span struct{ start, end int }

// find looks for the first match that begins at an offset or, unless it is anchored, after it.
func (m *matcher) find(from int, anchored bool) bool {
	for m.start = from; m.start <= len(m.text); m.start++ {
		m.captures, m.depth = m.captures[:0], 0
		if m.try(m.start, 0) {
			return true
		}
		if anchored {
			break
		}
	}
	return false
}

// capture counts from 0. If the pattern has no captures, the whole match is the first.
func (m *matcher) capture(index int) lua.LValue {
	if index >= len(m.captures) {
		if index > 0 {
			m.state.RaiseError("invalid capture index")
		}
		return lua.LString(m.text[m.start:m.end])
	}
	c := m.captures[index]
	switch c.end {
	case stillOpen:
		m.state.RaiseError("unfinished capture")
	case positionOnly:
		return lua.LNumber(c.start + 1)
	}
	return lua.LString(m.text[c.start:c.end])
}

func (m *matcher) pushCaptures() int {
	count := max(1, len(m.captures))
	for i := range count {
		m.state.Push(m.capture(i))
	}
	return count
}

// try reports whether the rest of the pattern matches, and if so sets the end of the match.
func (m *matcher) try(t, p int) bool {
	m.depth++
	if m.depth > maxPatternDepth {
		m.state.RaiseError("pattern too complex")
	}
	matched := m.matchRest(t, p)
	m.depth--
	return matched
}

func (m *matcher) matchRest(t, p int) bool {
	for matched := true; matched; {
		switch rest := m.pattern[p:]; {
		case rest == "", rest == "$" && t == len(m.text):
			m.end = t
			return true
		case rest == "$":
			return false
		case strings.HasPrefix(rest, "()"):
			return m.openCapture(span{t, positionOnly}, p+2)
		case rest[0] == '(':
			return m.openCapture(span{t, stillOpen}, p+1)
		case rest[0] == ')':
			return m.closeCapture(t, p+1)
		case strings.HasPrefix(rest, "%b"):
			t, matched = m.balanced(t, rest[2:])
			p += 4
		case strings.HasPrefix(rest, "%f"):
			p, matched = m.frontier(t, p+2)
		case len(rest) > 1 && rest[0] == '%' && isDigit(rest[1]):
			t, matched = m.sameAsCapture(t, int(rest[1])-'1')
			p += 2
		default:
			class := m.class(p)
			p += len(class)
			if p < len(m.pattern) && strings.IndexByte("?*+-", m.pattern[p]) >= 0 {
				return m.repeated(t, class, m.pattern[p], p+1)
			}
			matched = m.has(t, class)
			t++
		}
	}
	return false
}

func (m *matcher) repeated(t int, class string, quantifier byte, p int) bool {
	switch quantifier {
	case '?':
		return m.has(t, class) && m.try(t+1, p) || m.try(t, p)
	case '-':
		for ; !m.try(t, p); t++ {
			if !m.has(t, class) {
				return false
			}
		}
		return true
	}
	end := t
	for m.has(end, class) {
		end++
	}
	if quantifier == '+' {
		t++
	}
	for ; end >= t; end-- {
		if m.try(end, p) {
			return true
		}
	}
	return false
}

func (m *matcher) openCapture(c span, p int) bool {
	if len(m.captures) == maxCaptures {
		m.state.RaiseError("too many captures")
	}
	m.captures = append(m.captures, c)
	if m.try(c.start, p) {
		return true
	}
	m.captures = m.captures[:len(m.captures)-1]
	return false
}

func (m *matcher) closeCapture(t, p int) bool {
	i := len(m.captures) - 1
	for i >= 0 && m.captures[i].end != stillOpen {
		i--
	}
	if i < 0 {
		m.state.RaiseError("invalid pattern capture")
	}
	m.captures[i].end = t
	if m.try(t, p) {
		return true
	}
	m.captures[i].end = stillOpen
	return false
}

// balanced matches %b, given the pattern that follows it.
func (m *matcher) balanced(t int, pair string) (end int, matched bool) {
	if len(pair) < 2 {
		m.state.RaiseError("unbalanced pattern")
	}
	if t == len(m.text) || m.text[t] != pair[0] {
		return t, false
	}
	open := 1
	for t++; t < len(m.text) && open > 0; t++ {
		switch m.text[t] {
		case pair[1]:
			open--
		case pair[0]:
			open++
		}
	}
	return t, open == 0
}

// frontier matches %f, for which a zero byte lies beyond each end of the text.
func (m *matcher) frontier(t, p int) (next int, matched bool) {
	if !strings.HasPrefix(m.pattern[p:], "[") {
		m.state.RaiseError("%s", "missing '[' after '%f' in pattern")
	}
	var before, after byte
	if t > 0 {
		before = m.text[t-1]
	}
	if t < len(m.text) {
		after = m.text[t]
	}
	set := m.class(p)
	return p + len(set), !inSet(before, set) && inSet(after, set)
}

func (m *matcher) sameAsCapture(t, index int) (end int, matched bool) {
	if index < 0 || index >= len(m.captures) || m.captures[index].end == stillOpen {
		m.state.RaiseError("invalid capture index")
	}
	c := m.captures[index]
	return t + c.end - c.start, c.end != positionOnly && strings.HasPrefix(m.text[t:], m.text[c.start:c.end])
}

// class returns the part of the pattern that stands for one character, such as "a", "%d" or "[^,]".
func (m *matcher) class(p int) string {
	rest := m.pattern[p:]
	switch rest[0] {
	case '%':
		if len(rest) == 1 {
			m.state.RaiseError("%s", "malformed pattern (ends with '%')")
		}
		return rest[:2]
	case '[':
		first := len(rest) - len(strings.TrimPrefix(rest[1:], "^"))
		for i := first; i < len(rest); i++ {
			if rest[i] == '%' {
				i++
			} else if rest[i] == ']' && i > first {
				return rest[:i+1]
			}
		}
		m.state.RaiseError("malformed pattern (missing ']')")
	}
	return rest[:1]
}

// has reports whether the text has a character of the class at an offset.
func (m *matcher) has(t int, class string) bool {
	if t >= len(m.text) {
		return false
	}
	switch class[0] {
	case '.':
		return true
	case '%':
		return inNamedClass(m.text[t], class[1])
	case '[':
		return inSet(m.text[t], class)
	}
	return m.text[t] == class[0]
}
