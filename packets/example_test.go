package packets_test

import (
	"fmt"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func ExampleCutFrame() {
	stream := packets.AppendFrame(nil, &pb.CLGS_CHAT_REQ{Text: "hello"}, 7)

	header, body, _, whole := packets.CutFrame(stream)
	var req pb.CLGS_CHAT_REQ
	err := packets.Decode(&req, body)
	fmt.Println(whole, header.ID, header.Seq, req.Text, err)
	// Output: true 100 7 hello <nil>
}

func ExampleCodeOf() {
	err := packets.Errorf("TOO_POOR", "it costs %d gold", 30)
	fmt.Println(packets.CodeOf(fmt.Errorf("buying: %w", err)))
	// Output: TOO_POOR
}
