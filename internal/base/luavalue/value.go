// Package luavalue holds copies of Lua values, and converts them from and to Go's types, so that a server
// can talk with an interpreter in another process. Any goroutine may call it: its only state is a cache of struct fields.
package luavalue

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Kind is one of Lua's types.
type Kind uint8

// The kinds.
const (
	Nil Kind = iota
	Bool
	Number
	String
	Table
	Function
)

// A Value is a copy of a Lua value. The zero Value is nil.
type Value struct {
	Kind   Kind
	Truth  bool
	Number float64 // or a function's Callback
	Text   string
	Items  []Value // a table's values, in order
	Keys   []Value // their keys; none for a list
}

// A Callback stands for a Lua function, which stays in its interpreter.
type Callback int

// Text returns a string.
func Text(text string) Value { return Value{Kind: String, Text: text} }

func number(n float64) Value { return Value{Kind: Number, Number: n} }

// Set adds a key to a table that is not a list.
func (v *Value) Set(key, item Value) {
	if item.Kind != Nil {
		v.Keys, v.Items = append(v.Keys, key), append(v.Items, item)
	}
}

// Key returns the key of a table's item.
func (v Value) Key(i int) Value {
	if len(v.Keys) == 0 {
		return number(float64(i + 1))
	}
	return v.Keys[i]
}

// plain is like String, but leaves the quotes off a string.
func (v Value) plain() string {
	if v.Kind == String {
		return v.Text
	}
	return v.String()
}

// String writes the value much as Lua source would.
func (v Value) String() string {
	switch v.Kind {
	case Nil:
		return "nil"
	case Bool:
		return strconv.FormatBool(v.Truth)
	case Number:
		return FormatNumber(v.Number)
	case String:
		return strconv.Quote(v.Text)
	case Function:
		return "function"
	}
	items := make([]string, len(v.Items))
	for i, item := range v.Items {
		items[i] = item.String()
		if len(v.Keys) > 0 {
			items[i] = fmt.Sprintf("[%v] = %s", v.Keys[i], items[i])
		}
	}
	return "{" + strings.Join(items, ", ") + "}"
}

// FormatNumber writes whole numbers in full.
func FormatNumber(n float64) string {
	if n == math.Trunc(n) && math.Abs(n) < 1e21 {
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	return strconv.FormatFloat(n, 'g', 14, 64)
}

// Any returns the value in the types that encoding/json decodes into. An empty table becomes a slice,
// unless it came from a map or a struct. A value that JSON lacks, such as NaN, becomes a string.
func (v Value) Any() any {
	switch {
	case v.Kind == Nil:
		return nil
	case v.Kind == Bool:
		return v.Truth
	case v.Kind == Number && !math.IsNaN(v.Number) && !math.IsInf(v.Number, 0):
		return v.Number
	case v.Kind != Table:
		return v.plain()
	case v.Keys == nil:
		list := make([]any, len(v.Items))
		for i, item := range v.Items {
			list[i] = item.Any()
		}
		return list
	}
	record := make(map[string]any, len(v.Items))
	for i, item := range v.Items {
		record[v.Keys[i].plain()] = item.Any()
	}
	return record
}

// JSON writes Any on one line.
func (v Value) JSON() []byte {
	text, _ := json.Marshal(v.Any()) // it holds nothing that can fail
	return text
}
