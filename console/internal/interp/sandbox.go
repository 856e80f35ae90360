package interp

import (
	lua "github.com/yuin/gopher-lua"

	"github.com/lamina-mmo/lamina/internal/base/lua51"
)

// newSandbox returns a state that reaches nothing outside itself. It has no
// coroutines, as each would keep the context of the chunk that made it.
func newSandbox() *lua.LState {
	state := lua51.NewState(1 << 18)
	for _, name := range []string{"collectgarbage", "load", "loadstring", "newproxy"} {
		state.SetGlobal(name, lua.LNil)
	}
	return state
}

// Builtin reports whether every session has a global of this name.
func Builtin(name string) bool {
	bare := newSession(nil, parent{}).state
	defer bare.Close()
	return bare.G.Global.RawGetString(name) != lua.LNil
}
