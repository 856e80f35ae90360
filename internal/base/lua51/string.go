package lua51

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func mendStrings(state *lua.LState) {
	library := state.SetFuncs(state.GetGlobal("string").(*lua.LTable), map[string]lua.LGFunction{
		"byte":    bytesOf,
		"char":    fromBytes,
		"find":    func(state *lua.LState) int { return search(state, true) },
		"format":  format,
		"gfind":   eachMatch,
		"gmatch":  eachMatch,
		"gsub":    substitute,
		"len":     func(state *lua.LState) int { return push(state, lua.LNumber(len(checkString(state, 1)))) },
		"lower":   changeCase('A', 'a'),
		"match":   func(state *lua.LState) int { return search(state, false) },
		"rep":     repeat,
		"reverse": reverse,
		"sub":     substring,
		"upper":   changeCase('a', 'A'),
	})
	// In gopher-lua the library is itself the metatable of strings.
	library.RawSetString("__index", lua.LNil)
	meta := state.SetFuncs(state.NewTable(), stringArithmetic)
	meta.RawSetString("__index", library)
	state.SetMetatable(lua.LString(""), meta)
}

// fromStart turns a position that counts back from the end into one that counts from 1.
func fromStart(text string, position int) int {
	if position < 0 {
		return max(0, len(text)+position+1)
	}
	return position
}

// between returns the part of a text from one Lua position to another, both included.
func between(text string, first, last int) string {
	first, last = max(1, fromStart(text, first)), min(len(text), fromStart(text, last))
	if first > last {
		return ""
	}
	return text[first-1 : last]
}

func substring(state *lua.LState) int {
	return push(state, lua.LString(between(checkString(state, 1), checkInt(state, 2), optInt(state, 3, -1))))
}

func bytesOf(state *lua.LState) int {
	first := optInt(state, 2, 1)
	part := between(checkString(state, 1), first, optInt(state, 3, first))
	for i := range len(part) {
		state.Push(lua.LNumber(part[i]))
	}
	return len(part)
}

func fromBytes(state *lua.LState) int {
	text := make([]byte, state.GetTop())
	for i := range text {
		code := checkInt(state, i+1)
		if code < 0 || code > 255 {
			state.ArgError(i+1, "invalid value")
		}
		text[i] = byte(code)
	}
	return push(state, lua.LString(text))
}

// changeCase changes only ASCII letters, so it never damages other bytes.
func changeCase(from, to byte) lua.LGFunction {
	return func(state *lua.LState) int {
		text := []byte(checkString(state, 1))
		for i, c := range text {
			if c >= from && c < from+26 {
				text[i] = c - from + to
			}
		}
		return push(state, lua.LString(text))
	}
}

func repeat(state *lua.LState) int {
	return push(state, lua.LString(strings.Repeat(checkString(state, 1), max(0, checkInt(state, 2)))))
}

func reverse(state *lua.LState) int {
	text := []byte(checkString(state, 1))
	slices.Reverse(text)
	return push(state, lua.LString(text))
}
