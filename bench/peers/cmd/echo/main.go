// Command echo is the two bare servers that Lamina is measured against. Both cut
// frames and answer all of one read in one write, and neither decodes a body.
// The gnet server runs on one event loop, the net server on a goroutine for each
// connection.
package main

import (
	"encoding/binary"
	"flag"
	"log"

	"github.com/lamina-mmo/lamina/packets"
)

func main() {
	kind := flag.String("kind", "gnet", "gnet or net")
	addr := flag.String("addr", "127.0.0.1:7300", "where to listen")
	flag.Parse()
	switch *kind {
	case "gnet":
		log.Fatal(serveGnet(*addr))
	case "net":
		log.Fatal(serveNet(*addr))
	}
	log.Fatalf("-kind is gnet or net, not %q", *kind)
}

// appendAck appends the answer to the request h, with this body.
func appendAck(dst []byte, h packets.Header, body []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(body)))
	dst = binary.BigEndian.AppendUint16(dst, h.ID+1)
	dst = append(dst, byte(packets.GSCL), 0)
	dst = binary.BigEndian.AppendUint32(dst, h.Seq)
	return append(dst, body...)
}
