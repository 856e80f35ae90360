package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/packets"
)

const (
	// acceptors is the number of sockets that can be on their way to the
	// loops. Each waits for a loop's next round, which is long under load.
	acceptors = 16
	// acceptPause follows a failed accept, which would otherwise spin.
	acceptPause = 50 * time.Millisecond
)

// A listener accepts sockets and deals them out to the loops. gnet's own cannot
// stop accepting by itself, and drops everybody when descriptors run out.
type listener struct {
	*edge
	socket    net.Listener
	accepted  atomic.Uint64
	accepting sync.WaitGroup
}

func listen(e *edge, address string) (*listener, error) {
	// The idle limit finds dead peers, so keep-alive probes would add nothing.
	config := net.ListenConfig{KeepAlive: -1}
	socket, err := config.Listen(context.Background(), "tcp", address)
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err // the rest repeats the address
		}
		return nil, fmt.Errorf("cannot listen for clients on %s: %w", address, err)
	}
	return &listener{edge: e, socket: socket}, nil
}

func (ln *listener) serve(loops []*loop) {
	for range acceptors {
		ln.accepting.Go(func() { ln.accept(loops) })
	}
}

func (ln *listener) close() {
	_ = ln.socket.Close() // fails only if it is closed already
	ln.accepting.Wait()
}

func (ln *listener) accept(loops []*loop) {
	for {
		socket, err := ln.socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			err = ln.handOver(socket, loops[ln.accepted.Add(1)%uint64(len(loops))])
		}
		if err != nil {
			ln.metrics.acceptErrors.Inc()
			ln.abuse.Warn().Err(err).Msg("cannot take a new connection; those that are open are kept")
			time.Sleep(acceptPause)
		}
	}
}

func (ln *listener) handOver(socket net.Conn, l *loop) error {
	// gnet needs a second descriptor for a moment, and hangs up without a word
	// if there is none. Find that out while a goodbye is still possible.
	probe, err := os.Open(os.DevNull)
	if errors.Is(err, errNoDescriptors) {
		ln.turnAway(socket)
		return errNoDescriptors
	}
	if err == nil {
		_ = probe.Close()
	}
	// gnet recycles the bytes of an IPv6 zone's name, which package net shares.
	for _, addr := range []net.Addr{socket.LocalAddr(), socket.RemoteAddr()} {
		if tcp, ok := addr.(*net.TCPAddr); ok {
			tcp.Zone = ""
		}
	}
	_, err = l.engine.Enroll(socket)
	return err
}

// turnAway says goodbye without lingering, as there is no descriptor to spare.
func (ln *listener) turnAway(socket net.Conn) {
	ln.metrics.closes.WithLabelValues(packets.ServerFull).Inc()
	_, _ = socket.Write(packets.AppendFrame(nil, closeNotice(errServerFull), 0))
	_ = socket.Close()
}
