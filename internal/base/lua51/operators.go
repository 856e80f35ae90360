package lua51

import (
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// helpers are the functions that rewritten code calls.
var helpers = map[string]lua.LGFunction{
	"..":    concatenate,
	"%":     arithmetic("mod", modulo),
	"#":     lengthOperator,
	"bound": loopBound,
	"fill":  fillList,
	"same":  (*lua.LState).GetTop, // returns its arguments
}

// stringArithmetic goes into the metatable of strings. Without it gopher-lua converts operands by
// Go's rules, under which "010" + 0 is 8.
var stringArithmetic = map[string]lua.LGFunction{
	"__add": arithmetic("add", func(a, b float64) float64 { return a + b }),
	"__sub": arithmetic("sub", func(a, b float64) float64 { return a - b }),
	"__mul": arithmetic("mul", func(a, b float64) float64 { return a * b }),
	"__div": arithmetic("div", func(a, b float64) float64 { return a / b }),
	"__pow": arithmetic("pow", math.Pow),
	"__unm": func(state *lua.LState) int {
		number, ok := asNumber(state.Get(1))
		if !ok {
			state.RaiseError("attempt to perform arithmetic on a string value")
		}
		return push(state, lua.LNumber(-number))
	},
}

// modulo rounds the product by a conversion, which keeps Go from fusing it with the subtraction.
func modulo(a, b float64) float64 { return a - float64(math.Floor(a/b)*b) }

func arithmetic(name string, operate func(a, b float64) float64) lua.LGFunction {
	return func(state *lua.LState) int {
		left, right := state.Get(1), state.Get(2)
		a, leftIsNumber := asNumber(left)
		b, rightIsNumber := asNumber(right)
		if leftIsNumber && rightIsNumber {
			return push(state, lua.LNumber(operate(a, b)))
		}
		return push(state, byMetamethod(state, name, left, right))
	}
}

// byMetamethod applies a binary operator. It passes over strings, whose metamethods lead back here.
func byMetamethod(state *lua.LState, name string, left, right lua.LValue) lua.LValue {
	for _, operand := range []lua.LValue{left, right} {
		if method := state.GetMetaField(operand, "__"+name); method != lua.LNil && operand.Type() != lua.LTString {
			return call(state, method, left, right)
		}
	}
	state.RaiseError("cannot perform %s operation between %s and %s", name, left.Type(), right.Type())
	return lua.LNil
}

// concatenate joins its arguments from the right. The operator of gopher-lua would write numbers as Go does.
func concatenate(state *lua.LState) int {
	right := state.Get(-1)
	for i := state.GetTop() - 1; i > 0; {
		if !lua.LVCanConvToString(right) || !lua.LVCanConvToString(state.Get(i)) {
			right = byMetamethod(state, "concat", state.Get(i), right)
			i--
			continue
		}
		last, _ := asString(right)
		pieces := append(make([]string, 0, 8), last)
		for ; i > 0 && lua.LVCanConvToString(state.Get(i)); i-- {
			piece, _ := asString(state.Get(i))
			pieces = append(pieces, piece)
		}
		slices.Reverse(pieces)
		right = lua.LString(strings.Join(pieces, ""))
	}
	return push(state, right)
}

// lengthOperator ignores the __len of a table, as Lua 5.1 does.
func lengthOperator(state *lua.LState) int {
	operand := state.Get(1)
	switch operand := operand.(type) {
	case lua.LString:
		return push(state, lua.LNumber(len(operand)))
	case *lua.LTable:
		return push(state, lua.LNumber(length(operand)))
	}
	method := state.GetMetaField(operand, "__len")
	if method == lua.LNil {
		state.RaiseError("attempt to get length of a %s value", operand.Type())
	}
	return push(state, call(state, method, operand))
}

// loopBound leaves the loop to complain of a value that is no number.
func loopBound(state *lua.LState) int {
	if number, ok := asNumber(state.Get(1)); ok {
		state.Push(lua.LNumber(number))
	}
	return 1
}

// fillList takes a table, an index, and the values to store from that index on. It returns the table.
func fillList(state *lua.LState) int {
	table, first := state.CheckTable(1), state.CheckInt(2)
	for i := range state.GetTop() - 2 {
		table.RawSetInt(first+i, state.Get(3+i))
	}
	return push(state, table)
}
