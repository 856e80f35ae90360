// This program checks the limits on what a client sends. Given a packet's body in hexadecimal, it decodes that and prints it again.
package main

import (
	"encoding/hex"
	"fmt"
	"log"
	"os"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"example.com/game/pb"
	common "example.com/game/shared/pb"
	"github.com/lamina-mmo/lamina/packets"
)

func body(p packets.Packet) []byte { return packets.AppendFrame(nil, p, 0)[packets.HeaderSize:] }

func accepts(sent []byte) bool { return packets.Decode(new(pb.CLGS_ALL_NOT), sent) == nil }

func main() {
	if len(os.Args) == 1 {
		checkText()
		checkDepth()
		return
	}
	sent, _ := hex.DecodeString(os.Args[1])
	got := new(pb.CLGS_ALL_NOT)
	if err := packets.Decode(got, sent); err != nil || got.Nickname.GetValue() != "grüß" || got.Items[1].GetRarity() != common.Rarity_RARE {
		log.Fatalf("got %v, %v", got, err)
	}
	fmt.Printf("%x", body(got))
}

func list(value *structpb.Value) *structpb.ListValue {
	return &structpb.ListValue{Values: []*structpb.Value{value}}
}

func checkText() {
	for s, valid := range map[string]bool{"grüß": true, "\xff": false} {
		text := structpb.NewStringValue(s)
		for i, sent := range []*pb.CLGS_ALL_NOT{
			{Nickname: wrapperspb.String(s)},
			{Names: []*wrapperspb.StringValue{wrapperspb.String(s)}},
			{Settings: &structpb.Struct{Fields: map[string]*structpb.Value{s: structpb.NewNullValue()}}},
			{Values: map[string]*structpb.Value{"a": structpb.NewListValue(list(text))}},
			{Choice: &pb.CLGS_ALL_NOT_List{List: list(text)}},
			{Choice: &pb.CLGS_ALL_NOT_Chosen{Chosen: &common.Item{Label: s}}},
			{Any: &anypb.Any{TypeUrl: s, Value: []byte{0xff}}},
			{Mask: &fieldmaskpb.FieldMask{Paths: []string{"a", s}}},
		} {
			if accepts(body(sent)) != valid {
				log.Fatalf("%q in place %d: accepted is %t", s, i, !valid)
			}
		}
	}
}

func checkDepth() {
	deep := structpb.NewNullValue()
	for range 40 {
		deep = structpb.NewListValue(list(deep))
	}
	sent := body(&pb.CLGS_ALL_NOT{Values: map[string]*structpb.Value{"": deep}})
	if accepts(sent) {
		log.Fatal("80 levels were accepted")
	}
	// The entry starts with its empty key, of two bytes. The value's tag follows, and now claims to be that of a number.
	entry, _ := protowire.ConsumeBytes(sent[1:])
	entry[2] = byte(protowire.EncodeTag(2, protowire.VarintType))
	if accepts(sent) {
		log.Fatal("80 levels were accepted under the wrong wire type")
	}
}
