package client

import (
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/packets"
)

const (
	// Buffers start small, since a load test holds thousands. They grow with
	// the traffic, and one that a burst took past keepBuffer is let go.
	firstBuffer = 512
	keepBuffer  = 32 << 10

	// maxBody bounds a frame from the server, and maxUnsent the bytes that wait
	// for a server that does not read.
	maxBody   = packets.MaxBody
	maxUnsent = 32 << 20
)

// A connection is one socket to a server, read and written as frames. Only the reading goroutine calls next.
type connection struct {
	socket    net.Conn
	addr      string
	serverID  string
	interval  time.Duration // between heartbeats, as the server asks
	heartbeat heartbeat
	optional  bool // it is the target of a move, so the client will not wait in its login queue
	left      bool // a move has tried to take the login away from this connection

	// These note that bytes were received, and sent. Each heartbeat clears them.
	heard, spoke atomic.Bool

	buffer []byte
	unread []byte // within buffer
	filled bool   // the last read took all the room that it was given

	mu      sync.Mutex
	idle    sync.Cond // signalled when writing ends
	unsent  []byte
	spare   []byte
	writing bool
	reason  error // why this side closed it
}

func newConnection(socket net.Conn, addr string) *connection {
	conn := &connection{socket: socket, addr: addr, buffer: make([]byte, firstBuffer)}
	conn.idle.L = &conn.mu
	return conn
}

// next waits for a frame. Its body is valid until the next call.
func (conn *connection) next() (packets.Header, []byte, error) {
	for {
		h, body, rest, ok := packets.CutFrame(conn.unread)
		if h.Length > maxBody {
			return h, nil, fault(fmt.Sprintf("a frame of %d bytes is over the limit of %d: is this a Lamina server's client port?", h.Length, maxBody))
		}
		if ok {
			conn.unread = rest
			return h, body, nil
		}
		if err := conn.fill(packets.HeaderSize + int(h.Length)); err != nil {
			return h, nil, err
		}
	}
}

// fill reads once, into a buffer that can hold a frame of the given size.
func (conn *connection) fill(frame int) error {
	size := len(conn.buffer)
	if conn.filled {
		size *= 2
	}
	size = max(min(size, keepBuffer), frame)
	if size != len(conn.buffer) {
		conn.buffer = make([]byte, size)
	}
	kept := copy(conn.buffer, conn.unread)
	n, err := conn.socket.Read(conn.buffer[kept:])
	conn.unread, conn.filled = conn.buffer[:kept+n], kept+n == size
	if n > 0 {
		conn.heard.Store(true)
		return nil // an error comes again on the next read
	}
	if err == nil {
		return nil
	}
	conn.mu.Lock()
	defer conn.mu.Unlock()
	if conn.reason != nil {
		return conn.reason
	}
	return fmt.Errorf("the connection was lost: %w", err)
}

// send queues frames without waiting. All that is queued while a write is in
// progress shares the next one.
func (conn *connection) send(frames []byte) {
	conn.spoke.Store(true)
	conn.mu.Lock()
	defer conn.mu.Unlock()
	if conn.reason != nil {
		return
	}
	if len(conn.unsent) > maxUnsent {
		conn.reason = fmt.Errorf("the server has left more than %d bytes unread", maxUnsent)
		go conn.close(conn.reason) // the caller may hold the client's lock
		return
	}
	conn.unsent = append(conn.unsent, frames...)
	if !conn.writing {
		conn.writing = true
		go conn.write()
	}
}

func (conn *connection) write() {
	conn.mu.Lock()
	defer conn.mu.Unlock()
	for len(conn.unsent) > 0 {
		batch := conn.unsent
		conn.unsent, conn.spare = conn.spare, nil
		conn.mu.Unlock()
		// Failure is left for the reader to find: closing here could discard
		// the server's goodbye, which says why.
		_, _ = conn.socket.Write(batch)
		conn.mu.Lock()
		if cap(batch) <= keepBuffer {
			conn.spare = batch[:0]
		}
	}
	conn.writing = false
	conn.idle.Broadcast()
}

// drain waits until all that was sent has been written, or the time is up.
func (conn *connection) drain(limit time.Duration) {
	giveUp := time.AfterFunc(limit, func() { conn.close(ErrClosed) })
	defer giveUp.Stop()
	conn.mu.Lock()
	defer conn.mu.Unlock()
	for conn.writing {
		conn.idle.Wait()
	}
}

// close makes next fail with reason, once the frames already read are used up.
func (conn *connection) close(reason error) {
	conn.mu.Lock()
	if conn.reason == nil {
		conn.reason = reason
	}
	conn.mu.Unlock()
	_ = conn.socket.Close() // there is nothing to do about a failure
}
