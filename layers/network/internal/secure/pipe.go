package secure

import (
	"fmt"
	"net"
	"os"
	"sync"
	"time"
)

// A Phase is what a handshake is doing.
type Phase uint8

// The phases.
const (
	Computing Phase = iota // or waiting for the server
	Reading                // waiting for the client
	Ended                  // well or badly; its goroutine is done with the connection
)

// errEmpty says that there is nothing to read yet. crypto/tls keeps a connection
// usable, and a part of a record, after an error that is Temporary, as this one is.
var errEmpty = os.ErrDeadlineExceeded

// A pipe is the net.Conn under crypto/tls. While the handshake's goroutine runs,
// mu guards it and a read waits. Afterwards it is the loop's, and a read does not.
type pipe struct {
	processors chan struct{}
	progress   func()

	mu      sync.Mutex
	fed     sync.Cond
	in, out []byte
	phase   Phase
	err     error // why the handshake failed, or must
}

// run is the handshake's goroutine.
func (p *pipe) run(handshake func() error) {
	var err error
	p.processors <- struct{}{}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the handshake panicked: %v", cause)
		}
		<-p.processors
		progress := p.progress
		p.mu.Lock()
		p.phase, p.progress = Ended, nil
		if p.err == nil {
			p.err = err
		}
		p.mu.Unlock()
		progress()
	}()
	err = handshake()
}

// trade gives the handshake the client's bytes, and takes those for the client.
func (p *pipe) trade(data []byte) (out []byte, phase Phase, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.in)+len(data) > maxEarly {
		return nil, p.phase, fmt.Errorf("more than %d bytes came ahead of the handshake", maxEarly)
	}
	p.in = append(p.in, data...)
	p.fed.Signal()
	out, p.out = p.out, nil
	return out, p.phase, p.err
}

func (p *pipe) Read(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.in) == 0 && p.phase != Ended {
		p.await()
	}
	switch {
	case p.err != nil:
		return 0, p.err
	case len(p.in) == 0:
		return 0, errEmpty
	}
	n := copy(b, p.in)
	p.in = p.in[n:]
	return n, nil
}

// await gives up the processor until the client has sent more.
func (p *pipe) await() {
	<-p.processors
	if len(p.out) > 0 {
		p.mu.Unlock()
		p.progress()
		p.mu.Lock()
	}
	for len(p.in) == 0 && p.err == nil {
		p.phase, p.in = Reading, nil
		p.fed.Wait()
	}
	p.phase = Computing
	p.mu.Unlock()
	p.processors <- struct{}{}
	p.mu.Lock()
}

func (p *pipe) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.out = append(p.out, b...)
	return len(b), nil
}

// Close makes the handshake fail at its next read.
func (p *pipe) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.in, p.err = nil, net.ErrClosed
	p.fed.Signal()
	return nil
}

// The loop keeps the deadlines, and crypto/tls needs no address.

func (*pipe) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*pipe) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*pipe) SetDeadline(time.Time) error      { return nil }
func (*pipe) SetReadDeadline(time.Time) error  { return nil }
func (*pipe) SetWriteDeadline(time.Time) error { return nil }
