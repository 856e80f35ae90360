package network

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/netip"
	"sync"

	"github.com/quic-go/quic-go"

	"github.com/lamina-mmo/lamina/internal/base/quicwire"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// quicWindow is how much a client may send ahead of what its loop has taken.
const quicWindow = 64 << 10

// A quicListener owns the UDP socket, and deals its connections out to the loops.
type quicListener struct {
	socket     net.PacketConn
	transport  *quic.Transport
	listener   *quic.Listener
	handshakes *quicHandshakes
	running    sync.WaitGroup // the accepting goroutine, and those of connections
	closing    sync.WaitGroup // connections that are sending their last packet
}

func listenQUIC(e *edge) (*quicListener, error) {
	socket, err := new(net.ListenConfig).ListenPacket(context.Background(), "udp", e.Listen[queue.QUIC])
	if err != nil {
		return nil, err
	}
	ln := &quicListener{socket: socket, handshakes: &quicHandshakes{edge: e, proven: addresses{counts: map[netip.Addr]int{}}}}
	ln.transport = &quic.Transport{
		Conn:                socket,
		StatelessResetKey:   new(quic.StatelessResetKey),
		VerifySourceAddress: ln.handshakes.crowded,
		ConnContext:         ln.handshakes.begin,
	}
	_, _ = rand.Read(ln.transport.StatelessResetKey[:]) // never fails
	secure := e.tls.Clone()
	secure.NextProtos = []string{quicwire.ALPN}
	if ln.listener, err = ln.transport.Listen(secure, quicConfig(e.Limits)); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return ln, nil
}

func quicConfig(limits Limits) *quic.Config {
	return &quic.Config{
		HandshakeIdleTimeout: limits.HandshakeTimeout / 2, // the whole handshake gets twice this
		// Later than the loop's own deadlines, which say goodbye.
		MaxIdleTimeout:                 limits.HandshakeTimeout + limits.IdleTimeout + 2*lingerTime,
		InitialStreamReceiveWindow:     quicWindow,
		MaxStreamReceiveWindow:         quicWindow,
		InitialConnectionReceiveWindow: quicWindow,
		MaxConnectionReceiveWindow:     quicWindow,
		MaxIncomingStreams:             1,
		MaxIncomingUniStreams:          -1,
		EnableDatagrams:                true,
		InitialPacketSize:              quicwire.InitialPacketSize,
	}
}

// serve starts to accept connections.
func (ln *quicListener) serve(loops []*loop) error {
	for _, l := range loops {
		if err := l.prime(ln.socket.LocalAddr().(*net.UDPAddr).Port); err != nil {
			return fmt.Errorf("preparing a network loop for QUIC: %w", err)
		}
	}
	ln.running.Go(func() {
		for n := 0; ; n++ {
			session, err := ln.listener.Accept(context.Background())
			if err != nil {
				return // the transport is closed
			}
			began := ln.handshakes.succeed(session)
			ln.running.Go(func() { newQUICSocket(ln, loops[n%len(loops)], session).serve(began) })
		}
	})
	return nil
}

// stopAccepting refuses new connections. Those that are open still need the port.
// To close the listener would leave new clients with no answer at all.
func (ln *quicListener) stopAccepting() {
	if ln != nil {
		ln.handshakes.refusing.Store(true)
	}
}

// stop must follow that of the loops.
func (ln *quicListener) stop() {
	if ln == nil {
		return
	}
	ln.closing.Wait()
	_ = ln.transport.Close() // nothing can be done about a failure of either
	_ = ln.socket.Close()
	ln.running.Wait()
}

// A primer is the context of a socket that is closed as soon as it is opened.
type primer struct{}

// prime lets the loop be woken though no TCP client may ever come: see attach.
// The socket sends nothing.
func (l *loop) prime(port int) error {
	socket, err := net.DialUDP("udp", nil, &net.UDPAddr{Port: port})
	if err != nil {
		return err
	}
	_, err = l.engine.EnrollContext(socket, primer{})
	return err
}

func udpHost(addr net.Addr) netip.Addr {
	return addr.(*net.UDPAddr).AddrPort().Addr().Unmap().WithZone("")
}
