package proxy_test

import (
	"bytes"
	"io"
	"net/netip"
	"slices"
	"testing"

	"github.com/lamina-mmo/lamina/layers/network/internal/proxy"
	"github.com/lamina-mmo/lamina/packets"
)

type outcome struct {
	client     netip.Addr
	admissions int
	rest, code string
}

// feed gives a stream to one connection in reads of the given size.
func feed(stream []byte, size int) (o outcome) {
	c := proxy.Accept(io.Discard, func(client netip.Addr) error {
		o.client, o.admissions = client, o.admissions+1
		return nil
	})
	for read := range slices.Chunk(bytes.Clone(stream), size) {
		rest, err := c.Unwrap(read, 0)
		o.rest += string(rest)
		if err != nil {
			o.code = packets.CodeOf(err)
			break
		}
		clear(read) // the loop reuses its buffer
	}
	return o
}

// FuzzUnwrap checks that nothing passes without a header, however the stream is cut.
func FuzzUnwrap(f *testing.F) {
	f.Add([]byte("PROXY TCP4 192.0.2.1 192.0.2.2 1 2\r\nframes"), uint8(0))
	f.Add([]byte("PROXY TCP6 2001:db8::1 ::1 1 2\r\nPROXY UNKNOWN\r\n"), uint8(6))
	f.Add([]byte("\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x10\xc0\x00\x02\x01\xc0\x00\x02\x02\x00\x01\x00\x02\x04\x00\x01\x00frames"), uint8(2))
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		whole, pieces := feed(stream, len(stream)+1), feed(stream, int(size)+1)
		if whole != pieces || whole.admissions > 1 || whole.admissions == 0 && whole.rest != "" || !bytes.HasSuffix(stream, []byte(whole.rest)) {
			t.Fatalf("in pieces: %+v\nwhole: %+v", pieces, whole)
		}
	})
}

func TestALineMayMixAddressFamilies(t *testing.T) {
	for line, client := range map[string]string{
		"PROXY TCP6 2001:db8::1 192.0.2.2 1 2\r\n": "2001:db8::1",
		"PROXY TCP4 192.0.2.1 2001:db8::2 1 2\r\n": "192.0.2.1",
	} {
		if got := feed([]byte(line), len(line)); got.client != netip.MustParseAddr(client) {
			t.Errorf("%q: %+v", line, got)
		}
	}
}
