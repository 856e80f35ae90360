package interp

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/pm"
)

// A match cannot be interrupted, so it is refused if its worst case is too long.
const (
	maxPattern = 256
	maxSubject = 256 << 10
	maxSteps   = 1e7
	// maxCopying bounds gsub, which copies its whole result for each match.
	maxCopying = 1e9
)

func checkFind(state *lua.LState) {
	// gopher-lua heeds the plain flag only if it is the last argument.
	if state.GetTop() >= 4 && lua.LVAsBool(state.Get(4)) {
		state.SetTop(4)
		return
	}
	checkPattern(state)
}

func checkPattern(state *lua.LState) {
	subject, pattern := state.CheckString(1), state.CheckString(2)
	switch {
	case len(pattern) > maxPattern:
		state.RaiseError("a pattern may have at most %d bytes", maxPattern)
	case len(subject) > maxSubject:
		state.RaiseError("a pattern may be matched against at most %d KiB", maxSubject>>10)
	case tooCostly(subject, pattern):
		state.RaiseError("the pattern %q could take too long on %d bytes: anchor it, or repeat less in it", pattern, len(subject))
	}
}

func checkGsub(state *lua.LState) {
	checkPattern(state)
	subject := state.CheckString(1)
	matches, _ := pm.Find(state.CheckString(2), []byte(subject), 0, state.OptInt(4, -1)) // gsub reports a bad pattern
	size := float64(len(subject))
	grow := func(by int) {
		size += float64(by)
		checkSize(state, "string.gsub", size)
		if size*float64(len(matches)) > maxCopying {
			state.RaiseError("string.gsub: %d replacements in %.0f bytes would take too long", len(matches), size)
		}
	}
	switch with := state.Get(3).(type) {
	case lua.LString:
		grow(len(matches)*len(with) + strings.Count(string(with), "%")*len(subject))
	case *lua.LFunction, *lua.LTable:
		state.Replace(3, state.NewFunction(func(state *lua.LState) int {
			if with.Type() == lua.LTTable {
				state.Push(state.GetTable(with, state.Get(1)))
			} else {
				state.Insert(with, 1)
				state.Call(state.GetTop()-1, 1)
			}
			grow(len(lua.LVAsString(state.Get(-1))))
			return 1
		}))
	}
}

// tooCostly counts the ways in which a match could be tried. Two bounds hold:
// the repeats share the subject between them, and none outruns its class.
func tooCostly(subject, pattern string) bool {
	repeated, optional := choices(pattern)
	if !strings.HasPrefix(pattern, "^") {
		repeated = append(repeated, ".") // the choice of where to start
	}
	fixed := 1.0
	for range optional {
		fixed *= 2
	}
	shared := fixed
	for k := range repeated {
		shared *= float64(len(subject)+k+1) / float64(k+1)
	}
	if shared <= maxSteps {
		return false
	}
	byRuns := fixed
	for _, class := range repeated {
		byRuns *= float64(longestRun(subject, class) + 1)
	}
	return byRuns > maxSteps
}

// choices returns the classes that a pattern repeats, and the number that are optional.
func choices(pattern string) (repeated []string, optional int) {
	for rest := strings.TrimPrefix(pattern, "^"); rest != ""; {
		if rest[0] == '(' || rest[0] == ')' {
			rest = rest[1:]
			continue
		}
		if len(rest) >= 4 && strings.HasPrefix(rest, "%b") {
			repeated, rest = append(repeated, "."), rest[4:]
			continue
		}
		class := rest[:classLength(rest)]
		rest = rest[len(class):]
		switch {
		case rest == "":
		case rest[0] == '?':
			optional, rest = optional+1, rest[1:]
		case strings.IndexByte("*+-", rest[0]) >= 0:
			// Nothing can fail after the last item, so it is never tried again.
			if rest = rest[1:]; strings.Trim(rest, ")") != "" {
				repeated = append(repeated, class)
			}
		}
	}
	return repeated, optional
}

// classLength measures the item that s starts with: x, %x or [set].
func classLength(s string) int {
	switch s[0] {
	case '%':
		return min(2, len(s))
	case '[':
		first := len(s) - len(strings.TrimPrefix(s[1:], "^")) // a ] here is a member
		for i := first; i < len(s); i++ {
			if s[i] == '%' {
				i++
			} else if s[i] == ']' && i > first {
				return i + 1
			}
		}
		return len(s)
	}
	return 1
}

func longestRun(subject, class string) int {
	runs, err := pm.Find("()"+class+"+", []byte(subject), 0, -1) // () keeps a ^ literal
	if err != nil {
		return len(subject)
	}
	longest := 0
	for _, run := range runs {
		longest = max(longest, run.Capture(1)-run.Capture(0))
	}
	return longest
}
