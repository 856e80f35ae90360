package network

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/lamina-mmo/lamina/internal/base/quicwire"
	"github.com/lamina-mmo/lamina/layers/queue"
)

const (
	quicReadSize = 4 << 10
	// quicWriteSize is the step in which a backlog is seen to shrink.
	quicWriteSize = 16 << 10
)

// A quicSocket makes a QUIC connection look to its loop like one of gnet's. Every
// call of quic-go that can wait is made by one of the socket's four goroutines:
//
//	stream ────► read ──────────┐
//	datagrams ─► readDatagrams ─┴─► the loop's quicTasks
//	stream ◄──── write ◄─────────── Write
//	datagrams ◄─ datagrams.Run ◄─── loop.sendDatagram
type quicSocket struct {
	listener  *quicListener
	loop      *loop
	session   *quic.Conn
	datagrams *quicwire.Datagrams

	// These belong to the loop's goroutine.
	conn    *conn
	goodbye string // its code

	mu       sync.Mutex
	unsent   []byte
	finished bool         // nothing follows unsent
	bell     queue.Bell   // rings when either has changed
	buffered atomic.Int64 // unsent, and what write has taken from it and still holds
}

func newQUICSocket(ln *quicListener, l *loop, session *quic.Conn) *quicSocket {
	return &quicSocket{listener: ln, loop: l, session: session, datagrams: quicwire.NewDatagrams(session), bell: queue.NewBell()}
}

// serve returns when the client has no more to say.
func (s *quicSocket) serve(began time.Time) {
	s.tell(func() { s.loop.openQUIC(s, began) })
	defer s.tell(s.hangUp)
	s.listener.running.Go(s.datagrams.Run)
	s.listener.running.Go(s.readDatagrams)
	if stream, err := s.session.AcceptStream(s.session.Context()); err == nil {
		s.listener.running.Go(func() { s.write(stream) })
		s.read(stream)
	}
}

// tell has the loop run a task, unless it has stopped.
func (s *quicSocket) tell(task func()) { s.loop.quicTasks.PutWait(task) }

// feed hands the loop all that next returns. It waits each time, so that a client
// which outruns the loop is held back, and takes no room from the others.
func (s *quicSocket) feed(next func() ([]byte, error), take func(*conn, []byte)) {
	var data []byte
	taken := queue.NewBell()
	task := func() {
		defer taken.Ring()
		if c := s.conn; c != nil && c.state != closed {
			defer s.loop.survive(c)
			s.loop.metrics.bytesIn.Add(float64(len(data)))
			take(c, data)
		}
	}
	for {
		var err error
		if data, err = next(); err != nil {
			return
		}
		s.tell(task)
		select {
		case <-taken:
		case <-s.session.Context().Done():
			return
		}
	}
}

func (s *quicSocket) read(stream *quic.Stream) {
	buffer := make([]byte, quicReadSize)
	s.feed(func() ([]byte, error) {
		n, err := stream.Read(buffer)
		if n > 0 {
			err = nil // it comes again on the next read
		}
		return buffer[:n], err
	}, s.loop.take)
}

func (s *quicSocket) readDatagrams() {
	s.feed(func() ([]byte, error) { return s.session.ReceiveDatagram(s.session.Context()) }, s.loop.takeDatagram)
}

func (s *quicSocket) write(stream *quic.Stream) {
	for {
		select {
		case <-s.bell:
		case <-s.session.Context().Done():
			return
		}
		s.mu.Lock()
		batch, finished := s.unsent, s.finished
		s.unsent = nil
		s.mu.Unlock()
		for part := range slices.Chunk(batch, quicWriteSize) {
			if _, err := stream.Write(part); err != nil {
				s.tell(s.hangUp)
				return
			}
			s.buffered.Add(-int64(len(part)))
		}
		if finished {
			_ = stream.Close() // fails if the client is gone, which read finds
			return
		}
	}
}

// Write queues a copy of data for the stream.
func (s *quicSocket) Write(data []byte) (int, error) {
	s.buffered.Add(int64(len(data)))
	s.mu.Lock()
	s.unsent = append(s.unsent, data...)
	s.mu.Unlock()
	s.bell.Ring()
	return len(data), nil
}

// Flush has nothing to do, as write does not wait for the loop.
func (s *quicSocket) Flush() error { return nil }

// OutboundBuffered returns the bytes that quic-go has yet to take.
func (s *quicSocket) OutboundBuffered() int { return int(s.buffered.Load()) }

// closeWrite ends the stream after all that was written.
func (s *quicSocket) closeWrite() {
	s.mu.Lock()
	s.finished = true
	s.mu.Unlock()
	s.bell.Ring()
}

// hangUp ends the connection. Only the loop may call it.
func (s *quicSocket) hangUp() {
	if s.conn != nil && s.conn.state != closed {
		s.close(s.goodbye)
		s.loop.forget(s.conn)
	}
}

// close discards what the client has not read, so it repeats the goodbye's code.
func (s *quicSocket) close(code string) {
	s.listener.closing.Go(func() { _ = s.session.CloseWithError(0, code) }) // never fails
}
