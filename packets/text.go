package packets

import (
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// ValidUTF8 reports whether every string in a message is valid text. Generated code calls
// it for well-known types such as Struct, which have no such method of their own.
func ValidUTF8(message proto.Message) bool { return validMessage(message.ProtoReflect()) }

func validMessage(m protoreflect.Message) bool {
	valid := true
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsMap():
			value.Map().Range(func(key protoreflect.MapKey, element protoreflect.Value) bool {
				valid = validValue(field.MapKey(), key.Value()) && validValue(field.MapValue(), element)
				return valid
			})
		case field.IsList():
			for i := 0; valid && i < value.List().Len(); i++ {
				valid = validValue(field, value.List().Get(i))
			}
		default:
			valid = validValue(field, value)
		}
		return valid
	})
	return valid
}

func validValue(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
	if field.Kind() == protoreflect.StringKind {
		return utf8.ValidString(value.String())
	}
	return field.Message() == nil || validMessage(value.Message())
}

// withValidText returns a copy of p in which U+FFFD replaces the bytes of strings that are not UTF-8,
// such as the rest of a character that was cut in two.
func withValidText(p Packet) Packet {
	message, generated := p.(proto.Message)
	if !generated {
		panic("packets: " + p.PacketInfo().Name + " holds a string that is not valid UTF-8")
	}
	repaired := proto.Clone(message)
	repairMessage(repaired.ProtoReflect())
	return repaired.(Packet)
}

func repairMessage(m protoreflect.Message) {
	m.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsMap():
			repaired := m.NewField(field)
			value.Map().Range(func(key protoreflect.MapKey, element protoreflect.Value) bool {
				repaired.Map().Set(repairValue(key.Value()).MapKey(), repairValue(element))
				return true
			})
			m.Set(field, repaired)
		case field.IsList():
			for i := range value.List().Len() {
				value.List().Set(i, repairValue(value.List().Get(i)))
			}
		default:
			m.Set(field, repairValue(value))
		}
		return true
	})
}

func repairValue(value protoreflect.Value) protoreflect.Value {
	switch v := value.Interface().(type) {
	case string:
		return protoreflect.ValueOfString(strings.ToValidUTF8(v, "\uFFFD"))
	case protoreflect.Message:
		repairMessage(v)
	}
	return value
}
