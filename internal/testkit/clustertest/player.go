package clustertest

import (
	"bufio"
	"io"
	"net"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// DeviceKey opens every account that Login makes.
const DeviceKey = "the-device-key-of-every-test-player"

// A Player is one connection, in raw frames. It does nothing unasked: it sends no
// heartbeat, never reconnects, and reads only while something is waited for. One
// goroutine uses it at a time; other than the test's, only for Send, Try and Answer.
type Player struct {
	ID       int64
	Name     string
	Token    []byte
	Seq      uint32 // the last that Send used
	LastPush uint32 // the highest number of a push that Push has returned

	Complete, Replayed, NeedsGoodbye bool // what the answer to RESUME said

	t       testing.TB
	conn    connection
	version string // that it has stated to a [Local]
	reader  *bufio.Reader
	unread  []frame // have arrived, and were not what was waited for
}

// A connection is a socket, or a way into a [Local].
type connection interface {
	io.ReadWriteCloser
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
}

// Connect returns a connection that has exchanged HELLO.
func (m *Member) Connect(t testing.TB) *Player {
	t.Helper()
	conn, err := net.DialTimeout("tcp", m.Addr, patience)
	check(t, err)
	p := &Player{t: t, conn: conn, reader: bufio.NewReader(conn)}
	t.Cleanup(p.Drop)
	Call(p, &pb.CLGS_HELLO_REQ{Protocol: packets.Protocol, ClientVersion: version.Newest})
	return p
}

// LoginRequest returns what Login sends.
func LoginRequest(name string) *pb.CLGS_LOGIN_REQ {
	return &pb.CLGS_LOGIN_REQ{Name: name, DeviceKey: DeviceKey, Create: true}
}

// Login connects and logs in, making the account if need be.
func (m *Member) Login(t testing.TB, name string) *Player {
	t.Helper()
	return m.Connect(t).login(name)
}

func (p *Player) login(name string) *Player {
	p.t.Helper()
	p.Name = name
	ack := Call(p, LoginRequest(name))
	p.ID, p.Name, p.Token = ack.PlayerId, ack.Name, ack.ResumeToken
	return p
}

// Resume continues old's login on a new connection. It leaves old as it is.
func (m *Member) Resume(old *Player) *Player {
	old.t.Helper()
	return m.Connect(old.t).resume(old)
}

func (p *Player) resume(old *Player) *Player {
	p.t.Helper()
	ack := Call(p, &pb.CLGS_RESUME_REQ{ResumeToken: old.Token, LastPush: old.LastPush})
	p.ID, p.Name, p.Token = ack.PlayerId, old.Name, ack.ResumeToken
	p.Complete, p.Replayed, p.NeedsGoodbye = ack.Complete, ack.Replayed, ack.NeedsGoodbye
	p.Seq, p.LastPush = old.Seq, old.LastPush
	return p
}

// Send writes the packets at once, each REQ under the next seq, and returns the
// last seq. A failure shows when an answer is waited for.
func (p *Player) Send(list ...packets.Packet) uint32 {
	var frames []byte
	for _, packet := range list {
		var seq uint32
		if packet.PacketInfo().Kind == packets.REQ {
			p.Seq++
			seq = p.Seq
		}
		frames = packets.AppendFrame(frames, packet, seq)
	}
	p.write(frames)
	return p.Seq
}

// Resend writes a request under the given seq, and returns that.
func (p *Player) Resend(seq uint32, req packets.Packet) uint32 {
	p.write(packets.AppendFrame(nil, req, seq))
	return seq
}

func (p *Player) write(frames []byte) {
	_ = p.conn.SetWriteDeadline(time.Now().Add(patience))
	_, _ = p.conn.Write(frames)
}

// Drop closes the connection without a word.
func (p *Player) Drop() { _ = p.conn.Close() }
