package network_test

import (
	"bufio"
	"bytes"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/quic-go/quic-go"

	goclient "github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/internal/testkit/lossproxy"
	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A quicRig serves QUIC beside TCP, whose clients share its limits.
type quicRig struct {
	*rig
	id *identity
}

func startQUIC(t *testing.T, limit func(*network.Limits)) quicRig {
	id := newIdentity(t)
	return quicRig{start(t, func(c *network.Config) {
		c.Certificate, c.Key, c.Listen[queue.QUIC] = id.certificate, id.key, "127.0.0.1:0"
		if limit != nil {
			limit(&c.Limits)
		}
	}), id}
}

type quicClient struct {
	*client
	session *quic.Conn
}

func (r quicRig) handshake(addr, protocol string, config *quic.Config) (*quic.Conn, error) {
	trust := r.id.trusted()
	trust.NextProtos = []string{protocol}
	config.HandshakeIdleTimeout = patience
	return quic.DialAddr(r.t.Context(), addr, trust, config)
}

func (r quicRig) dialWith(addr string, config *quic.Config) quicClient {
	r.t.Helper()
	session, err := r.handshake(addr, "lamina", config)
	must(r.t, err)
	r.t.Cleanup(func() { _ = session.CloseWithError(0, "") })
	stream, err := session.OpenStream()
	must(r.t, err)
	must(r.t, stream.SetDeadline(time.Now().Add(patience)))
	return quicClient{&client{t: r.t, in: bufio.NewReader(stream), out: stream}, session}
}

func (r quicRig) addr() string { return r.Addr(queue.QUIC).String() }

func (r quicRig) dialQUIC() quicClient {
	return r.dialWith(r.addr(), &quic.Config{EnableDatagrams: true})
}

func (r quicRig) open(c quicClient) (quicClient, queue.ConnID) {
	r.t.Helper()
	c.greet()
	opened := r.expect(queue.Opened)
	if opened.Transport != queue.QUIC || !opened.Addr.IsLoopback() {
		r.t.Errorf("opened as %+v", opened)
	}
	return c, opened.Conn
}

func (r quicRig) goClient(addr string) (*goclient.Client, queue.ConnID) {
	c, err := goclient.Dial(r.t.Context(), "quic://"+addr, goclient.Options{TLS: r.id.trusted()})
	must(r.t, err)
	r.t.Cleanup(c.Close)
	return c, r.expect(queue.Opened).Conn
}

func push(text string) []byte { return packets.AppendFrame(nil, &pb.GSCL_CHAT_NOT{Text: text}, 0) }

func seen(n uint32) []byte {
	return packets.AppendFrame(nil, &pb.CLGS_PUSHES_SEEN_NOT{LastPush: n}, 0)
}

func TestQUICCarriesFramesAndTheGoodbye(t *testing.T) {
	r := startQUIC(t, nil)
	pingThroughGoClient(t, r.rig, "quic://"+r.addr(), r.id)
	r.untilClosed()

	c, conn := r.open(r.dialQUIC())
	frames := pings(10, 60_000)
	r.depart(queue.Departure{Conn: conn, Frames: frames, Close: packets.Errorf(packets.Kicked, "")})
	c.expectBytes(frames)
	c.expectGoodbye(packets.Kicked)
	if _, err := c.session.AcceptStream(t.Context()); !strings.Contains(err.Error(), packets.Kicked) {
		t.Errorf("the connection ended with %v, which does not repeat the code", err)
	}
}

func TestQUICLostDatagramDelaysNothing(t *testing.T) {
	r := startQUIC(t, nil)
	proxy := lossproxy.Start(t, r.addr())
	c, conn := r.goClient(proxy.Addr)
	arrived := make(chan string, 3)
	goclient.On(c, func(p *pb.GSCL_CHAT_NOT) { arrived <- p.Text })
	expect := func(want string) {
		t.Helper()
		select {
		case got := <-arrived:
			if got != want {
				t.Fatalf("%.20q arrived in place of %q", got, want)
			}
		case <-time.After(patience):
			t.Fatalf("%q was held up", want)
		}
	}

	// Any copy of it is lost too, so on a stream nothing would ever get past it.
	proxy.LoseIf(func(size int) bool { return size > 900 && size < 1100 })
	r.depart(queue.Departure{Conn: conn, Frames: push(strings.Repeat("x", 900)), Datagram: true})
	eventually(t, "the first snapshot is lost", func() bool { return proxy.Lost() > 0 })
	r.depart(queue.Departure{Conn: conn, Frames: push("second"), Datagram: true})
	expect("second")

	goclient.Go(c, &pb.CLGS_PING_REQ{}, func(*pb.GSCL_PING_ACK, error) { arrived <- "answer" })
	h, _ := packets.ParseHeader(r.expect(queue.Received).Frames)
	r.depart(queue.Departure{Conn: conn, Frames: packets.AppendFrame(nil, &pb.GSCL_PING_ACK{}, h.Seq)})
	expect("answer")
}

func TestQUICFallsBackToTheStream(t *testing.T) {
	r := startQUIC(t, nil)
	for size, config := range map[int]*quic.Config{5000: {EnableDatagrams: true}, 5: {}} {
		c, conn := r.open(r.dialWith(r.addr(), config))
		frame := push(strings.Repeat("x", size))
		r.depart(queue.Departure{Conn: conn, Frames: frame, Datagram: true})
		c.expectBytes(frame)
	}
}

func TestQUICDropsDatagramsWhenCongested(t *testing.T) {
	r := startQUIC(t, nil)
	proxy := lossproxy.Start(t, r.addr())
	_, conn := r.open(r.dialWith(proxy.Addr, &quic.Config{EnableDatagrams: true}))
	proxy.LoseIf(func(int) bool { return true })
	for range 1000 {
		r.depart(queue.Departure{Conn: conn, Frames: push(strings.Repeat("x", 1000)), Datagram: true})
	}
	eventually(t, "most are dropped", func() bool { return r.counter("dropped_datagrams_total", "") > 800 })
	proxy.LoseIf(nil)
}

func TestQUICGoClientSendsDatagramsAndItsLastFrames(t *testing.T) {
	r := startQUIC(t, nil)
	c, _ := r.goClient(r.addr())
	must(t, c.SendUnreliable(&pb.CLGS_PUSHES_SEEN_NOT{LastPush: 1}))
	if a := r.expect(queue.Received); !a.Datagram || !bytes.Equal(a.Frames, seen(1)) {
		t.Errorf("got %+v, want a datagram", a)
	}
	if c.SendUnreliable(&pb.CLGS_PING_REQ{}) == nil {
		t.Error("a request was sent unreliably")
	}
	must(t, c.Send(&pb.CLGS_PUSHES_SEEN_NOT{LastPush: 2}))
	c.Close()
	if got := r.untilClosed(); !bytes.Equal(got, seen(2)) {
		t.Errorf("the last frames were %q", got)
	}
}

func TestQUICChecksDatagrams(t *testing.T) {
	r := startQUIC(t, func(l *network.Limits) { l.FrameBytes, l.RequestsPerSecond = 100, 2 })
	for name, bad := range map[string]struct {
		datagram []byte
		code     string
	}{
		"empty":        {nil, packets.BadRequest},
		"cut short":    {ping(0, 50)[:30], packets.BadRequest},
		"wrong route":  {push("x"), packets.BadRequest},
		"second HELLO": {hello(), packets.BadRequest},
		"too large":    {ping(0, 200), packets.FrameTooLarge},
		"too fast":     {bytes.Repeat(seen(1), 60), packets.RateLimited},
	} {
		t.Log(name)
		c, _ := r.open(r.dialQUIC())
		must(t, c.session.SendDatagram(bad.datagram))
		c.expectGoodbye(bad.code)
		r.untilClosed()
	}
}

func TestQUICSharesTheLimitsOnConnections(t *testing.T) {
	for code, limit := range map[string]func(*network.Limits){
		packets.ServerFull:         func(l *network.Limits) { l.Connections = 1 },
		packets.TooManyConnections: func(l *network.Limits) { l.ConnectionsPerAddress = 1 },
	} {
		r := startQUIC(t, limit)
		first, _ := r.join()
		refused := r.dialQUIC()
		refused.send(hello())
		refused.expectGoodbye(code)
		_ = first.Close()
		r.expect(queue.Closed)
		r.open(r.dialQUIC())
		r.dial().expectGoodbye(code)
		if got := r.counter("closes_total", code); got != 2 {
			t.Errorf("%s was counted %d times, want 2", code, got)
		}
	}
}

func TestQUICClosesTheSilentAndThoseWhoDoNotRead(t *testing.T) {
	t.Run("idle", func(t *testing.T) {
		r := startQUIC(t, func(l *network.Limits) { l.IdleTimeout = 200 * time.Millisecond })
		r.dialQUIC().greet().expectGoodbye(packets.Idle)
	})
	t.Run("no stream", func(t *testing.T) {
		r := startQUIC(t, func(l *network.Limits) { l.HandshakeTimeout = 2 * time.Second })
		r.dialQUIC()
		eventually(t, "it times out", func() bool { return r.counter("closes_total", packets.HandshakeTimeout) == 1 })
	})
	t.Run("backlog", func(t *testing.T) {
		r := startQUIC(t, func(l *network.Limits) { l.BacklogBytes = 64 << 10 })
		c, conn := r.open(r.dialQUIC())
		for range 40 {
			r.depart(queue.Departure{Conn: conn, Frames: ping(1, 60_000)})
		}
		eventually(t, "it is closed", func() bool {
			r.depart(queue.Departure{Conn: conn, Frames: ping(1, 1)})
			return r.counter("closes_total", packets.BacklogFull) == 1
		})
		c.expectGoodbye(packets.BacklogFull)
	})
}

func TestQUICBoundsHandshakes(t *testing.T) {
	r := startQUIC(t, func(l *network.Limits) { l.TLSHandshakes = 1 })
	if _, err := r.handshake(r.addr(), "other", &quic.Config{}); err == nil {
		t.Error("another protocol was accepted")
	}
	eventually(t, "the failure is counted", func() bool { return r.counter("closes_total", packets.TLSFailed) == 1 })
	r.open(r.dialQUIC())
	if r.counter("quic_retries_total", "") < 2 {
		t.Error("the clients were not asked to prove their addresses")
	}

	r.stallHandshake(t)
	r.expectRefusal()
}

func TestQUICLeavesHalfOfTheHandshakesToOtherAddresses(t *testing.T) {
	// With so few places every client has to prove its address, so each handshake is counted against one.
	r := startQUIC(t, func(l *network.Limits) { l.TLSHandshakes, l.ConnectionsPerAddress = 2, 100 })
	r.stallHandshake(t)
	r.expectRefusal()
	if got := r.counter("closes_total", packets.TooManyConnections); got == 0 {
		t.Error("no refusal was counted against the address")
	}

	socket, err := net.ListenPacket("udp", "127.0.0.2:0")
	if err != nil {
		t.Skip("this system has only one loopback address:", err)
	}
	defer socket.Close()
	trust := r.id.trusted()
	trust.NextProtos = []string{"lamina"}
	session, err := quic.Dial(t.Context(), socket, r.Addr(queue.QUIC), trust, &quic.Config{HandshakeIdleTimeout: patience})
	must(t, err)
	must(t, session.CloseWithError(0, ""))
}

// stallHandshake holds a place until the test ends. Its client hears the Retry, which is
// small, and nothing of the handshake.
func (r quicRig) stallHandshake(t *testing.T) {
	t.Helper()
	proxy := lossproxy.Start(t, r.addr())
	proxy.LoseIf(func(size int) bool { return size > 500 })
	stalled := make(chan struct{})
	go func() {
		_, _ = goclient.Dial(t.Context(), "quic://"+proxy.Addr, goclient.Options{TLS: r.id.trusted(), Timeout: patience})
		close(stalled)
	}()
	t.Cleanup(func() { <-stalled })
	eventually(t, "it holds the place", func() bool { return proxy.Lost() > 0 })
}

func (r quicRig) expectRefusal() {
	r.t.Helper()
	_, err := r.handshake(r.addr(), "lamina", &quic.Config{})
	if refusal, ok := errors.AsType[*quic.TransportError](err); !ok || refusal.ErrorCode != quic.ConnectionRefused {
		r.t.Errorf("the handshake ended with %v, want a refusal", err)
	}
}

func TestQUICStop(t *testing.T) {
	r := startQUIC(t, nil)
	c, conn := r.goClient(r.addr())
	r.StopAccepting()
	r.expectRefusal()
	must(t, c.Send(&pb.CLGS_PUSHES_SEEN_NOT{}))
	if r.expect(queue.Received).Conn != conn {
		t.Error("the open connection was not kept")
	}
	r.Stop()
	<-c.Done()
	if packets.CodeOf(c.Err()) != packets.ShuttingDown {
		t.Errorf("the client ended with %v", c.Err())
	}
	socket, err := net.ListenPacket("udp", r.addr())
	must(t, err)
	must(t, socket.Close())
}

func TestQUICConnectsThroughATunnelWithTheSmallestMTU(t *testing.T) {
	r := startQUIC(t, nil)
	tunnel := lossproxy.Start(t, r.addr())
	tunnel.SetMTU(1280)
	c, id := r.goClient(tunnel.Addr)
	heard := make(chan string, 2)
	goclient.On(c, func(said *pb.GSCL_CHAT_NOT) { heard <- said.Text })
	long, snapshot := strings.Repeat("x", 20000), strings.Repeat("y", 1100)
	r.depart(queue.Departure{Conn: id, Frames: push(long)}, queue.Departure{Conn: id, Frames: push(snapshot), Datagram: true})
	for range 2 {
		select {
		case <-heard:
		case <-time.After(patience):
			t.Fatal("a push did not come through")
		}
	}
}
