package network_test

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"testing"
	"time"

	goclient "github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

var schemes = map[queue.Transport]string{queue.TCP: "tcp", queue.TLS: "tls", queue.WebSocket: "ws", queue.SecureWebSocket: "wss"}

// startAll serves every transport.
func startAll(t *testing.T, adjust ...func(*network.Config)) (*rig, *identity) {
	id := newIdentity(t)
	all := func(c *network.Config) {
		c.Certificate, c.Key = id.certificate, id.key
		for transport := range schemes {
			c.Listen[transport] = "127.0.0.1:0"
		}
	}
	return start(t, append([]func(*network.Config){all}, adjust...)...), id
}

func (r *rig) socket(transport queue.Transport) *client { return dial(r.t, r.Addr(transport).String()) }

// wrap makes the handshakes that come before HELLO.
func (c *client) wrap(transport queue.Transport, id *identity) *client {
	c.t.Helper()
	if transport == queue.TLS || transport == queue.SecureWebSocket {
		c.secure(id.trusted())
	}
	if transport == queue.WebSocket || transport == queue.SecureWebSocket {
		c.upgrade().inMessages()
	}
	return c
}

func eachTransport(t *testing.T, test func(*testing.T, queue.Transport)) {
	for transport, name := range schemes {
		t.Run(name, func(t *testing.T) { test(t, transport) })
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	pace := time.NewTicker(20 * time.Millisecond)
	defer pace.Stop()
	for deadline := time.Now().Add(patience); !done(); <-pace.C {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestEveryTransportCarriesFramesAndTheGoodbye(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport queue.Transport) {
		r, id := startAll(t)
		c := r.socket(transport).wrap(transport, id).greet()
		opened := r.expect(queue.Opened)
		if opened.Transport != transport || !opened.Addr.IsLoopback() {
			t.Errorf("opened as %+v", opened)
		}
		frames := pings(10, 60_000)
		c.send(frames)
		var got []byte
		for len(got) < len(frames) {
			got = append(got, r.expect(queue.Received).Frames...)
		}
		r.depart(queue.Departure{Conn: opened.Conn, Frames: got, Close: packets.Errorf(packets.Kicked, "")})
		c.expectBytes(frames)
		c.expectGoodbye(packets.Kicked)
	})
}

func TestGoClientDialsEveryTransport(t *testing.T) {
	for _, host := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(host, func(t *testing.T) {
			probe, err := net.Listen("tcp", host)
			if err != nil {
				t.Skipf("this machine cannot listen there: %v", err)
			}
			_ = probe.Close()
			eachTransport(t, func(t *testing.T, transport queue.Transport) {
				r, id := startAll(t, func(c *network.Config) { c.Listen = map[queue.Transport]string{transport: host} })
				pingThroughGoClient(t, r, schemes[transport]+"://"+r.Addr(transport).String(), id)
			})
		})
	}
}

// pingThroughGoClient sends a burst that is too large for one WebSocket message.
func pingThroughGoClient(t *testing.T, r *rig, addr string, id *identity) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	trust := id.trusted()
	trust.ServerName = ""
	c, err := goclient.Dial(ctx, addr, goclient.Options{TLS: trust})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	conn := r.expect(queue.Opened).Conn
	const count = 30
	payload, answers := bytes.Repeat([]byte{7}, 50_000), make(chan bool, count)
	for range count {
		go func() {
			ack, err := goclient.Call(ctx, c, &pb.CLGS_PING_REQ{Payload: payload})
			answers <- err == nil && bytes.Equal(ack.Payload, payload)
		}()
	}
	for answered := 0; answered < count; {
		for frames := r.expect(queue.Received).Frames; len(frames) > 0; answered++ {
			var h packets.Header
			h, _, frames, _ = packets.CutFrame(frames)
			r.depart(queue.Departure{Conn: conn, Frames: packets.AppendFrame(nil, &pb.GSCL_PING_ACK{Payload: payload}, h.Seq)})
		}
	}
	for range count {
		if !<-answers {
			t.Fatal("a ping failed")
		}
	}
}

func TestOneDeadlineCoversEveryHandshake(t *testing.T) {
	r, id := startAll(t, behindBalancer, func(c *network.Config) { c.Limits.HandshakeTimeout = 500 * time.Millisecond })
	header := []byte("PROXY TCP4 192.0.2.1 192.0.2.2 1 2\r\n")
	trickle(r.socket(queue.TCP), append([]byte("\r\n\r\n\x00\r\nQUIT\n\x21\x11\x0f\x00"), make([]byte, 3800)...))
	inRecord, inHandshake, inRequest := r.socket(queue.TLS), r.socket(queue.TLS), r.socket(queue.WebSocket)
	inRecord.send(header)
	trickle(inRecord, append([]byte{22, 3, 1, 0x3f, 0}, make([]byte, 16000)...))
	inHandshake.send(header, clientHello(id))
	inRequest.send(header)
	trickle(inRequest, bytes.Repeat([]byte("G"), 16000))
	inRequest.expectStatus(408, packets.HandshakeTimeout)
	eventually(t, "all four time out", func() bool { return r.counter("closes_total", packets.HandshakeTimeout) == 4 })
}

func behindBalancer(c *network.Config) {
	c.Proxies = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
}
