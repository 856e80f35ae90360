// Package lua51 makes gopher-lua behave as Lua 5.1 does. It mends that library from outside:
// [Load] rewrites the syntax that would be compiled wrongly, and [NewState] replaces library
// functions. The programs in testdata hold the answers of the real Lua 5.1.
//
// The package owns no goroutine. A state belongs to one goroutine at a time. A Go function that
// Lua calls must take its arguments from the state that it is passed, and raise its errors there,
// because under pcall that is not the state which NewState returned.
package lua51

import (
	"context"

	lua "github.com/yuin/gopher-lua"
)

// NewState returns a state with the base, string, table and math libraries, less the functions that
// read files. Its stack holds at most maxValues values, and so does that of each protected call.
func NewState(maxValues int) *lua.LState {
	state := lua.NewState(lua.Options{SkipOpenLibs: true, RegistrySize: 1 << 10, RegistryMaxSize: maxValues, RegistryGrowStep: 1 << 13})
	state.SetContext(context.Background())
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenString, lua.OpenTable, lua.OpenMath} {
		state.Push(state.NewFunction(open))
		state.Call(0, 0)
	}
	for _, name := range []string{"dofile", "loadfile", "module", "require", "_printregs"} {
		state.SetGlobal(name, lua.LNil)
	}
	mendBase(state)
	mendProtectedCalls(state)
	mendStrings(state)
	mendTables(state)
	mendMath(state)
	return state
}

// push returns values from a Go function to Lua.
func push(state *lua.LState, values ...lua.LValue) int {
	for _, value := range values {
		state.Push(value)
	}
	return len(values)
}

// call returns the first result of a function.
func call(state *lua.LState, function lua.LValue, args ...lua.LValue) lua.LValue {
	state.Push(function)
	state.Call(push(state, args...), 1)
	result := state.Get(-1)
	state.Pop(1)
	return result
}
