package lua51

import (
	"sort"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func mendTables(state *lua.LState) {
	state.SetFuncs(state.GetGlobal("table").(*lua.LTable), map[string]lua.LGFunction{
		"concat":   joinItems,
		"foreach":  forEachPair,
		"foreachi": forEachItem,
		"getn":     func(state *lua.LState) int { return push(state, lua.LNumber(length(state.CheckTable(1)))) },
		"insert":   insertItem,
		"maxn":     largestKey,
		"remove":   removeItem,
		"sort":     sortItems,
	})
}

// item finds any index. RawGetInt looks only in the array part.
func item(table *lua.LTable, index int) lua.LValue {
	if index >= 1 && index < lua.MaxArrayIndex {
		return table.RawGetInt(index)
	}
	return table.RawGetH(lua.LNumber(index))
}

// length also counts the items of a list that has outgrown the array part.
func length(table *lua.LTable) int {
	known := table.Len()
	if known < lua.MaxArrayIndex-1 {
		return known
	}
	const farthest = 1 << 30
	return known + sort.Search(farthest, func(i int) bool { return item(table, known+i+1) == lua.LNil })
}

func joinItems(state *lua.LState) int {
	table, separator := state.CheckTable(1), optString(state, 2, "")
	first, last := optInt(state, 3, 1), optInt(state, 4, length(table))
	var joined strings.Builder
	for i := first; i <= last; i++ {
		text, ok := asString(item(table, i))
		if !ok {
			state.RaiseError("invalid value (%s) at index %d in table for concat", item(table, i).Type(), i)
		}
		if i > first {
			joined.WriteString(separator)
		}
		joined.WriteString(text)
	}
	return push(state, lua.LString(joined.String()))
}

func insertItem(state *lua.LState) int {
	table := state.CheckTable(1)
	end := length(table) + 1
	position := end
	switch state.GetTop() {
	case 2:
	case 3:
		position = checkInt(state, 2)
	default:
		state.RaiseError("wrong number of arguments to insert")
	}
	for i := end; i > position; i-- {
		if i < 1 && state.Context().Err() != nil { // A position far below 1 makes this loop very long.
			state.RaiseError("%v", state.Context().Err())
		}
		table.RawSetInt(i, item(table, i-1))
	}
	table.RawSetInt(position, state.Get(-1))
	return 0
}

func removeItem(state *lua.LState) int {
	table := state.CheckTable(1)
	last := length(table)
	position := optInt(state, 2, last)
	switch {
	case position < 1 || position > last:
		return 0
	case last < lua.MaxArrayIndex:
		return push(state, table.Remove(position)) // This shortens the array, which keeps Len quick.
	}
	removed := item(table, position)
	for i := position; i <= last; i++ {
		table.RawSetInt(i, item(table, i+1))
	}
	return push(state, removed)
}

func largestKey(state *lua.LState) int {
	var largest lua.LNumber
	state.CheckTable(1).ForEach(func(key, _ lua.LValue) {
		if number, ok := key.(lua.LNumber); ok {
			largest = max(largest, number)
		}
	})
	return push(state, largest)
}

func forEachPair(state *lua.LState) int {
	table, visit := state.CheckTable(1), state.CheckFunction(2)
	for key, value := table.Next(lua.LNil); key != lua.LNil; key, value = table.Next(key) {
		if result := call(state, visit, key, value); result != lua.LNil {
			return push(state, result)
		}
	}
	return 0
}

func forEachItem(state *lua.LState) int {
	table, visit := state.CheckTable(1), state.CheckFunction(2)
	for i := range length(table) {
		if result := call(state, visit, lua.LNumber(i+1), item(table, i+1)); result != lua.LNil {
			return push(state, result)
		}
	}
	return 0
}
