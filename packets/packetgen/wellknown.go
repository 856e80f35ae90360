package packetgen

import (
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"
)

func wellKnown(message protoreflect.MessageDescriptor) bool {
	return message.ParentFile().Package() == "google.protobuf"
}

// usable reports whether a packet may hold a well-known type. The others, such as Api and the
// descriptors, have no generated codec, and would keep the unknown fields that a client sends.
func usable(message protoreflect.MessageDescriptor) bool {
	withText := []protoreflect.Name{"StringValue", "Any", "FieldMask", "Struct", "Value", "ListValue"}
	return !holdsStrings(message) || slices.Contains(withText, message.Name())
}

// holdsStrings reports whether a well-known type can hold a string. Each one with a message field can.
func holdsStrings(message protoreflect.MessageDescriptor) bool {
	for i := range message.Fields().Len() {
		if kind := message.Fields().Get(i).Kind(); kind == protoreflect.StringKind || kind == protoreflect.MessageKind {
			return true
		}
	}
	return false
}
