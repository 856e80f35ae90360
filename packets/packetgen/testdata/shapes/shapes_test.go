// TestGeneratedCodeWorks runs these tests against freshly generated code.
package shapes

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	_ "github.com/lamina-mmo/lamina/game/pb" // registers another profile.proto
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

var _ packets.Request[*GSCL_SHAPES_ACK] = (*CLGS_SHAPES_REQ)(nil)

func TestInfo(t *testing.T) {
	for packet, want := range map[packets.Packet]packets.Info{
		(*CLGS_SHAPES_REQ)(nil):          {ID: 2000, Route: packets.CLGS, Kind: packets.REQ, Name: "CLGS_SHAPES_REQ"},
		(*CLGS_SHAPES_REQ)(nil).NewAck(): {ID: 2001, Route: packets.GSCL, Kind: packets.ACK, Name: "GSCL_SHAPES_ACK"},
		(*CLCL_WAVE_NOT)(nil):            {ID: 65535, Route: packets.CLCL, Kind: packets.NOT, Name: "CLCL_WAVE_NOT"},
	} {
		if got := packet.PacketInfo(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if _, ok := any(new(Item)).(packets.Packet); ok {
		t.Error("a plain type is a packet")
	}
}

func everyPlace(s string) []*CLGS_SHAPES_REQ {
	return []*CLGS_SHAPES_REQ{
		{Nickname: &s, Raw: []byte{0xff}, At: &timestamppb.Timestamp{Seconds: 1}, Channel: pb.Channel_PARTY},
		{Lines: []string{"fine", s}},
		{Scores: map[string]int32{s: 1}},
		{Labels: map[int32]string{1: s}},
		{Slots: map[int32]*Item{1: {Label: s}}},
		{Choice: &CLGS_SHAPES_REQ_Word{Word: s}},
		{Choice: &CLGS_SHAPES_REQ_Item{Item: &Item{Inside: &Item{Tags: []*Item_Tag{{Text: s}}}}}},
		{Quoted: &pb.GSCL_CHAT_NOT{Text: s}},
	}
}

func TestTextIsCheckedEverywhere(t *testing.T) {
	for text, valid := range map[string]bool{"grüß": true, "\xff": false} {
		for i, sent := range everyPlace(text) {
			got := new(CLGS_SHAPES_REQ)
			err := packets.Decode(got, packets.AppendFrame(nil, sent, 0)[packets.HeaderSize:])
			if (err == nil) != valid || valid && !proto.Equal(got, sent) {
				t.Errorf("%q in place %d: got %v, %v", text, i, got, err)
			}
		}
	}
}
