package network

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/packets"
)

// closedByClient is the reason counted for a connection that got no goodbye.
const closedByClient = "CLIENT_CLOSED"

type metrics struct {
	connections       prometheus.GaugeFunc
	closes, refusals  *prometheus.CounterVec
	bytesIn, bytesOut prometheus.Counter
	writes            prometheus.Counter
	acceptErrors      prometheus.Counter
	handshakeWaits    prometheus.Counter
	quicRetries       prometheus.Counter
	datagramsDropped  prometheus.Counter
	broadcastsDropped prometheus.Counter
	busy              *prometheus.CounterVec
	tooFast           prometheus.Counter // one of refusals
}

func newMetrics(served *atomic.Int64) *metrics {
	opts := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Namespace: "lamina", Subsystem: "network", Name: name, Help: help}
	}
	m := &metrics{
		connections: prometheus.NewGaugeFunc(prometheus.GaugeOpts(opts("connections", "Connections being served.")),
			func() float64 { return float64(served.Load()) }),
		closes:         prometheus.NewCounterVec(opts("closes_total", "Connections that ended, by the code of their goodbye."), []string{"reason"}),
		refusals:       prometheus.NewCounterVec(opts("refused_frames_total", "Frames refused before the user layer."), []string{"code"}),
		busy:           prometheus.NewCounterVec(opts("busy_seconds_total", "Time that a loop has worked, but for its read system calls."), []string{"loop"}),
		bytesIn:        prometheus.NewCounter(opts("received_bytes_total", "Bytes read from clients.")),
		bytesOut:       prometheus.NewCounter(opts("sent_bytes_total", "Bytes written to clients.")),
		writes:         prometheus.NewCounter(opts("writes_total", "Writes to clients, each of one or more frames.")),
		acceptErrors:   prometheus.NewCounter(opts("accept_errors_total", "Failures to take a new connection.")),
		handshakeWaits: prometheus.NewCounter(opts("tls_handshake_waits_total", "TLS handshakes that had to wait for a place.")),
	}
	m.quicRetries = prometheus.NewCounter(opts("quic_retries_total", "QUIC clients that were asked to prove their address."))
	m.datagramsDropped = prometheus.NewCounter(opts("dropped_datagrams_total", "Datagrams not sent because their connection was congested."))
	m.broadcastsDropped = prometheus.NewCounter(opts("dropped_broadcasts_total", "Pushes for a crowd that a client was too far behind to get."))
	// A series that first appears at 1 hides that increase from a query.
	for _, reason := range []string{
		closedByClient, packets.BadRequest, packets.VersionMismatch, packets.FrameTooLarge,
		packets.HandshakeTimeout, packets.Idle, packets.RateLimited, packets.BacklogFull,
		packets.ServerFull, packets.Busy, packets.ShuttingDown, packets.Internal,
		packets.TooManyConnections, packets.BuffersFull, packets.OriginRefused, packets.BadProxyHeader,
		packets.TLSFailed, packets.TLSStalled, packets.LoginTimeout, packets.MailboxFull,
	} {
		m.closes.WithLabelValues(reason)
	}
	m.tooFast = m.refusals.WithLabelValues(packets.RateLimited)
	m.refusals.WithLabelValues(packets.Busy)
	return m
}

func (m *metrics) register(registry prometheus.Registerer) error {
	if registry == nil {
		return nil
	}
	for _, collector := range []prometheus.Collector{
		m.connections, m.closes, m.refusals, m.bytesIn, m.bytesOut, m.writes, m.acceptErrors, m.handshakeWaits, m.busy,
		m.quicRetries, m.datagramsDropped, m.broadcastsDropped,
	} {
		if err := registry.Register(collector); err != nil {
			return err
		}
	}
	return nil
}
