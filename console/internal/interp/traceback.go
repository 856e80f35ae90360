package interp

import lua "github.com/yuin/gopher-lua"

// When a protected call fails, gopher-lua builds a traceback with a line for each tail call that was
// ever made in it. After a loop of tail calls that takes hundreds of megabytes, so the session would
// be killed for its memory where it should only get the error. The console shows no tracebacks, and
// so prevents them.

// skipTraceback holds for the rest of the innermost protected call. It makes errors
// carry a traceback already, and gopher-lua then builds none.
func skipTraceback(state *lua.LState) {
	state.Panic = func(state *lua.LState) {
		panic(&lua.ApiError{Type: lua.ApiErrorRun, Object: state.Get(-1), StackTrace: "none"})
	}
}

// skipTracebacksInLua does the same for Lua's own protected calls.
func skipTracebacksInLua(state *lua.LState) {
	pcall, xpcall := state.GetGlobal("pcall").(*lua.LFunction).GFunction, state.GetGlobal("xpcall").(*lua.LFunction).GFunction
	call := state.NewFunction(func(state *lua.LState) int {
		skipTraceback(state)
		state.Call(state.GetTop()-1, lua.MultRet)
		return state.GetTop()
	})
	state.Register("pcall", func(state *lua.LState) int {
		if f := state.CheckAny(1); f.Type() == lua.LTFunction || state.GetMetaField(f, "__call").Type() == lua.LTFunction {
			state.Insert(call, 1)
		}
		return pcall(state)
	})
	// xpcall builds a traceback only if its handler fails, which any handler would once the command is stopped.
	state.Register("xpcall", func(state *lua.LState) int {
		handler := state.CheckFunction(2)
		state.Replace(2, state.NewFunction(func(state *lua.LState) int {
			if state.Context().Err() == nil {
				state.Insert(handler, 1)
				state.Call(1, 1)
			}
			return 1
		}))
		return xpcall(state)
	})
}
