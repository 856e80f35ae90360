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

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// handOvers is the number of sockets that can be on their way to the
	// loops. Each waits for a loop's next round, which is long under load.
	handOvers = 16
	// acceptPause follows a failed accept, which would otherwise spin.
	acceptPause = 50 * time.Millisecond

	// SpareDescriptors is the most file descriptors that a layer needs for listening
	// and accepting: two for each transport, and two for each socket on its way to a loop.
	SpareDescriptors = 2*int(queue.QUIC+1) + 2*handOvers
)

// A listener accepts sockets and deals them out to the loops. gnet's own cannot
// stop accepting by itself, and drops everybody when descriptors run out.
type listener struct {
	*edge
	sockets   map[queue.Transport]net.Listener
	quic      *quicListener // nil if it is not served
	places    chan struct{} // holds a token for each socket being handed over
	accepted  atomic.Uint64
	accepting sync.WaitGroup
}

func listen(e *edge) (*listener, error) {
	ln := &listener{edge: e, sockets: make(map[queue.Transport]net.Listener), places: make(chan struct{}, handOvers)}
	for transport, address := range e.Listen {
		if err := ln.bind(transport, address); err != nil {
			ln.close()
			ln.quic.stop()
			if op, ok := errors.AsType[*net.OpError](err); ok {
				err = op.Err // the rest repeats the address
			}
			return nil, fmt.Errorf("cannot listen for clients on %s: %w", address, err)
		}
	}
	return ln, nil
}

func (ln *listener) bind(transport queue.Transport, address string) (err error) {
	if transport == queue.QUIC {
		ln.quic, err = listenQUIC(ln.edge)
		return err
	}
	// The idle limit finds dead peers, so keep-alive probes would add nothing.
	socket, err := (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", address)
	if err == nil {
		ln.sockets[transport] = socket
	}
	return err
}

func (ln *listener) serve(loops []*loop) {
	for transport := range ln.sockets {
		ln.accepting.Go(func() { ln.accept(transport, loops) })
	}
}

func (ln *listener) close() {
	for _, socket := range ln.sockets {
		_ = socket.Close() // fails only if it is closed already
	}
	ln.quic.stopAccepting()
	ln.accepting.Wait()
}

func (ln *listener) accept(transport queue.Transport, loops []*loop) {
	for {
		socket, err := ln.sockets[transport].Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			ln.pause(err)
			continue
		}
		l := loops[ln.accepted.Add(1)%uint64(len(loops))]
		ln.places <- struct{}{}
		ln.accepting.Go(func() {
			if err := ln.handOver(socket, transport, l); err != nil {
				ln.pause(err)
			}
			<-ln.places
		})
	}
}

func (ln *listener) pause(cause error) {
	ln.metrics.acceptErrors.Inc()
	ln.abuse.Warn().Err(cause).Msg("cannot take a new connection; those that are open are kept")
	time.Sleep(acceptPause)
}

func (ln *listener) handOver(socket net.Conn, transport queue.Transport, l *loop) error {
	// gnet needs a second descriptor for a moment, and hangs up without a word
	// if there is none. Find that out while a goodbye is still possible.
	probe, err := os.Open(os.DevNull)
	if errors.Is(err, errNoDescriptors) {
		ln.turnAway(socket, transport)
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
	_, err = l.engine.EnrollContext(socket, transport)
	return err
}

// turnAway says goodbye without lingering, as there is no descriptor to spare.
func (ln *listener) turnAway(socket net.Conn, transport queue.Transport) {
	ln.metrics.closes.WithLabelValues(packets.ServerFull).Inc()
	if transport == queue.TCP {
		_, _ = socket.Write(packets.AppendFrame(nil, closeNotice(errServerFull), 0))
	}
	_ = socket.Close()
}
