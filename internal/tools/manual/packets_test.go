package manual

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/lamina-mmo/lamina/packets"
	_ "github.com/lamina-mmo/lamina/packets/pb"
)

func TestPageHasEveryPacketUnderItsIDOnTheWire(t *testing.T) {
	page, err := Packets("../../../packets/pb")
	if err != nil {
		t.Fatal(err)
	}
	count := 0
	protoregistry.GlobalTypes.RangeMessages(func(message protoreflect.MessageType) bool {
		if packet, ok := message.New().Interface().(packets.Packet); ok {
			count++
			want := fmt.Sprintf("### %s\n\nId %d.", message.Descriptor().Name(), packet.PacketInfo().ID)
			if !strings.Contains(string(page), want) {
				t.Errorf("the page lacks %q", want)
			}
		}
		return true
	})
	if listed := strings.Count(string(page), "\nId "); listed != count || count == 0 {
		t.Errorf("the page lists %d packets of %d", listed, count)
	}
}
