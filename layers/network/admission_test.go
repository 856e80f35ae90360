package network_test

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/pires/go-proxyproto"

	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// from sends the PROXY header that a balancer would for a client at addr.
func (c *client) from(version byte, addr string) *client {
	c.t.Helper()
	source := &net.TCPAddr{IP: net.ParseIP(addr), Port: 1}
	header, err := proxyproto.HeaderProxyFromAddrs(version, source, source).Format()
	must(c.t, err)
	c.send(header)
	return c
}

func TestBalancerNamesTheClient(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport queue.Transport) {
		r, id := startAll(t, behindBalancer)
		for _, version := range []byte{1, 2} {
			for _, addr := range []string{"192.0.2.7", "2001:db8::7"} {
				r.socket(transport).from(version, addr).wrap(transport, id).greet()
				if got := r.expect(queue.Opened); got.Addr.String() != addr || got.Transport != transport {
					t.Errorf("version %d for %s opened as %+v", version, addr, got)
				}
			}
		}
	})
}

func TestBalancerMustSendAHeader(t *testing.T) {
	r := start(t, behindBalancer)
	for _, header := range []string{
		"", "PROXY TCP4 nonsense\r\n", "PROXY " + strings.Repeat("x", 200), "\r\n\r\n\x00\r\nQUIT\n\x21\x11\xff\xff",
	} {
		c := r.dial()
		c.send([]byte(header), hello())
		c.expectGoodbye(packets.BadProxyHeader)
	}
	for _, own := range []string{"PROXY UNKNOWN\r\n", "\r\n\r\n\x00\r\nQUIT\n\x20\x00\x00\x00"} {
		r.dial().send([]byte(own), hello())
		if got := r.expect(queue.Opened).Addr; !got.IsLoopback() {
			t.Errorf("%q opened from %v", own, got)
		}
	}
}

func TestHeaderFromAnybodyElseIsGarbage(t *testing.T) {
	r := start(t, func(c *network.Config) { c.Proxies = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")} })
	r.dial().from(1, "192.0.2.7").expectGoodbye(packets.FrameTooLarge)
	r.dial().from(2, "192.0.2.7").expectGoodbye(packets.FrameTooLarge)
	r.join()
}

func TestConnectionsPerAddress(t *testing.T) {
	r, _ := startAll(t, func(c *network.Config) { c.Limits.ConnectionsPerAddress = 2 })
	first, _ := r.join()
	r.join()
	r.dial().expectGoodbye(packets.TooManyConnections)
	r.socket(queue.WebSocket).expectStatus(429, packets.TooManyConnections)
	_ = first.Close()
	r.expect(queue.Closed)
	r.join()
}

func TestIPv6CountsBySiteAndExemptionsDoNotCount(t *testing.T) {
	r := start(t, behindBalancer, func(c *network.Config) {
		c.Limits.ConnectionsPerAddress, c.Limits.Exempt = 1, []netip.Prefix{netip.MustParsePrefix("192.0.2.0/30")}
	})
	for _, addr := range []string{"2001:db8:0:1::1", "2001:db8:0:2::1", "192.0.2.1", "192.0.2.1", "192.0.2.8", "192.0.2.9"} {
		r.dial().from(2, addr).greet()
	}
	for _, addr := range []string{"2001:db8:0:1:ffff::2", "192.0.2.8"} {
		r.dial().from(2, addr).expectGoodbye(packets.TooManyConnections)
	}
}

func TestLingeringSocketsMakeWayForNewcomers(t *testing.T) {
	r := start(t, oneLoop, func(c *network.Config) { c.Limits.Connections, c.Limits.Lingering = 4, 1 })
	for range 5 {
		c := r.dial()
		c.send(ping(1, 0))
		c.expectGoodbye(packets.BadRequest)
	}
	for range 4 {
		r.join()
	}
}

func TestIncompleteFramesShareABudget(t *testing.T) {
	r := start(t, oneLoop, func(c *network.Config) { c.Limits.BufferBytes = 1 << 20 })
	r.echo()
	modest, frame := r.dial().greet(), ping(2, 100)
	modest.send(frame[:50])
	const hoarders, room = 100, 1 << 20 / 60_000
	for range hoarders {
		r.dial().greet().send(ping(2, 65_000)[:60_000])
	}
	eventually(t, fmt.Sprintf("at most %d are left", room), func() bool {
		return r.counter("closes_total", packets.BuffersFull) >= hoarders-room
	})
	modest.send(frame[50:])
	modest.expectBytes(frame)
}

func TestBacklogsShareABudget(t *testing.T) {
	r := start(t, oneLoop, func(c *network.Config) { c.Limits.BufferBytes, c.Limits.BacklogBytes = 1<<20, 1<<30 })
	reader, readerID := r.join()
	_, deafID := r.join()
	news := ping(1, 60_000)
	for r.arrivals.Len() == 0 {
		r.depart(queue.Departure{Conn: deafID, Frames: news}, queue.Departure{Conn: readerID, Frames: news})
		reader.expectBytes(news)
	}
	if r.expect(queue.Closed).Conn != deafID || r.counter("closes_total", packets.BuffersFull) != 1 {
		t.Error("want BUFFERS_FULL for the one that does not read, and only for it")
	}
}
