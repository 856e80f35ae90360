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

// A link is one connection, as frames. Only the reading goroutine calls next.
type link struct {
	conn      net.Conn
	addr      string
	serverID  string
	interval  time.Duration // between heartbeats, as the server asks
	heartbeat heartbeat
	optional  bool // the player has a place elsewhere, and will not queue for one here
	left      bool // a move has tried to take the login from here

	// Each is set by traffic, and cleared by the heartbeat.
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

func newLink(conn net.Conn, addr string) *link {
	l := &link{conn: conn, addr: addr, buffer: make([]byte, firstBuffer)}
	l.idle.L = &l.mu
	return l
}

// next waits for a frame. Its body is valid until the next call.
func (l *link) next() (packets.Header, []byte, error) {
	for {
		h, body, rest, ok := packets.CutFrame(l.unread)
		if h.Length > maxBody {
			return h, nil, fault(fmt.Sprintf("a frame of %d bytes is over the limit of %d: is this a Lamina server's client port?", h.Length, maxBody))
		}
		if ok {
			l.unread = rest
			return h, body, nil
		}
		if err := l.fill(packets.HeaderSize + int(h.Length)); err != nil {
			return h, nil, err
		}
	}
}

// fill reads once, into a buffer that can hold a frame of the given size.
func (l *link) fill(frame int) error {
	size := len(l.buffer)
	if l.filled {
		size *= 2
	}
	if size = max(min(size, keepBuffer), frame); size != len(l.buffer) {
		l.buffer = make([]byte, size)
	}
	kept := copy(l.buffer, l.unread)
	n, err := l.conn.Read(l.buffer[kept:])
	l.unread, l.filled = l.buffer[:kept+n], kept+n == size
	if n > 0 {
		l.heard.Store(true)
		return nil // an error comes again on the next read
	}
	if err == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reason != nil {
		return l.reason
	}
	return fmt.Errorf("the connection was lost: %w", err)
}

// send queues frames without waiting. All that is queued while a write is in
// progress shares the next one.
func (l *link) send(frames []byte) {
	l.spoke.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reason != nil {
		return
	}
	if len(l.unsent) > maxUnsent {
		l.reason = fmt.Errorf("the server has left more than %d bytes unread", maxUnsent)
		go l.close(l.reason) // the caller may hold the client's lock
		return
	}
	l.unsent = append(l.unsent, frames...)
	if !l.writing {
		l.writing = true
		go l.write()
	}
}

func (l *link) write() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.unsent) > 0 {
		batch := l.unsent
		l.unsent, l.spare = l.spare, nil
		l.mu.Unlock()
		// Failure is left for the reader to find: closing here could discard
		// the server's goodbye, which says why.
		_, _ = l.conn.Write(batch)
		l.mu.Lock()
		if cap(batch) <= keepBuffer {
			l.spare = batch[:0]
		}
	}
	l.writing = false
	l.idle.Broadcast()
}

// drain waits until all that was sent has been written, or the time is up.
func (l *link) drain(limit time.Duration) {
	giveUp := time.AfterFunc(limit, func() { l.close(ErrClosed) })
	defer giveUp.Stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.writing {
		l.idle.Wait()
	}
}

// close makes next fail with reason, once the frames already read are used up.
func (l *link) close(reason error) {
	l.mu.Lock()
	if l.reason == nil {
		l.reason = reason
	}
	l.mu.Unlock()
	_ = l.conn.Close() // there is nothing to do about a failure
}
