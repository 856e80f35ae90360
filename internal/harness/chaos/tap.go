package chaos

import (
	"context"
	"net"
	"sync"

	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A Tap reads the party rosters that arrive on one client's connections. A client has only one
// handler for them, and this leaves it free for the scenario. Any goroutine may use it.
type Tap struct {
	mu     sync.Mutex
	logins int
	from   int // the number of the connection that brought latest
	latest *pb.GSCL_PARTY_NOT
}

// Dial is for client.Options.
func (t *Tap) Dial(ctx context.Context, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return &tapped{Conn: conn, tap: t}, nil
}

func (t *Tap) roster() *pb.GSCL_PARTY_NOT {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.latest
}

type tapped struct {
	net.Conn
	tap    *Tap
	number int    // in the order in which connections took up the login
	unread []byte // part of a frame, which the client's own limit bounds
}

func (c *tapped) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.unread = append(c.unread, p[:n]...)
	for {
		h, body, rest, ok := packets.CutFrame(c.unread)
		if !ok {
			return n, err
		}
		c.unread = rest
		c.saw(h, body)
	}
}

// saw keeps a newer connection's roster over an older one's, as both are open during a move.
func (c *tapped) saw(h packets.Header, body []byte) {
	t := c.tap
	t.mu.Lock()
	defer t.mu.Unlock()
	var roster *pb.GSCL_PARTY_NOT
	switch h.ID {
	case (*pb.GSCL_RESUME_ACK)(nil).PacketInfo().ID, (*pb.GSCL_LOGIN_ACK)(nil).PacketInfo().ID:
		t.logins++
		c.number = t.logins
	case roster.PacketInfo().ID:
		if roster = new(pb.GSCL_PARTY_NOT); c.number >= t.from && packets.Decode(roster, body) == nil {
			t.from, t.latest = c.number, roster
		}
	}
}
