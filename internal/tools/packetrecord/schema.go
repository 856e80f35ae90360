// Package packetrecord knows what packets.lock holds: the wire form of a folder's packets, and the
// numbers that are retired. It names the changes that would break shipped clients or a rolling upgrade,
// and finds free ids. It touches no file and holds no state, so any goroutine may call it.
package packetrecord

import (
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// FileName is the name of the record in a folder of .proto files.
const FileName = "packets.lock"

// A Schema is the packets of one folder and the types that they reach, from its sources or from its record.
type Schema struct {
	packets []packet
	types   map[string]*wireType
}

type packet struct {
	name    string
	id      int
	retired bool
	message string // the name of its type, which is the packet's own unless it is retired
}

// A wireType is a message or an enum.
type wireType struct {
	kind    string // messageKind or enumKind
	members []member
	// reserved reports whether the sources reserve a number. It is nil for a type from a record.
	reserved func(number int) bool
}

const (
	messageKind = "message"
	enumKind    = "enum"
)

// A member is a field, or an enum value, which has only a name and a number.
type member struct {
	name     string
	number   int
	retired  bool
	form     form
	typeName string // if the form's kind is a message or an enum
	oneof    string
}

// A form is how a field is encoded.
type form struct {
	container string // empty, "repeated", or such as "map of string to"
	kind      string // a scalar type, messageKind or enumKind
}

// FromSources returns the schema of compiled files, given the id of each packet in them.
func FromSources(files linker.Files, ids map[protoreflect.FullName]int) *Schema {
	s := &Schema{types: map[string]*wireType{}}
	for _, file := range files {
		for i := range file.Messages().Len() {
			message := file.Messages().Get(i)
			if id, isPacket := ids[message.FullName()]; isPacket {
				name := s.addMessage(message, file.Package())
				s.packets = append(s.packets, packet{name: name, id: id, message: name})
			}
		}
	}
	return s
}

// HasPackets reports whether the schema has any packet.
func (s *Schema) HasPackets() bool { return len(s.packets) > 0 }

// nameWithin leaves out the folder's own package, so that renaming the package does not
// change the record. A type of another package has its full name, with a dot in front.
func nameWithin(d protoreflect.Descriptor, own protoreflect.FullName) string {
	if d.ParentFile().Package() == own {
		return strings.TrimPrefix(string(d.FullName()), string(own)+".")
	}
	return "." + string(d.FullName())
}

func (s *Schema) addMessage(message protoreflect.MessageDescriptor, own protoreflect.FullName) (name string) {
	name = nameWithin(message, own)
	if s.types[name] != nil {
		return name
	}
	t := &wireType{kind: messageKind, reserved: func(n int) bool { return message.ReservedRanges().Has(protoreflect.FieldNumber(n)) }}
	s.types[name] = t
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		m := member{name: string(field.Name()), number: int(field.Number())}
		if oneof := field.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
			m.oneof = string(oneof.Name())
		}
		switch {
		case field.IsMap():
			m.form.container, field = "map of "+field.MapKey().Kind().String()+" to", field.MapValue()
		case field.IsList():
			m.form.container = "repeated"
		}
		m.form.kind = field.Kind().String()
		switch field.Kind() {
		case protoreflect.MessageKind:
			m.typeName = s.addMessage(field.Message(), own)
		case protoreflect.EnumKind:
			m.typeName = s.addEnum(field.Enum(), own)
		}
		t.members = append(t.members, m)
	}
	return name
}

func (s *Schema) addEnum(enum protoreflect.EnumDescriptor, own protoreflect.FullName) (name string) {
	t := &wireType{kind: enumKind, reserved: func(n int) bool { return enum.ReservedRanges().Has(protoreflect.EnumNumber(n)) }}
	for i := range enum.Values().Len() {
		value := enum.Values().Get(i)
		t.members = append(t.members, member{name: string(value.Name()), number: int(value.Number())})
	}
	name = nameWithin(enum, own)
	s.types[name] = t
	return name
}

// first returns the first element that passes a test.
func first[T any](list []T, test func(T) bool) (found T, ok bool) {
	if i := slices.IndexFunc(list, test); i >= 0 {
		return list[i], true
	}
	return found, false
}

func (s *Schema) named(name string) (packet, bool) {
	return first(s.packets, func(p packet) bool { return !p.retired && p.name == name })
}

func (s *Schema) withID(id int) (packet, bool) {
	return first(s.packets, func(p packet) bool { return p.id == id })
}

func (t *wireType) named(name string) (member, bool) {
	return first(t.members, func(m member) bool { return m.name == name })
}

// successor returns the member that has the number of an earlier one. Of an enum's aliases it prefers the namesake.
func (t *wireType) successor(old member) (member, bool) {
	if m, ok := t.named(old.name); ok && m.number == old.number {
		return m, true
	}
	return first(t.members, func(m member) bool { return m.number == old.number })
}
