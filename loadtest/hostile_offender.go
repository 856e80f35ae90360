package loadtest

import (
	"bufio"
	"context"
	"net"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// How a visit can end, beside the codes that servers send.
const (
	noGoodbye    = "NO_GOODBYE"
	notConnected = "NOT_CONNECTED"
)

// listenBuffer takes a flood's refusals in few reads, and bounds a goodbye.
const listenBuffer = 32 << 10

var (
	closeID    = (*pb.GSCL_CLOSE_NOT)(nil).PacketInfo().ID
	loginAckID = (*pb.GSCL_LOGIN_ACK)(nil).PacketInfo().ID
	helloFrame = packets.AppendFrame(nil, &pb.CLGS_HELLO_REQ{Protocol: packets.Protocol, ClientVersion: version.Newest}, 0)
)

// An offender is one client that misbehaves, on one connection after another.
type offender struct {
	addr  string
	login *pb.CLGS_LOGIN_REQ
	even  bool // picks one of a habit's two forms
	round int  // rises with each connection

	reader *bufio.Reader // kept between connections
}

// A visit is the outcome of one connection.
type visit struct {
	sent   int64
	ending string // empty if play ended first
}

// A socket is an offender's connection. Its methods report whether it is still open.
type socket struct {
	*offender
	conn     *net.TCPConn
	sent     int64
	loggedIn chan struct{}
	open     context.Context // ends when the connection closes
}

// visit connects, and misbehaves until the server closes or ctx ends.
func (o *offender) visit(ctx context.Context, h habit) (v visit) {
	defer func() {
		if o.round++; ctx.Err() != nil {
			v.ending = ""
		}
	}()
	conn, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", o.addr)
	if err != nil {
		return visit{ending: notConnected}
	}
	open, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(open, func() { _ = conn.Close() })

	s := &socket{offender: o, conn: conn.(*net.TCPConn), loggedIn: make(chan struct{}, 1), open: open}
	var listening sync.WaitGroup
	v.ending = noGoodbye
	if !h.deaf {
		listening.Go(func() {
			defer hangUp()
			v.ending = s.listen()
		})
	}
	h.misbehave(s)
	listening.Wait()
	v.sent = s.sent
	return v
}

// listen skips frames until the goodbye, and returns its code.
func (s *socket) listen() string {
	if s.reader == nil {
		s.reader = bufio.NewReaderSize(nil, listenBuffer)
	}
	s.reader.Reset(s.conn)
	for {
		header, _ := s.reader.Peek(packets.HeaderSize) // a failure leaves it short
		h, ok := packets.ParseHeader(header)
		if !ok {
			return noGoodbye
		}
		size := packets.HeaderSize + int(h.Length)
		switch {
		case h.ID == loginAckID && len(s.loggedIn) == 0:
			s.loggedIn <- struct{}{}
		case h.ID == closeID:
			var goodbye pb.GSCL_CLOSE_NOT
			if frame, err := s.reader.Peek(size); err != nil || packets.Decode(&goodbye, frame[packets.HeaderSize:]) != nil {
				return noGoodbye
			}
			return goodbye.Code
		}
		if _, err := s.reader.Discard(size); err != nil {
			return noGoodbye
		}
	}
}

func (s *socket) send(data []byte) bool {
	n, err := s.conn.Write(data)
	s.sent += int64(n)
	return err == nil
}

func (s *socket) wait(d time.Duration) bool { return wait.Pause(s.open, d) }

// sendLogin uses seq 1.
func (s *socket) sendLogin() bool { return s.send(packets.AppendFrame(nil, s.login, 1)) }

func (s *socket) awaitLogin() bool {
	select {
	case <-s.loggedIn:
		return true
	case <-s.open.Done():
		return false
	}
}
