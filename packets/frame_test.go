package packets_test

import (
	"bytes"
	"encoding/hex"
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestFramesHaveTheDocumentedBytes(t *testing.T) {
	for _, test := range []struct {
		packet packets.Packet
		seq    uint32
		want   string // length, id, route, flags, seq, body
	}{
		{&pb.CLGS_HELLO_REQ{Protocol: 1}, 7, "00000002 0001 12 00 00000007 0801"},
		{&pb.GSCL_PING_ACK{Payload: []byte("hi")}, 0x01020304, "00000004 0004 21 00 01020304 0a026869"},
		{&pb.CLGS_PARTY_LEAVE_REQ{}, math.MaxUint32, "00000000 00cd 12 00 ffffffff"},
		{&pb.GSCL_CHAT_NOT{Channel: pb.Channel_WHISPER, From: "é"}, 0, "00000006 0066 21 00 00000000 0802 1202c3a9"},
		{&gamepb.CLGS_UPDATE_HP_REQ{Delta: -2}, 1, "00000002 03ea 12 00 00000001 0803"},
	} {
		// A reused buffer holds old bytes, none of which may show.
		dirty := bytes.Repeat([]byte{0xff}, 64)[:0]
		got := hex.EncodeToString(packets.AppendFrame(dirty, test.packet, test.seq))
		if want := strings.ReplaceAll(test.want, " ", ""); got != want {
			t.Errorf("%s is %s, want %s", test.packet.PacketInfo().Name, got, want)
		}
	}
}

func TestFramesSurviveAnySplitOfTheStream(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.String(), 0, 20).Draw(t, "texts")
		var stream []byte
		for i, text := range texts {
			stream = packets.AppendFrame(stream, &pb.CLGS_CHAT_REQ{Text: text}, uint32(i))
		}
		var buffered []byte
		count := 0
		for len(stream) > 0 {
			n := rapid.IntRange(1, len(stream)).Draw(t, "read")
			buffered, stream = append(buffered, stream[:n]...), stream[n:]
			for h, body, rest, ok := packets.CutFrame(buffered); ok; h, body, rest, ok = packets.CutFrame(buffered) {
				var got pb.CLGS_CHAT_REQ
				if err := packets.Decode(&got, body); err != nil || got.Text != texts[count] || h.Seq != uint32(count) {
					t.Fatalf("frame %d: %+v, %q, %v", count, h, got.Text, err)
				}
				buffered, count = rest, count+1
			}
		}
		if count != len(texts) || len(buffered) != 0 {
			t.Fatalf("%d of %d frames, and %d bytes over", count, len(texts), len(buffered))
		}
	})
}

func TestAppendFrameAllocatesNothingGivenRoom(t *testing.T) {
	buffer, packet := make([]byte, 0, 256), &pb.GSCL_PARTY_NOT{PartyId: 1, Members: []string{"Ann", "Bo"}}
	if n := testing.AllocsPerRun(100, func() { packets.AppendFrame(buffer, packet, 1) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestDecodeRefusesBadBodies(t *testing.T) {
	for body, want := range map[string]string{
		"\x12\x05ab":            "GSCL_PARTY_NOT is malformed",
		"\x12\x01\xff":          "not valid UTF-8",
		"\x1a\x01a\x1a\x01\xc3": "not valid UTF-8",
	} {
		err := packets.Decode(new(pb.GSCL_PARTY_NOT), []byte(body))
		if packets.CodeOf(err) != packets.BadRequest || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", body, err, want)
		}
	}
}

func TestDecodeKeepsNoReferenceToTheBody(t *testing.T) {
	body := []byte("\x08\x01\x12\x03Ann\x1a\x02ok")
	var ack pb.GSCL_LOGIN_ACK
	if err := packets.Decode(&ack, body); err != nil {
		t.Fatal(err)
	}
	clear(body)
	if ack.Name != "Ann" || string(ack.ResumeToken) != "ok" {
		t.Errorf("the packet changed with the body: %v", &ack)
	}
}

func FuzzCutFrame(f *testing.F) {
	f.Add(packets.AppendFrame(nil, &pb.GSCL_PARTY_NOT{PartyId: 1, Leader: "Ann", Members: []string{"Ann", "Bo"}}, 1))
	f.Add(bytes.Repeat([]byte{0xff}, 20))
	f.Add([]byte{0, 0, 0})
	f.Fuzz(func(t *testing.T, stream []byte) {
		h, body, rest, ok := packets.CutFrame(stream)
		if !ok {
			if body != nil || !bytes.Equal(rest, stream) {
				t.Fatal("an incomplete frame was consumed")
			}
			return
		}
		if len(body) != int(h.Length) || cap(body) != len(body) || packets.HeaderSize+len(body)+len(rest) != len(stream) {
			t.Fatalf("%d bytes were cut into %+v, %d and %d", len(stream), h, len(body), len(rest))
		}
		var first, second pb.GSCL_PARTY_NOT
		if packets.Decode(&first, body) != nil {
			return
		}
		again := packets.AppendFrame(nil, &first, 0)[packets.HeaderSize:]
		if err := packets.Decode(&second, again); err != nil {
			t.Fatal(err)
		}
		// Unknown fields may be malformed in ways that Equal cannot parse.
		first.ProtoReflect().SetUnknown(nil)
		second.ProtoReflect().SetUnknown(nil)
		if !proto.Equal(&first, &second) {
			t.Fatalf("%v came back as %v", &first, &second)
		}
	})
}
