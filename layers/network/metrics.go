package network

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lamina-mmo/lamina/packets"
)

// closedByClient is the reason counted for a connection that got no goodbye.
const closedByClient = "CLIENT_CLOSED"

type metrics struct {
	closes, refusals  *prometheus.CounterVec
	bytesIn, bytesOut prometheus.Counter
	writes            prometheus.Counter
	acceptErrors      prometheus.Counter
	handshakeWaits    prometheus.Counter
	outdated          prometheus.Counter
	quicRetries       prometheus.Counter
	datagramsDropped  prometheus.Counter
	broadcastsDropped prometheus.Counter
	busy              *prometheus.CounterVec
	tooFast           prometheus.Counter // one of refusals
}

// newMetrics adds the metrics to r, which may be nil.
func newMetrics(r prometheus.Registerer, served *atomic.Int64) *metrics {
	with := promauto.With(r)
	opts := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Namespace: "lamina", Subsystem: "network", Name: name, Help: help}
	}
	with.NewGaugeFunc(prometheus.GaugeOpts(opts("connections", "Connections being served.")), func() float64 { return float64(served.Load()) })
	m := &metrics{
		closes:            with.NewCounterVec(opts("closes_total", "Connections that ended, by the code of their goodbye."), []string{"reason"}),
		refusals:          with.NewCounterVec(opts("refused_frames_total", "Frames refused before the user layer."), []string{"code"}),
		busy:              with.NewCounterVec(opts("busy_seconds_total", "Time that a loop has worked, but for its read system calls."), []string{"loop"}),
		bytesIn:           with.NewCounter(opts("received_bytes_total", "Bytes read from clients.")),
		bytesOut:          with.NewCounter(opts("sent_bytes_total", "Bytes written to clients.")),
		writes:            with.NewCounter(opts("writes_total", "Writes to clients, each of one or more frames.")),
		acceptErrors:      with.NewCounter(opts("accept_errors_total", "Failures to take a new connection.")),
		handshakeWaits:    with.NewCounter(opts("tls_handshake_waits_total", "TLS handshakes that had to wait for a place.")),
		outdated:          with.NewCounter(opts("outdated_clients_total", "Connections that were turned away for their client's version.")),
		quicRetries:       with.NewCounter(opts("quic_retries_total", "QUIC clients that were asked to prove their address.")),
		datagramsDropped:  with.NewCounter(opts("dropped_datagrams_total", "Datagrams not sent because their connection was congested.")),
		broadcastsDropped: with.NewCounter(opts("dropped_broadcasts_total", "Broadcasts that a client was too far behind to get.")),
	}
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
