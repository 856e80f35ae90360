package clustertest

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// fakePatience is how far a wait may move the fake clock.
const fakePatience = 10 * time.Second

var errNeverCame = fmt.Errorf("it did not come within %v of the fake clock", fakePatience)

// A pipe is a connection to a LocalServer. It does the network layer's part, without its limits.
type pipe struct {
	server   *LocalServer
	id       queue.ConnID
	unread   bytes.Buffer
	deadline time.Time // by the fake clock
	closed   bool
}

func (p *pipe) receive(d queue.Departure) {
	if p.closed {
		return
	}
	p.unread.Write(d.Frames)
	if p.closed = d.Close != nil; p.closed {
		p.unread.Write(packets.AppendFrame(nil, &pb.GSCL_CLOSE_NOT{Code: d.Close.Code, Message: d.Close.Message}, 0))
	}
}

// Read lets time pass until there is something to read.
func (p *pipe) Read(into []byte) (int, error) {
	for l := p.server.local; p.unread.Len() == 0; l.settle() {
		switch {
		case p.closed:
			return 0, io.EOF
		case !l.Now().Before(p.deadline):
			return 0, errNeverCame
		}
		l.stage.Leap(0, p.deadline)
	}
	return p.unread.Read(into)
}

// Write takes whole frames, and returns once the server has done what it can with them.
func (p *pipe) Write(frames []byte) (int, error) {
	if p.closed {
		return 0, io.ErrClosedPipe
	}
	p.tell(queue.Arrival{Conn: p.id, Event: queue.Received, Frames: frames})
	return len(frames), nil
}

func (p *pipe) Close() error {
	if !p.closed {
		p.closed = true
		p.tell(queue.Arrival{Conn: p.id, Event: queue.Closed})
	}
	return nil
}

func (p *pipe) tell(a queue.Arrival) {
	p.server.arrivals.PutReserved(a)
	p.server.local.settle()
}

func (p *pipe) SetReadDeadline(time.Time) error {
	p.deadline = p.server.local.Now().Add(fakePatience)
	return nil
}

func (*pipe) SetWriteDeadline(time.Time) error { return nil }
