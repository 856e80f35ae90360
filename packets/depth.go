package packets

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Protobuf libraries refuse messages that are nested more than 100 deep. A client's limit is lower, so
// that a server can put a client's message inside a packet of its own.
const (
	maxDepth           = 100
	maxDepthFromClient = 64
)

// A recursive packet holds a message type that can hold itself, so its depth depends
// on its contents. `lamina gen` gives such a packet the first of these methods.
type recursive interface {
	HoldsRecursiveMessages()
	ProtoReflect() protoreflect.Message
}

// checkDepth fails if body, which is an encoded p, nests messages too deeply.
func checkDepth(p Packet, body []byte) *Error {
	r, isRecursive := p.(recursive)
	if !isRecursive {
		return nil
	}
	limit := maxDepth
	if p.PacketInfo().Route.fromClient() {
		limit = maxDepthFromClient
	}
	if !nestsWithin(r.ProtoReflect().Descriptor(), body, limit) {
		return Errorf(BadRequest, "%s is malformed, or nests messages more than %d deep", p.PacketInfo().Name, limit)
	}
	return nil
}

// nestsWithin reports whether a message has at most so many levels, its own included.
// A malformed message counts as too deep, as its depth cannot be known.
func nestsWithin(message protoreflect.MessageDescriptor, body []byte, levels int) bool {
	if levels == 0 {
		return false
	}
	for len(body) > 0 {
		number, wireType, size := protowire.ConsumeField(body)
		if size < 0 {
			return false
		}
		field := message.Fields().ByNumber(number)
		// The generated decoder ignores the wire types in a map's entry, so it would find messages there that this walk does not.
		if field != nil && message.IsMapEntry() && wireType != wireTypeOf(field.Kind()) {
			return false
		}
		if field != nil && field.Message() != nil && wireType == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(body)
			inner, _ := protowire.ConsumeBytes(body[tagSize:])
			if !nestsWithin(field.Message(), inner, levels-1) {
				return false
			}
		}
		body = body[size:]
	}
	return true
}

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	default:
		return protowire.VarintType
	}
}
