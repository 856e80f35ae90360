package compat

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestPackets(t *testing.T) {
	frame := packets.AppendFrame(nil, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WORLD, Text: "hi"}, 7)
	facts := []string{fmt.Sprintf("the frame of a CLGS_CHAT_REQ with seq 7 is %x", frame)}
	// The framework's schema and the reference game's. The cluster's is in another package.
	for file := range protoregistry.GlobalFiles.RangeFiles {
		if file.Package() == "lamina" || file.Package() == "lamina_reference" {
			facts = append(facts, listSchema(file)...)
		}
	}
	check(t, "packets.txt", facts)
}

// A scope is a file or a message.
type scope interface {
	Enums() protoreflect.EnumDescriptors
	Messages() protoreflect.MessageDescriptors
}

func listSchema(s scope) (facts []string) {
	for i := range s.Enums().Len() {
		enum := s.Enums().Get(i)
		for j := range enum.Values().Len() {
			value := enum.Values().Get(j)
			facts = append(facts, fmt.Sprintf("%s value %d %s", enum.FullName(), value.Number(), value.Name()))
		}
	}
	for i := range s.Messages().Len() {
		message := s.Messages().Get(i)
		if strings.HasPrefix(string(message.Name()), "GSGS_") {
			continue // No client sees a packet between servers.
		}
		facts = append(facts, listMessage(message)...)
		facts = append(facts, listSchema(message)...)
	}
	return facts
}

func listMessage(message protoreflect.MessageDescriptor) []string {
	name := message.FullName()
	facts := []string{fmt.Sprintf("%s message", name)}
	if proto.HasExtension(message.Options(), pb.E_Id) {
		facts = append(facts, fmt.Sprintf("%s declares id %d", name, proto.GetExtension(message.Options(), pb.E_Id)))
	}
	if generated, err := protoregistry.GlobalTypes.FindMessageByName(name); err == nil {
		if packet, ok := generated.New().Interface().(packets.Packet); ok {
			info := packet.PacketInfo()
			facts = append(facts, fmt.Sprintf("%s has id %d, route %#02x, kind %d", name, info.ID, uint8(info.Route), uint8(info.Kind)))
		}
	}
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		kind := field.Kind().String()
		switch {
		case field.Message() != nil:
			kind = string(field.Message().FullName())
		case field.Enum() != nil:
			kind = string(field.Enum().FullName())
		}
		if field.IsList() {
			kind = "repeated " + kind
		}
		if oneof := field.ContainingOneof(); oneof != nil {
			kind += " in oneof " + string(oneof.Name())
		}
		facts = append(facts, fmt.Sprintf("%s field %d %s %s", name, field.Number(), field.Name(), kind))
	}
	return facts
}

func TestPacketCheckFindsBreaks(t *testing.T) {
	const file = `name: "pets.proto" package: "pets" syntax: "proto3"
		enum_type { name: "Mood" value { name: "CALM" number: 0 } value { name: "WILD" number: 1 } }
		message_type {
			name: "CLGS_FEED_REQ" options { [lamina.id]: 1000 }
			field { name: "pet" number: 2 type: TYPE_INT64 }
		}`
	list := func(text string) []string {
		var descriptor descriptorpb.FileDescriptorProto
		if err := prototext.Unmarshal([]byte(text), &descriptor); err != nil {
			t.Fatal(err)
		}
		return listSchema(must(protodesc.NewFile(&descriptor, nil)))
	}
	prove(t, file, list,
		edit{"1000", "1002", true},
		edit{"CLGS_", "GSGS_", true},
		edit{"number: 2", "number: 3", true},
		edit{`"pet"`, `"animal"`, true},
		edit{"TYPE_INT64", "TYPE_SINT64", true},
		edit{"TYPE_INT64", "TYPE_INT64 label: LABEL_REPEATED", true},
		edit{"number: 1", "number: 5", true},
		edit{"field {", `field { name: "food" number: 1 type: TYPE_STRING } field {`, false},
		edit{`value { name: "WILD"`, `value { name: "SHY" number: 2 } value { name: "WILD"`, false},
	)
}
