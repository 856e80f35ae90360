package lua51

import (
	"errors"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// maxProtectedCalls is how deep pcall and xpcall may nest.
const maxProtectedCalls = 200

// A protector runs each protected call on a Lua thread of its own. An error in gopher-lua cuts all
// locals on its thread off from their closures, even those of functions that will go on running.
// On a separate thread, it reaches only the functions that the error ends.
type protector struct {
	idle  []*lua.LState
	depth int
	enter *lua.LFunction // calls its first argument with the others
	raise lua.LValue     // Lua's error function
}

func mendProtectedCalls(state *lua.LState) {
	p := &protector{raise: state.GetGlobal("error"), enter: state.NewFunction(func(thread *lua.LState) int {
		SkipTraceback(thread)
		thread.Call(thread.GetTop()-1, lua.MultRet)
		return thread.GetTop()
	})}
	state.SetFuncs(state.G.Global, map[string]lua.LGFunction{"pcall": p.pcall, "xpcall": p.xpcall})
}

// SkipTraceback holds for the rest of the innermost protected call. When such a call fails, gopher-lua
// builds a traceback with a line for each tail call that was ever made in it, which can take hundreds
// of megabytes. This makes errors carry a traceback already, and gopher-lua then builds none.
func SkipTraceback(state *lua.LState) {
	state.Panic = func(state *lua.LState) {
		panic(&lua.ApiError{Type: lua.ApiErrorRun, Object: state.Get(-1), StackTrace: "none"})
	}
}

func (p *protector) pcall(state *lua.LState) int {
	state.CheckAny(1)
	state.Insert(lua.LBool(p.call(state)), 1)
	return state.GetTop()
}

// xpcall calls the handler after the failed functions have ended. Only a debug library could tell the difference.
func (p *protector) xpcall(state *lua.LState) int {
	handler := state.CheckAny(2)
	state.SetTop(1)
	succeeded := p.call(state)
	if !succeeded && state.Context().Err() == nil {
		state.Insert(handler, 1)
		p.call(state)
		state.SetTop(1)
	}
	state.Insert(lua.LBool(succeeded), 1)
	return state.GetTop()
}

// call takes a function and its arguments off the stack, and leaves there its results or its error.
func (p *protector) call(state *lua.LState) (succeeded bool) {
	callee := state.Get(1)
	function, isFunction := callee.(*lua.LFunction)
	switch {
	case !isFunction && state.GetMetaField(callee, "__call").Type() != lua.LTFunction:
		return fail(state, lua.LString("attempt to call a "+callee.Type().String()+" value"))
	case p.depth == maxProtectedCalls:
		return fail(state, lua.LString("stack overflow"))
	}
	thread := p.takeThread(state)
	thread.Push(p.enter)
	state.XMoveTo(thread, state.GetTop())
	p.depth++
	err := thread.PCall(thread.GetTop()-1, lua.MultRet, nil)
	p.depth--

	failure, failed := errors.AsType[*lua.ApiError](err)
	if !failed {
		thread.XMoveTo(state, thread.GetTop())
		p.idle = append(p.idle, thread)
		return true
	}
	if failure.Type != lua.ApiErrorPanic { // After a Go panic, closures may still point into the thread's stack.
		p.idle = append(p.idle, thread)
	}
	// A Go function that pcall calls has no line to name, but gopher-lua still writes the space that follows one.
	if message, ok := failure.Object.(lua.LString); ok && isFunction && function.IsG && callee != p.raise {
		return fail(state, lua.LString(strings.TrimPrefix(string(message), " ")))
	}
	return fail(state, failure.Object)
}

// takeThread returns a thread that stops when the caller does.
func (p *protector) takeThread(caller *lua.LState) (thread *lua.LState) {
	if last := len(p.idle) - 1; last >= 0 {
		thread, p.idle = p.idle[last], p.idle[:last]
	} else {
		var cancel func()
		thread, cancel = caller.NewThread()
		cancel() // This frees the context that the thread was born with.
	}
	thread.SetContext(caller.Context())
	thread.Env = caller.Env
	return thread
}

func fail(state *lua.LState, reason lua.LValue) bool {
	state.SetTop(0)
	state.Push(reason)
	return false
}
