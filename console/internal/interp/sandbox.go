package interp

import lua "github.com/yuin/gopher-lua"

// newSandbox returns a state that reaches nothing outside itself. It has no
// coroutines, as each would keep the context of the chunk that made it.
func newSandbox() *lua.LState {
	state := lua.NewState(lua.Options{SkipOpenLibs: true, RegistryMaxSize: 1 << 18, RegistryGrowStep: 1 << 13})
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenString, lua.OpenTable, lua.OpenMath} {
		state.Push(state.NewFunction(open))
		state.Call(0, 0)
	}
	for _, name := range []string{
		"collectgarbage", "dofile", "load", "loadfile", "loadstring", "module", "require", "newproxy", "_printregs",
	} {
		state.SetGlobal(name, lua.LNil)
	}
	skipTracebacksInLua(state)
	return state
}

// Builtin reports whether every session has a global of this name.
func Builtin(name string) bool {
	bare := newSession(nil, parent{}).state
	defer bare.Close()
	return bare.G.Global.RawGetString(name) != lua.LNil
}
