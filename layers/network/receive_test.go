package network

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const fuzzFrameBytes = 256

// feed gives a stream to one connection in reads of the given size, with no socket.
func feed(t *testing.T, stream []byte, size int) (delivered, answered []byte) {
	e := &edge{arrivals: []*queue.Queue[queue.Arrival]{queue.New[queue.Arrival](len(stream) + 2)}, abuse: zerolog.Nop()}
	e.Limits = Limits{FrameBytes: fuzzFrameBytes, RequestsPerSecond: 2, BytesPerSecond: 200, IdleTimeout: time.Minute}
	e.Loops = 1
	e.oldestClient.Store(new(OldestClient))
	e.metrics = newMetrics(nil, &e.served)
	l, c := newLoop(e, 0), &conn{id: queue.NewConnID(0, 1)}
	for read := range slices.Chunk(bytes.Clone(stream), size) {
		if c.state <= open {
			l.receive(c, read)
		}
		clear(read) // gnet reuses its buffer
		if len(c.partial) >= packets.HeaderSize+fuzzFrameBytes {
			t.Fatalf("holds %d bytes", len(c.partial))
		}
	}
	for _, a := range e.arrivals[0].Take() {
		for rest := a.Frames; len(rest) > 0; {
			h, _, next, whole := packets.CutFrame(rest)
			if !whole || h.Route>>4 != 1 || packets.Flags(rest) != 0 || h.ID == helloID || h.Length > fuzzFrameBytes {
				t.Fatalf("delivered %x", rest)
			}
			rest = next
		}
		delivered = append(delivered, a.Frames...)
	}
	for c.chain.first != 0 {
		answered = append(answered, l.outbox.take(c)...)
	}
	return delivered, answered
}

// FuzzFraming checks that only legal frames pass, however the stream is cut.
func FuzzFraming(f *testing.F) {
	hello := packets.AppendFrame(nil, &pb.CLGS_HELLO_REQ{Protocol: packets.Protocol}, 1)
	ping := packets.AppendFrame(nil, &pb.CLGS_PING_REQ{Payload: []byte("hello")}, 2)
	f.Add(slices.Concat(hello, ping, ping), uint8(0))
	f.Add(slices.Concat(hello, bytes.Repeat(ping, 40)), uint8(22))
	f.Add(slices.Concat(hello, ping, hello), uint8(6))
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"), uint8(4))
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		wantDelivered, wantAnswered := feed(t, stream, len(stream)+1)
		delivered, answered := feed(t, stream, int(size)+1)
		// The read that ends a flood is dropped, so there the cuts decide how much passes.
		if bytes.Contains(answered, []byte(errFlooding.Message)) && bytes.HasPrefix(delivered, wantDelivered) {
			wantDelivered = delivered
		}
		if !bytes.Equal(delivered, wantDelivered) || !bytes.Equal(answered, wantAnswered) {
			t.Fatalf("in pieces: %x and %x\nwhole: %x and %x", delivered, answered, wantDelivered, wantAnswered)
		}
	})
}
