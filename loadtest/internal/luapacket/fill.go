package luapacket

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/lamina-mmo/lamina/packets"
)

// maxDepth ends the walk of a table that holds itself.
const maxDepth = 32

// From returns a packet with the fields of table, in the forms that [Table] gives.
func (t *Type) From(table lua.LValue) (packets.Packet, error) {
	message := t.message.New()
	if table != lua.LNil {
		if err := fill(message, table, 0); err != nil {
			return nil, fmt.Errorf("%s: %w", t.info.Name, err)
		}
	}
	return message.Interface().(packets.Packet), nil
}

// each visits a table's entries until one fails.
func each(value lua.LValue, visit func(key, item lua.LValue) error) error {
	table, ok := value.(*lua.LTable)
	if !ok {
		return fmt.Errorf("want a table, got %s", describe(value))
	}
	for key, item := table.Next(lua.LNil); key != lua.LNil; key, item = table.Next(key) {
		if err := visit(key, item); err != nil {
			return err
		}
	}
	return nil
}

func fill(message protoreflect.Message, table lua.LValue, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("tables are nested more than %d deep", maxDepth)
	}
	fields := message.Descriptor().Fields()
	return each(table, func(key, item lua.LValue) error {
		field := fields.ByName(protoreflect.Name(key.String()))
		if field == nil {
			return fmt.Errorf("no field %s; it has %s", describe(key), names(fields.Len(), fields.Get))
		}
		if oneof := field.ContainingOneof(); oneof != nil && message.WhichOneof(oneof) != nil {
			return fmt.Errorf("only one field of %s may be set", oneof.Name())
		}
		if err := set(message, field, item, depth); err != nil {
			return fmt.Errorf("%s: %w", field.Name(), err)
		}
		return nil
	})
}

func set(message protoreflect.Message, field protoreflect.FieldDescriptor, from lua.LValue, depth int) error {
	switch {
	case field.IsList():
		list := message.Mutable(field).List()
		return each(from, func(key, item lua.LValue) error {
			if key != lua.LNumber(list.Len()+1) {
				return fmt.Errorf("want a list, got a table with the key %s", describe(key))
			}
			value, err := convert(field, list.NewElement(), item, depth)
			if err == nil {
				list.Append(value)
			}
			return err
		})
	case field.IsMap():
		entries := message.Mutable(field).Map()
		return each(from, func(key, item lua.LValue) error {
			name, keyErr := convert(field.MapKey(), field.MapKey().Default(), key, depth)
			value, err := convert(field.MapValue(), entries.NewValue(), item, depth)
			if err = cmp.Or(keyErr, err); err == nil {
				entries.Set(name.MapKey(), value)
			}
			return err
		})
	}
	value, err := convert(field, message.NewField(field), from, depth)
	if err == nil {
		message.Set(field, value)
	}
	return err
}

// convert returns from as a value of the same type as empty.
func convert(field protoreflect.FieldDescriptor, empty protoreflect.Value, from lua.LValue, depth int) (protoreflect.Value, error) {
	var (
		value any
		err   error
	)
	text, isText := from.(lua.LString)
	number, isNumber := from.(lua.LNumber)
	ok := true
	switch empty.Interface().(type) {
	case protoreflect.Message:
		return empty, fill(empty.Message(), from, depth+1)
	case protoreflect.EnumNumber:
		return enum(field.Enum().Values(), from)
	case bool:
		value, ok = from == lua.LTrue, from.Type() == lua.LTBool
	case string:
		value, ok = string(text), isText
	case []byte:
		value, ok = []byte(text), isText
	case float32:
		value, ok = float32(number), isNumber
	case float64:
		value, ok = float64(number), isNumber
	case int32:
		n, failed := strconv.ParseInt(digits(from), 10, 32)
		value, err = int32(n), failed
	case int64:
		value, err = strconv.ParseInt(digits(from), 10, 64)
	case uint32:
		n, failed := strconv.ParseUint(digits(from), 10, 32)
		value, err = uint32(n), failed
	case uint64:
		value, err = strconv.ParseUint(digits(from), 10, 64)
	}
	if !ok || err != nil {
		return empty, fmt.Errorf("want %s, got %s", field.Kind(), describe(from))
	}
	return protoreflect.ValueOf(value), nil
}

// digits returns what should parse as an integer. A number that may have been rounded does not.
func digits(from lua.LValue) string {
	if number, ok := from.(lua.LNumber); ok && math.Abs(float64(number)) <= maxExact {
		return strconv.FormatFloat(float64(number), 'f', -1, 64)
	}
	text, _ := from.(lua.LString)
	return string(text)
}

func enum(values protoreflect.EnumValueDescriptors, from lua.LValue) (protoreflect.Value, error) {
	if known := values.ByName(protoreflect.Name(from.String())); known != nil {
		return protoreflect.ValueOfEnum(known.Number()), nil
	}
	if n, err := strconv.ParseInt(digits(from), 10, 32); err == nil {
		return protoreflect.ValueOfEnum(protoreflect.EnumNumber(n)), nil
	}
	return protoreflect.Value{}, fmt.Errorf("want one of %s, got %s", names(values.Len(), values.Get), describe(from))
}

func names[D protoreflect.Descriptor](count int, get func(int) D) string {
	list := make([]string, count)
	for i := range list {
		list[i] = string(get(i).Name())
	}
	return cmp.Or(strings.Join(list, ", "), "none")
}

func describe(value lua.LValue) string {
	switch value.Type() {
	case lua.LTString:
		return fmt.Sprintf("%.40q", value.String())
	case lua.LTNumber, lua.LTBool:
		return value.String()
	}
	return "a " + value.Type().String()
}
