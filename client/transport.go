package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"

	"github.com/lamina-mmo/lamina/internal/base/address"
)

// dial opens a stream of frames to addr, over the transport that it names.
func (o Options) dial(ctx context.Context, addr string) (net.Conn, error) {
	target, err := address.Parse(addr)
	if err != nil {
		return nil, fmt.Errorf("the address %q %w", addr, err)
	}
	if target.QUIC {
		return o.dialQUIC(ctx, target.HostPort)
	}
	// Heartbeats do the work of TCP's keep-alive.
	dialer := net.Dialer{KeepAlive: -1}
	if o.Source.IsValid() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(o.Source, 0))
	}
	socket, err := dialer.DialContext(ctx, "tcp", target.HostPort)
	if err != nil {
		return nil, err
	}
	conn := socket
	keep := context.AfterFunc(ctx, func() { _ = socket.Close() })
	if target.TLS {
		secure := tls.Client(socket, o.tlsConfig(target.HostPort))
		conn, err = tlsConn{secure}, secure.HandshakeContext(ctx)
	}
	if target.WebSocket && err == nil {
		conn, err = upgrade(conn, target)
	}
	if !keep() {
		err = ctx.Err()
	}
	if err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("connecting to %s: %w", addr, err)
	}
	return conn, nil
}

// tlsConfig returns a copy of the options' TLS configuration that names the server at hostPort.
func (o Options) tlsConfig(hostPort string) *tls.Config {
	config := cmp.Or(o.TLS.Clone(), &tls.Config{MinVersion: tls.VersionTLS12})
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(hostPort) // address.Parse has checked it
	}
	return config
}

// A tlsConn closes at once. To send close_notify could take five seconds on a
// dead connection, and a frame's length already shows whether it was cut short.
type tlsConn struct{ *tls.Conn }

func (c tlsConn) Close() error { return c.NetConn().Close() }
