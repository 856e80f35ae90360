package client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const heartbeat = 15 * time.Second

// A stage lets a test play the servers' part by hand, over pipes and in
// synctest's time, so that minutes of silence take no time at all.
type stage struct {
	*testing.T
	dialled chan *peer
}

// A peer is the server's end of one connection.
type peer struct {
	*testing.T
	net.Conn
	addr   string
	frames chan frame // closed when the client hangs up
}

type frame struct {
	packets.Header
	body []byte
}

func play(t *testing.T, test func(s *stage)) {
	synctest.Test(t, func(t *testing.T) { test(&stage{t, make(chan *peer, 1000)}) })
}

func (s *stage) dial(_ context.Context, addr string) (net.Conn, error) {
	if strings.HasPrefix(addr, "down") {
		return nil, errors.New("connection refused")
	}
	near, far := net.Pipe()
	p := &peer{s.T, far, addr, make(chan frame, 10000)}
	go p.read()
	s.dialled <- p
	return near, nil
}

func (p *peer) read() {
	defer close(p.frames)
	header := make([]byte, packets.HeaderSize)
	for {
		if _, err := io.ReadFull(p, header); err != nil {
			return
		}
		h, _ := packets.ParseHeader(header)
		body := make([]byte, h.Length)
		if _, err := io.ReadFull(p, body); err != nil {
			return
		}
		if h.ID != new(pb.CLGS_SERVERS_REQ).PacketInfo().ID { // a test that has a list pushes it
			p.frames <- frame{h, body}
		}
	}
}

// start dials "a" in the background, and returns a function that waits for it.
func (s *stage) start(options client.Options) func() (*client.Client, error) {
	var (
		c    *client.Client
		err  error
		done = make(chan struct{})
	)
	options.Dial = s.dial
	go func() {
		defer close(done)
		c, err = client.Dial(s.Context(), "a", options)
	}()
	return func() (*client.Client, error) {
		<-done
		if err == nil {
			s.Cleanup(c.Close)
		}
		return c, err
	}
}

// accept takes the next connection, which must be to addr, through HELLO.
func (s *stage) accept(addr string) *peer {
	s.Helper()
	p := <-s.dialled
	if p.addr != addr {
		s.Fatalf("the client dialled %s, want %s", p.addr, addr)
	}
	hello, seq := expect[pb.CLGS_HELLO_REQ](p)
	if hello.Protocol != packets.Protocol {
		s.Fatalf("HELLO was %v", hello)
	}
	p.send(&pb.GSCL_HELLO_ACK{Protocol: packets.Protocol, ServerId: addr, HeartbeatMs: uint32(heartbeat.Milliseconds())}, seq)
	return p
}

func (s *stage) connect(options client.Options) (*client.Client, *peer) {
	s.Helper()
	wait := s.start(options)
	p := s.accept("a")
	c, err := wait()
	if err != nil {
		s.Fatal(err)
	}
	return c, p
}

// logIn returns a client that holds the token "first".
func (s *stage) logIn(options client.Options) (*client.Client, *peer) {
	s.Helper()
	c, p := s.connect(options)
	result := async(c, &pb.CLGS_LOGIN_REQ{Name: "Ann"})
	_, seq := expect[pb.CLGS_LOGIN_REQ](p)
	p.send(&pb.GSCL_LOGIN_ACK{PlayerId: 1, ResumeToken: []byte("first")}, seq)
	if err := <-result; err != nil {
		s.Fatal(err)
	}
	return c, p
}

// resume accepts a connection to addr, checks its RESUME, and answers that.
func (s *stage) resume(addr, token string, lastPush uint32, answer packets.Packet) *peer {
	s.Helper()
	p := s.accept(addr)
	req, seq := expect[pb.CLGS_RESUME_REQ](p)
	if string(req.ResumeToken) != token || req.LastPush != lastPush {
		s.Fatalf("RESUME was %v, want token %q and last push %d", req, token, lastPush)
	}
	p.send(answer, seq)
	return p
}

func (p *peer) send(packet packets.Packet, seq uint32) {
	p.Helper()
	if _, err := p.Write(packets.AppendFrame(nil, packet, seq)); err != nil {
		p.Fatalf("sending %s: %v", packet.PacketInfo().Name, err)
	}
}

func (p *peer) drop() { _ = p.Close() }

// unread counts the frames that the client has sent once it has come to rest.
func (p *peer) unread() int {
	synctest.Wait()
	return len(p.frames)
}

func expect[T any, P packets.Pointer[T]](p *peer) (P, uint32) {
	p.Helper()
	packet := P(new(T))
	f, want := <-p.frames, packet.PacketInfo()
	if f.ID != want.ID || f.Route != want.Route {
		p.Fatalf("got the frame %+v, want %s", f.Header, want.Name)
	}
	if err := packets.Decode(packet, f.body); err != nil {
		p.Fatal(err)
	}
	return packet, f.Seq
}

func async[A packets.Packet](c *client.Client, req packets.Request[A]) <-chan error {
	result := make(chan error, 2)
	client.Go(c, req, func(_ A, err error) { result <- err })
	return result
}

func chatTexts(c *client.Client) <-chan string {
	texts := make(chan string, 100)
	client.On(c, func(push *pb.GSCL_CHAT_NOT) { texts <- push.Text })
	return texts
}

func wantCode(t testing.TB, err error, code string) {
	t.Helper()
	if refusal, ok := errors.AsType[*packets.Error](err); !ok || refusal.Code != code {
		t.Fatalf("got %v, want %s", err, code)
	}
}
