package client

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/lamina-mmo/lamina/internal/base/quicwire"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// quicIdleTimeout leaves it to heartbeats, and the server, to find a dead connection.
	quicIdleTimeout = 24 * time.Hour
	// quicCloseTime, and two round trips, is how long closing waits for the server.
	quicCloseTime = 250 * time.Millisecond
)

// A quicConn is the one stream of a QUIC connection, with its datagrams on the side.
type quicConn struct {
	*quic.Stream
	session   *quic.Conn
	datagrams *quicwire.Datagrams
	writing   sync.Mutex // a stream cannot be closed during a write
}

func (o Options) dialQUIC(ctx context.Context, hostPort string) (net.Conn, error) {
	config := o.tlsConfig(hostPort)
	config.NextProtos = []string{quicwire.ALPN}
	session, err := o.openSession(ctx, hostPort, config, &quic.Config{
		HandshakeIdleTimeout: o.Timeout, MaxIdleTimeout: quicIdleTimeout,
		MaxIncomingStreams: -1, MaxIncomingUniStreams: -1, EnableDatagrams: true,
		InitialPacketSize: quicwire.InitialPacketSize,
	})
	if err != nil {
		return nil, err
	}
	stream, err := session.OpenStreamSync(ctx)
	if err != nil {
		_ = session.CloseWithError(0, "") // never fails
		return nil, goodbyeIn(err)
	}
	conn := &quicConn{Stream: stream, session: session, datagrams: quicwire.NewDatagrams(session)}
	go conn.datagrams.Run()
	return conn, nil
}

func (o Options) openSession(ctx context.Context, hostPort string, trust *tls.Config, config *quic.Config) (*quic.Conn, error) {
	if !o.Source.IsValid() {
		return quic.DialAddr(ctx, hostPort, trust, config)
	}
	network := "udp6"
	if o.Source.Unmap().Is4() {
		network = "udp4"
	}
	server, err := net.ResolveUDPAddr(network, hostPort)
	if err != nil {
		return nil, err
	}
	socket, err := net.ListenUDP(network, net.UDPAddrFromAddrPort(netip.AddrPortFrom(o.Source, 0)))
	if err != nil {
		return nil, err
	}
	session, err := quic.Dial(ctx, socket, server, trust, config)
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	context.AfterFunc(session.Context(), func() { _ = socket.Close() })
	return session, nil
}

func (c *quicConn) LocalAddr() net.Addr  { return c.session.LocalAddr() }
func (c *quicConn) RemoteAddr() net.Addr { return c.session.RemoteAddr() }

func (c *quicConn) Read(p []byte) (int, error) {
	n, err := c.Stream.Read(p)
	return n, goodbyeIn(err)
}

// goodbyeIn finds the server's code in the end of a connection, which can
// overtake GSCL_CLOSE_NOT.
func goodbyeIn(err error) error {
	if end, ok := errors.AsType[*quic.ApplicationError](err); ok && end.Remote && end.ErrorMessage != "" {
		return packets.Errorf(end.ErrorMessage, "the server closed the connection")
	}
	return err
}

func (c *quicConn) Write(p []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.Stream.Write(p)
}

// Close ends the stream, which the server answers by ending the connection. To
// do that here at once would discard the frames that are still on their way.
func (c *quicConn) Close() error {
	_ = c.SetDeadline(time.Now()) // never fails
	c.writing.Lock()
	_ = c.Stream.Close() // fails if the connection has ended
	c.writing.Unlock()
	select {
	case <-c.session.Context().Done():
	case <-time.After(quicCloseTime + 2*c.session.ConnectionStats().SmoothedRTT):
	}
	return c.session.CloseWithError(0, "")
}
