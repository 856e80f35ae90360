package lua51

import (
	"math"

	lua "github.com/yuin/gopher-lua"
)

// These take the place of gopher-lua's own checks, which convert between numbers and strings by Go's rules or not at all.

func checkNumber(state *lua.LState, position int) float64 {
	number, ok := asNumber(state.Get(position))
	if !ok {
		state.TypeError(position, lua.LTNumber)
	}
	return number
}

// checkInt drops a fraction. It bounds the result, so that sums of arguments cannot overflow.
func checkInt(state *lua.LState, position int) int {
	const most = math.MaxInt >> 2
	number := checkNumber(state, position)
	if math.IsNaN(number) {
		return 0
	}
	return int(max(-most, min(number, most)))
}

func optInt(state *lua.LState, position, otherwise int) int {
	if state.Get(position) == lua.LNil {
		return otherwise
	}
	return checkInt(state, position)
}

func checkString(state *lua.LState, position int) string {
	text, ok := asString(state.Get(position))
	if !ok {
		state.TypeError(position, lua.LTString)
	}
	return text
}

func optString(state *lua.LState, position int, otherwise string) string {
	if state.Get(position) == lua.LNil {
		return otherwise
	}
	return checkString(state, position)
}
