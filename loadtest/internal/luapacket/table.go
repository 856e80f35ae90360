package luapacket

import (
	"strconv"

	lua "github.com/yuin/gopher-lua"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/lamina-mmo/lamina/packets"
)

// maxExact is the largest integer that a Lua number tells from its neighbours.
const maxExact = 1<<53 - 1

// Table returns p's fields by their names in the schema. An absent message or
// optional field is nil, an enum is its name, and an integer that a Lua number
// cannot hold is a string of digits.
func Table(state *lua.LState, p packets.Packet) *lua.LTable {
	return messageTable(state, p.(protoreflect.ProtoMessage).ProtoReflect())
}

func messageTable(state *lua.LState, message protoreflect.Message) *lua.LTable {
	fields := message.Descriptor().Fields()
	table := state.CreateTable(0, fields.Len())
	for i := range fields.Len() {
		if field := fields.Get(i); !field.HasPresence() || message.Has(field) {
			table.RawSetString(string(field.Name()), fieldValue(state, field, message.Get(field)))
		}
	}
	return table
}

func fieldValue(state *lua.LState, field protoreflect.FieldDescriptor, value protoreflect.Value) lua.LValue {
	switch {
	case field.IsList():
		list := value.List()
		table := state.CreateTable(list.Len(), 0)
		for i := range list.Len() {
			table.Append(singleValue(state, field, list.Get(i)))
		}
		return table
	case field.IsMap():
		table := state.CreateTable(0, value.Map().Len())
		for key, item := range value.Map().Range {
			table.RawSet(singleValue(state, field.MapKey(), key.Value()), singleValue(state, field.MapValue(), item))
		}
		return table
	}
	return singleValue(state, field, value)
}

func singleValue(state *lua.LState, field protoreflect.FieldDescriptor, value protoreflect.Value) lua.LValue {
	switch v := value.Interface().(type) {
	case bool:
		return lua.LBool(v)
	case string:
		return lua.LString(v)
	case []byte:
		return lua.LString(v)
	case float32, float64:
		return lua.LNumber(value.Float())
	case int32, int64:
		if n := value.Int(); n < -maxExact || n > maxExact {
			return lua.LString(strconv.FormatInt(n, 10))
		}
		return lua.LNumber(value.Int())
	case uint32, uint64:
		if n := value.Uint(); n > maxExact {
			return lua.LString(strconv.FormatUint(n, 10))
		}
		return lua.LNumber(value.Uint())
	case protoreflect.EnumNumber:
		if known := field.Enum().Values().ByNumber(v); known != nil {
			return lua.LString(known.Name())
		}
		return lua.LNumber(v)
	}
	return messageTable(state, value.Message())
}
