//go:build linux

// Package driver offers load to a server from one thread, through epoll, and
// checks every reply. It allocates nothing for a request, so that it costs about
// what the cheapest server does. A Fleet belongs to one goroutine.
package driver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	// window is the most requests in flight on one connection.
	window = 128
	// dialers is how many connections are opened at once.
	dialers = 128
	// patience is how long a server may be silent while it owes something.
	patience = 15 * time.Second
)

// A Fleet is the connections to one server.
type Fleet struct {
	epoll  int
	conns  []conn
	events [256]unix.EpollEvent
	in     []byte
	out    []byte
}

type conn struct {
	fd       int
	codec    Codec
	seq      uint32 // of the latest request
	heard    uint32 // the number of the latest broadcast
	inFlight int
	partial  []byte // the start of a reply
	unsent   []byte // what the socket would not take
	// requests is indexed by seq, as answers can overtake one another.
	requests *[window]request
}

type request struct {
	seq uint32 // 0 once it is answered
	due time.Duration
}

// Dial opens count connections that are ready for requests.
func Dial(ctx context.Context, addr string, count int, protocol Protocol) (*Fleet, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("create an epoll: %w", err)
	}
	f := &Fleet{epoll: epoll, conns: make([]conn, count), in: make([]byte, 64<<10)}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(dialers)
	for i := range f.conns {
		group.Go(func() error {
			if err := f.dial(ctx, addr, i, protocol); err != nil {
				return fmt.Errorf("connection %d of %d: %w", i+1, count, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Fleet) dial(ctx context.Context, addr string, i int, protocol Protocol) error {
	opened, err := (&net.Dialer{Timeout: patience, KeepAlive: -1}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	tcp := opened.(*net.TCPConn)
	defer tcp.Close()
	// Without lingering, a closed fleet leaves no ports in TIME_WAIT.
	if err := errors.Join(tcp.SetLinger(0), tcp.SetDeadline(time.Now().Add(patience))); err != nil {
		return err
	}
	codec, err := protocol(tcp, i)
	if err != nil {
		return err
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return err
	}
	// A copy of the descriptor takes the socket out of Go's own poller.
	var fd int
	var copyErr error
	err = raw.Control(func(own uintptr) { fd, copyErr = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) })
	if err := errors.Join(err, copyErr); err != nil {
		return err
	}
	f.conns[i] = conn{fd: fd, codec: codec, seq: loginSeq, requests: new([window]request)}
	return f.watch(unix.EPOLL_CTL_ADD, i, unix.EPOLLIN)
}

func (f *Fleet) watch(operation, i int, events uint32) error {
	return unix.EpollCtl(f.epoll, operation, f.conns[i].fd, &unix.EpollEvent{Events: events, Fd: int32(i)})
}

// Close resets every connection.
func (f *Fleet) Close() {
	for _, c := range f.conns {
		if c.codec != nil {
			_ = unix.Close(c.fd)
		}
	}
	_ = unix.Close(f.epoll)
}
