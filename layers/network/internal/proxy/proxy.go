// Package proxy reads the PROXY header, version 1 or 2, with which a balancer
// names its client. It is given bytes as they come, on one loop's goroutine.
package proxy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/pires/go-proxyproto"

	"github.com/lamina-mmo/lamina/packets"
)

const (
	maxLine   = 107 // version 1
	fixedPart = 16  // version 2, which ends with the length of the rest
	maxHeader = 4096
)

// A Conn is a stream that must start with a header.
type Conn struct {
	io.Writer // nothing is added on the way out
	admit     func(netip.Addr) error
	pending   []byte
}

// Accept returns a connection that calls admit with the client's address. That is
// not valid if the balancer speaks for itself, as it does in a health check.
func Accept(below io.Writer, admit func(client netip.Addr) error) *Conn {
	return &Conn{Writer: below, admit: admit}
}

// Held returns the bytes that the connection has buffered.
func (c *Conn) Held() int { return cap(c.pending) }

// Close sends nothing, as the protocol has no goodbye.
func (c *Conn) Close(*packets.Error) {}

// Unwrap takes the next bytes, and returns those that follow the header. An error
// is a *packets.Error, or else admit's.
func (c *Conn) Unwrap(data []byte, _ time.Duration) ([]byte, error) {
	if c.admit == nil {
		return data, nil
	}
	had := len(c.pending)
	c.pending = append(c.pending, data[:min(len(data), maxHeader-had)]...)
	size, err := measure(c.pending)
	if err != nil || size > len(c.pending) {
		return nil, err
	}
	client, err := parse(c.pending[:size])
	if err == nil {
		err = c.admit(client)
	}
	if err != nil {
		return nil, err
	}
	c.admit, c.pending = nil, nil
	return data[size-had:], nil
}

// measure returns the size of the header that b starts with, or more than len(b)
// if that is not yet known.
func measure(b []byte) (size int, err error) {
	startsLike := func(signature []byte) bool { return bytes.HasPrefix(signature, b[:min(len(b), len(signature))]) }
	switch {
	case startsLike(proxyproto.SIGV1):
		if end := bytes.IndexByte(b[:min(len(b), maxLine)], '\n'); end >= 0 {
			return end + 1, nil
		}
		if len(b) >= maxLine {
			return 0, packets.Errorf(packets.BadProxyHeader, "the PROXY line is over the limit of %d bytes", maxLine)
		}
		return maxLine, nil
	case !startsLike(proxyproto.SIGV2):
		return 0, packets.Errorf(packets.BadProxyHeader, "a connection from a listed balancer must start with a PROXY header")
	case len(b) < fixedPart:
		return fixedPart, nil
	}
	size = fixedPart + int(binary.BigEndian.Uint16(b[fixedPart-2:]))
	if size > maxHeader {
		return 0, packets.Errorf(packets.BadProxyHeader, "the PROXY header is over the limit of %d bytes", maxHeader)
	}
	return size, nil
}

// nginx names the family of the client's address, and writes its own address as it is.
// So a line may hold one address of each family, and is read as TCP6 with either.
func init() { proxyproto.V1AcceptIPv4InTCP6 = true }

func parse(b []byte) (netip.Addr, error) {
	if rest, ipv4 := bytes.CutPrefix(b, []byte("PROXY TCP4 ")); ipv4 {
		b = append([]byte("PROXY TCP6 "), rest...)
	}
	header, err := proxyproto.Read(bufio.NewReaderSize(bytes.NewReader(b), len(b)))
	if err != nil {
		return netip.Addr{}, packets.Errorf(packets.BadProxyHeader, "%.200v", err)
	}
	if tcp, ok := header.SourceAddr.(*net.TCPAddr); ok && header.Command.IsProxy() {
		return tcp.AddrPort().Addr().Unmap().WithZone(""), nil
	}
	return netip.Addr{}, nil
}
