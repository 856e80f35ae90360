package websocket_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/gobwas/ws"

	"github.com/lamina-mmo/lamina/layers/network/internal/websocket"
	"github.com/lamina-mmo/lamina/packets"
)

const request = "GET / HTTP/1.1\r\nHost: x\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n" +
	"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n"

// feed gives a stream to one connection in reads of the given size.
func feed(t *testing.T, stream []byte, size int) (payload, answer []byte) {
	var out bytes.Buffer
	c := (&websocket.Server{MessageLimit: 300}).Accept(&out)
	for read := range slices.Chunk(bytes.Clone(stream), size) {
		got, err := c.Unwrap(read, 0)
		payload = append(payload, got...)
		if err != nil {
			c.Close(packets.RefusalOf(err))
			break
		}
		clear(read) // the loop reuses its buffer
		if c.Held() > 32<<10 {
			t.Fatalf("holds %d bytes", c.Held())
		}
	}
	return payload, out.Bytes()
}

// FuzzUnwrap checks that no stream panics, and that how it is cut changes nothing.
func FuzzUnwrap(f *testing.F) {
	frame := func(op ws.OpCode, fin bool, payload string) []byte {
		return ws.MustCompileFrame(ws.MaskFrameWith(ws.NewFrame(op, fin, []byte(payload)), [4]byte{1, 2, 3, 4}))
	}
	f.Add([]byte(request), slices.Concat(frame(ws.OpBinary, false, "a frame"), frame(ws.OpPing, true, "ping"),
		frame(ws.OpContinuation, true, request), frame(ws.OpClose, true, "\x03\xe8bye")), uint8(2))
	f.Add([]byte(request), frame(ws.OpText, true, "hi"), uint8(0))
	f.Add([]byte("GET / HTTP/1.1\r\nOrigin: null\r\n\r\n"), []byte{}, uint8(4))
	f.Fuzz(func(t *testing.T, head, frames []byte, size uint8) {
		stream := slices.Concat(head, frames)
		wantPayload, wantAnswer := feed(t, stream, len(stream)+1)
		payload, answer := feed(t, stream, int(size)+1)
		if !bytes.Equal(payload, wantPayload) || !bytes.Equal(answer, wantAnswer) {
			t.Fatalf("in pieces: %q and %q\nwhole: %q and %q", payload, answer, wantPayload, wantAnswer)
		}
	})
}
