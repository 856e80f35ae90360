package interp

import (
	"fmt"

	lua "github.com/yuin/gopher-lua"

	"github.com/lamina-mmo/lamina/internal/base/luavalue"
)

// limits bound a copy. A few tables that refer to one another many times would
// otherwise unfold into millions of values.
type limits struct{ values, bytes int }

var (
	parentLimits = limits{100_000, 4 << 20} // for values that the parent process keeps in memory
	printLimits  = limits{500_000, maxOutput}
)

// A copier takes values out of Lua.
type copier struct {
	most, used limits
	keep       func(*lua.LFunction) luavalue.Callback // nil if no function will be called back
}

// copyStack copies a function's arguments, or a chunk's results.
func copyStack(state *lua.LState, most limits, keep func(*lua.LFunction) luavalue.Callback) (values []luavalue.Value, err error) {
	c := copier{most: most, keep: keep}
	values = make([]luavalue.Value, state.GetTop())
	for i := range values {
		if values[i], err = c.copy(state.Get(i+1), 0); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (c *copier) copy(from lua.LValue, depth int) (v luavalue.Value, err error) {
	c.used.values++
	if c.used.values > c.most.values {
		return v, fmt.Errorf("more than %d values", c.most.values)
	}
	switch from := from.(type) {
	case lua.LBool:
		v = luavalue.Value{Kind: luavalue.Bool, Truth: bool(from)}
	case lua.LNumber:
		v = luavalue.Value{Kind: luavalue.Number, Number: float64(from)}
	case lua.LString:
		c.used.bytes += len(from)
		if c.used.bytes > c.most.bytes {
			return v, fmt.Errorf("more than %d MiB of strings", c.most.bytes>>20)
		}
		v = luavalue.Text(string(from))
	case *lua.LFunction:
		v.Kind = luavalue.Function
		if c.keep != nil {
			v.Number = float64(c.keep(from))
		}
	case *lua.LTable:
		return c.copyTable(from, depth+1)
	}
	return v, nil
}

func (c *copier) copyTable(from *lua.LTable, depth int) (luavalue.Value, error) {
	table, list := luavalue.Value{Kind: luavalue.Table}, isList(from)
	if depth > luavalue.MaxDepth {
		return table, luavalue.ErrTooDeep
	}
	for luaKey, luaItem := range entries(from) {
		item, err := c.copy(luaItem, depth)
		if err != nil {
			return table, err
		}
		table.Items = append(table.Items, item)
		if list {
			continue
		}
		key, err := c.copy(luaKey, depth)
		if err != nil {
			return table, err
		}
		table.Keys = append(table.Keys, key)
	}
	return table, nil
}

func toLua(state *lua.LState, v luavalue.Value) lua.LValue {
	switch v.Kind {
	case luavalue.Bool:
		return lua.LBool(v.Truth)
	case luavalue.Number:
		return lua.LNumber(v.Number)
	case luavalue.String:
		return lua.LString(v.Text)
	case luavalue.Table:
		table := state.CreateTable(len(v.Items)-len(v.Keys), len(v.Keys))
		for i, item := range v.Items {
			table.RawSet(toLua(state, v.Key(i)), toLua(state, item))
		}
		return table
	}
	return lua.LNil
}
