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

func body(p packets.Packet) []byte { return packets.AppendFrame(nil, p, 0)[packets.HeaderSize:] }

func TestAServerSendsOnlyValidText(t *testing.T) {
	sent, got := &GSCL_SHAPES_ACK{Copies: everyPlace("grüß"[:3])}, new(GSCL_SHAPES_ACK)
	if err := proto.Unmarshal(body(sent), got); err != nil || !proto.Equal(got, &GSCL_SHAPES_ACK{Copies: everyPlace("gr\uFFFD")}) {
		t.Errorf("got %v, %v", got, err)
	}
	if sent.ValidUTF8() {
		t.Error("the caller's packet was changed")
	}
}

func TestUnknownFieldsAreNotPassedOn(t *testing.T) {
	// Inside item: field 15 opens a group, which field 14 closes.
	req := new(CLGS_SHAPES_REQ)
	if err := req.UnmarshalVT([]byte{7<<3 | 2, 2, 15<<3 | 3, 14<<3 | 4}); err != nil {
		t.Fatal(err)
	}
	if err := proto.Unmarshal(body(&GSCL_SHAPES_ACK{Copies: []*CLGS_SHAPES_REQ{req}}), new(GSCL_SHAPES_ACK)); err != nil {
		t.Error(err)
	}
}

// nested returns a request with so many levels, its own included.
func nested(levels int) *CLGS_SHAPES_REQ {
	var item *Item
	for range levels - 1 {
		item = &Item{Inside: item}
	}
	return &CLGS_SHAPES_REQ{Choice: &CLGS_SHAPES_REQ_Item{Item: item}}
}

func TestDepthIsLimited(t *testing.T) {
	for levels, code := range map[int]string{64: "", 65: packets.BadRequest, 5000: packets.BadRequest} {
		if err := packets.Decode(new(CLGS_SHAPES_REQ), body(nested(levels))); packets.CodeOf(err) != code {
			t.Errorf("%d levels from a client: %v", levels, err)
		}
	}
	body(&GSCL_SHAPES_ACK{Copies: []*CLGS_SHAPES_REQ{nested(99)}})
	defer func() {
		if recover() == nil {
			t.Error("a server encoded 101 levels")
		}
	}()
	body(&GSCL_SHAPES_ACK{Copies: []*CLGS_SHAPES_REQ{nested(100)}})
}

func TestAOneofCaseWithANilMessageArrives(t *testing.T) {
	for _, sent := range []*CLGS_SHAPES_REQ{{Choice: &CLGS_SHAPES_REQ_Item{}}, {Choice: &CLGS_SHAPES_REQ_When{}}} {
		if want, _ := proto.Marshal(sent); string(body(sent)) != string(want) {
			t.Errorf("%T is encoded as %x, and by proto.Marshal as %x", sent.Choice, body(sent), want)
		}
	}
}

// FuzzWhatIsAcceptedCanBePassedOn checks that a strict decoder takes whatever a server passes on.
func FuzzWhatIsAcceptedCanBePassedOn(f *testing.F) {
	f.Add(body(nested(64)))
	for _, req := range everyPlace("text") {
		f.Add(body(req))
	}
	f.Fuzz(func(t *testing.T, sent []byte) {
		req := new(CLGS_SHAPES_REQ)
		if packets.Decode(req, sent) != nil {
			return
		}
		strict := proto.UnmarshalOptions{RecursionLimit: 100}
		if err := strict.Unmarshal(body(&GSCL_SHAPES_ACK{Copies: []*CLGS_SHAPES_REQ{req}}), new(GSCL_SHAPES_ACK)); err != nil {
			t.Error(err)
		}
	})
}
