package loadtest_test

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A tamper returns what to send in place of a frame from the server, or false
// to leave the frame alone. ours says whether a name is one of the run's robots.
type tamper func(h packets.Header, body []byte, ours func(name string) bool) ([]byte, bool)

// on makes a tamper that turns a packet that match accepts into the given ones.
func on[T any, P packets.Pointer[T]](match func(P, func(string) bool) bool, change func(P) []packets.Packet) tamper {
	return func(h packets.Header, body []byte, ours func(string) bool) (frames []byte, changed bool) {
		p := P(new(T))
		if h.ID != p.PacketInfo().ID || packets.Decode(p, body) != nil || !match(p, ours) {
			return nil, false
		}
		for _, replacement := range change(p) {
			frames = packets.AppendFrame(frames, replacement, h.Seq)
		}
		return frames, true
	}
}

// A proxy stands in front of a server, and tampers with one frame in all.
type proxy struct {
	server string
	tamper tamper
	names  sync.Map
	spent  atomic.Bool
	group  sync.WaitGroup
}

func startProxy(t *testing.T, server string, change tamper) (addr string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &proxy{server: server, tamper: change}
	p.group.Go(func() {
		for robot, err := listener.Accept(); err == nil; robot, err = listener.Accept() {
			p.group.Go(func() { p.serve(robot) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.group.Wait()
	})
	return listener.Addr().String()
}

func (p *proxy) serve(robot net.Conn) {
	defer func() { _ = robot.Close() }()
	server, err := net.Dial("tcp", p.server)
	if err != nil {
		return
	}
	p.group.Go(func() {
		_, _ = io.Copy(server, robot)
		_ = server.Close()
	})
	for {
		frame := make([]byte, packets.HeaderSize)
		if _, err := io.ReadFull(server, frame); err != nil {
			return
		}
		h, _ := packets.ParseHeader(frame)
		body := make([]byte, h.Length)
		if _, err := io.ReadFull(server, body); err != nil {
			return
		}
		if login := new(pb.GSCL_LOGIN_ACK); h.ID == login.PacketInfo().ID && packets.Decode(login, body) == nil {
			p.names.Store(login.Name, true)
		}
		frame = append(frame, body...)
		if changed, ok := p.tamper(h, body, p.ours); ok && !p.spent.Swap(true) {
			frame = changed
		}
		if _, err := robot.Write(frame); err != nil {
			return
		}
	}
}

func (p *proxy) ours(name string) bool {
	_, ok := p.names.Load(name)
	return ok
}
