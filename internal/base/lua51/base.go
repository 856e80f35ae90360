package lua51

import (
	"runtime/metrics"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func mendBase(state *lua.LState) {
	nextPairFunction, nextItemFunction := state.NewFunction(nextPair), state.NewFunction(nextItem)
	setMetatable := state.GetGlobal("setmetatable").(*lua.LFunction).GFunction
	state.SetFuncs(state.G.Global, map[string]lua.LGFunction{
		"assert":         assert,
		"collectgarbage": collectGarbage,
		"error":          raise,
		"load":           loadPieces,
		"loadstring":     loadString,
		"next":           nextPair,
		"select":         selectArguments,
		"tonumber":       toNumber,
		"unpack":         unpack,
		"tostring":       func(state *lua.LState) int { return push(state, ToString(state, state.CheckAny(1))) },
		"pairs":          func(state *lua.LState) int { return push(state, nextPairFunction, state.CheckTable(1), lua.LNil) },
		"ipairs":         func(state *lua.LState) int { return push(state, nextItemFunction, state.CheckTable(1), lua.LNumber(0)) },
		"rawset": func(state *lua.LState) int {
			state.RawSet(state.CheckTable(1), state.CheckAny(2), state.CheckAny(3))
			return push(state, state.Get(1))
		},
		"setmetatable": func(state *lua.LState) int {
			state.CheckTable(1)
			state.CheckAny(2)
			return setMetatable(state)
		},
	})
}

func assert(state *lua.LState) int {
	if lua.LVIsFalse(state.CheckAny(1)) {
		state.RaiseError("%s", optString(state, 2, "assertion failed!"))
	}
	return state.GetTop()
}

// raise is Lua's error.
func raise(state *lua.LState) int {
	reason, level := state.Get(1), optInt(state, 2, 1)
	if message, ok := asString(reason); ok && level > 0 {
		if place := state.Where(level); place != "" && place != "[G]:" {
			message = place + " " + message
		}
		reason = lua.LString(message)
	}
	state.Error(reason, 0)
	return 0
}

// collectGarbage leaves collecting to Go. Its count is the heap of the whole process, in KiB.
func collectGarbage(state *lua.LState) int {
	switch optString(state, 1, "collect") {
	case "count":
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		metrics.Read(heap)
		return push(state, lua.LNumber(heap[0].Value.Uint64())/1024)
	case "step":
		return push(state, lua.LTrue)
	case "collect", "stop", "restart", "setpause", "setstepmul":
	default:
		state.ArgError(1, "invalid option")
	}
	return push(state, lua.LNumber(0))
}

func selectArguments(state *lua.LState) int {
	count := state.GetTop() - 1
	if text, ok := state.Get(1).(lua.LString); ok && strings.HasPrefix(string(text), "#") {
		return push(state, lua.LNumber(count))
	}
	first := checkInt(state, 1)
	if first < 0 {
		first += count + 1
	}
	if first < 1 {
		state.ArgError(1, "index out of range")
	}
	return max(0, count-first+1)
}

func toNumber(state *lua.LState) int {
	base := optInt(state, 2, 10)
	if base == 10 {
		if number, ok := asNumber(state.CheckAny(1)); ok {
			return push(state, lua.LNumber(number))
		}
		return push(state, lua.LNil)
	}
	digits := strings.TrimPrefix(strings.ToLower(strings.Trim(checkString(state, 1), spaces)), "+")
	if base < 2 || base > 36 {
		state.ArgError(2, "base out of range")
	}
	digits, negative := strings.CutPrefix(digits, "-")
	if base == 16 {
		digits = strings.TrimPrefix(digits, "0x")
	}
	number, err := strconv.ParseUint(digits, base, 64)
	switch {
	case err != nil:
		return push(state, lua.LNil)
	case negative:
		return push(state, -lua.LNumber(number))
	}
	return push(state, lua.LNumber(number))
}

func unpack(state *lua.LState) int {
	table := state.CheckTable(1)
	first, last := optInt(state, 2, 1), optInt(state, 3, length(table))
	for i := first; i <= last; i++ {
		state.Push(item(table, i))
	}
	return max(0, last-first+1)
}

func nextPair(state *lua.LState) int {
	table, previous := state.CheckTable(1), state.Get(2)
	key, value := table.Next(previous)
	// If table.remove has shortened the list to before the previous key, Next skips the first of the other keys.
	if inArray(previous) && !inArray(key) {
		previous = lua.LNil
		if last := table.Len(); last > 0 {
			previous = lua.LNumber(last)
		}
		if first, itsValue := table.Next(previous); !inArray(first) {
			key, value = first, itsValue
		}
	}
	if key == lua.LNil {
		return push(state, lua.LNil)
	}
	return push(state, key, value)
}

// inArray reports whether gopher-lua keeps a key in the array part of a table.
func inArray(key lua.LValue) bool {
	index, _ := key.(lua.LNumber)
	return index >= 1 && index < lua.LNumber(lua.MaxArrayIndex) && index == lua.LNumber(int(index))
}

func nextItem(state *lua.LState) int {
	index := checkInt(state, 2) + 1
	value := item(state.CheckTable(1), index)
	if value == lua.LNil {
		return 0
	}
	return push(state, lua.LNumber(index), value)
}
