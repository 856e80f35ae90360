package network

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// Config is what a network layer needs to start.
type Config struct {
	ServerID     string // told to clients in the answer to HELLO
	Game         string // a HELLO that names another game is refused
	OldestClient OldestClient
	// Listen has a host:port for each transport to serve. Port 0 picks a free one.
	Listen map[queue.Transport]string
	// Certificate and Key name PEM files, which are read again when they change.
	Certificate, Key string
	// Origins are the web pages that may open a WebSocket: "https://example.com",
	// "https://*.example.com" or "*". With none, they are the pages from loopback.
	Origins []string
	// Proxies are the balancers, whose connections must start with a PROXY header.
	Proxies []netip.Prefix
	Loops   int // from 1 to queue.MaxLoops
	Limits  Limits
	Log     zerolog.Logger
	Metrics prometheus.Registerer // may be nil
}

// OldestClient says which clients are turned away at their HELLO, and what they are told. With an empty Version, none is.
type OldestClient struct{ Version, Message string }

// Limits bound what clients can cost. Each must be positive unless it says otherwise.
type Limits struct {
	// Connections is the most connections served. Lingering further sockets,
	// which may be 0, can be open while they are told goodbye.
	Connections, Lingering int
	// ConnectionsPerAddress holds for each IPv4 address and IPv6 /64 that is not
	// Exempt. 0 is no limit.
	ConnectionsPerAddress int
	Exempt                []netip.Prefix
	// TLSHandshakes is how many may be in progress. Further ones wait. QUIC has as
	// many again, and refuses further ones.
	TLSHandshakes int
	// RequestsPerSecond and BytesPerSecond hold for each connection, with
	// bursts of two seconds' worth, though a new connection's first burst of requests
	// is smaller. Bytes count as on the wire. 0 is no limit.
	RequestsPerSecond, BytesPerSecond int
	// FrameBytes is the largest body that a client may send.
	FrameBytes int
	// BacklogBytes is how much may wait unsent for a client that has read
	// nothing for two seconds. One that does read may be four times as far behind.
	BacklogBytes int
	// BufferBytes bounds the incomplete frames and backlogs of all connections
	// together. 0 is no limit.
	BufferBytes int
	// HandshakeTimeout runs from connecting to HELLO, whatever comes between,
	// and IdleTimeout from one whole frame to the next.
	HandshakeTimeout, IdleTimeout time.Duration
}

func (c Config) needsTLS() bool {
	return c.Listen[queue.TLS] != "" || c.Listen[queue.SecureWebSocket] != "" || c.Listen[queue.QUIC] != ""
}

func (c Config) check() error {
	for transport, hostPort := range c.Listen {
		if transport > queue.QUIC || hostPort == "" {
			return fmt.Errorf("network: Listen cannot serve transport %d on %q", transport, hostPort)
		}
	}
	switch limits := c.Limits; {
	case len(c.Listen) == 0:
		return errors.New("network: Listen is empty")
	case c.Loops < 1 || c.Loops > queue.MaxLoops:
		return fmt.Errorf("network: Loops is %d, but must be from 1 to %d", c.Loops, queue.MaxLoops)
	case min(limits.Connections, limits.FrameBytes, limits.BacklogBytes) <= 0:
		return errors.New("network: the limits Connections, FrameBytes and BacklogBytes must be positive")
	case min(limits.HandshakeTimeout, limits.IdleTimeout) <= 0:
		return errors.New("network: the limits HandshakeTimeout and IdleTimeout must be positive")
	case c.needsTLS() && limits.TLSHandshakes <= 0:
		return errors.New("network: the limit TLSHandshakes must be positive")
	case min(limits.RequestsPerSecond, limits.BytesPerSecond, limits.Lingering, limits.ConnectionsPerAddress, limits.BufferBytes) < 0:
		return errors.New("network: no limit may be negative")
	}
	return nil
}
