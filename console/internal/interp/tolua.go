package interp

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// toLua copies a Go value into Lua.
func toLua(state *lua.LState, v reflect.Value, depth int) (lua.LValue, error) {
	switch kind := v.Kind(); {
	case depth > maxDepth:
		return nil, errTooDeep
	case kind == reflect.Pointer, kind == reflect.Interface:
		if v.IsNil() {
			return lua.LNil, nil
		}
		return toLua(state, v.Elem(), depth+1)
	case v.Type() == durationType:
		return lua.LString(time.Duration(v.Int()).String()), nil
	case reflect.PointerTo(v.Type()).Implements(textMarshaler):
		addressed := reflect.New(v.Type())
		addressed.Elem().Set(v)
		text, err := addressed.Interface().(encoding.TextMarshaler).MarshalText()
		return lua.LString(text), err
	case isBytes(v.Type()):
		return lua.LString(v.Bytes()), nil
	case kind == reflect.Slice:
		return sliceToLua(state, v, depth+1)
	case kind == reflect.Map:
		return mapToLua(state, v, depth+1)
	case kind == reflect.Struct:
		return structToLua(state, v, depth+1)
	}
	return scalarToLua(v)
}

func scalarToLua(v reflect.Value) (lua.LValue, error) {
	switch {
	case v.Kind() == reflect.Bool:
		return lua.LBool(v.Bool()), nil
	case v.Kind() == reflect.String:
		return lua.LString(v.String()), nil
	case v.CanFloat():
		return lua.LNumber(v.Float()), nil
	case v.CanInt() && v.Int() >= -maxExact && v.Int() <= maxExact:
		return lua.LNumber(v.Int()), nil
	case v.CanUint() && v.Uint() <= maxExact:
		return lua.LNumber(v.Uint()), nil
	case isInteger(v.Type()):
		return digits(v), nil // a number would be rounded
	}
	return nil, fmt.Errorf("the type %v has no form in Lua", v.Type())
}

func digits(integer reflect.Value) lua.LString {
	if integer.CanInt() {
		return lua.LString(strconv.FormatInt(integer.Int(), 10))
	}
	return lua.LString(strconv.FormatUint(integer.Uint(), 10))
}

func sliceToLua(state *lua.LState, v reflect.Value, depth int) (lua.LValue, error) {
	list := state.CreateTable(v.Len(), 0)
	for i := range v.Len() {
		item, err := toLua(state, v.Index(i), depth)
		if err != nil {
			return nil, err
		}
		list.RawSetInt(i+1, item)
	}
	return list, nil
}

// mapToLua inserts the keys in order, which is then the order of pairs and print.
func mapToLua(state *lua.LState, v reflect.Value, depth int) (lua.LValue, error) {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int {
		switch {
		case a.CanInt():
			return cmp.Compare(a.Int(), b.Int())
		case a.CanUint():
			return cmp.Compare(a.Uint(), b.Uint())
		}
		return cmp.Compare(a.String(), b.String())
	})
	table := state.CreateTable(0, len(keys))
	for _, goKey := range keys {
		key, err := scalarToLua(goKey)
		if err != nil {
			return nil, err
		}
		value, err := toLua(state, v.MapIndex(goKey), depth)
		if err != nil {
			return nil, err
		}
		table.RawSet(key, value)
	}
	return table, nil
}

func structToLua(state *lua.LState, v reflect.Value, depth int) (lua.LValue, error) {
	fields := fieldsOf(v.Type())
	record := state.CreateTable(0, len(fields))
	for _, f := range fields {
		member := v.FieldByIndex(f.Index)
		if f.option == "string" {
			record.RawSetString(f.key, digits(member))
			continue
		}
		value, err := toLua(state, member, depth)
		if err != nil {
			return nil, err
		}
		record.RawSetString(f.key, value)
	}
	return record, nil
}
