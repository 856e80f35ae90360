package network

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go"

	"github.com/lamina-mmo/lamina/packets"
)

// Once one in unprovenShare of the places is taken, a client must first prove its
// address. So forged addresses can never hold more than that.
const unprovenShare = 4

var errTooManyHandshakes = packets.Errorf(packets.Busy, "too many QUIC handshakes are in progress")

// quicHandshakes bounds the handshakes that quic-go runs before any loop knows of
// them. quic-go calls crowded and begin from one goroutine.
type quicHandshakes struct {
	edge     *edge
	running  atomic.Int64
	refusing atomic.Bool
	proven   addresses
}

// A quicHandshake travels in its connection's context, under handshakeKey.
type quicHandshake struct {
	began   time.Time
	addr    netip.Addr
	counted bool        // against its address
	unwatch func() bool // reports false if it has failed already
}

type handshakeKey struct{}

// crowded decides whether a new client is sent a Retry, which keeps no state.
func (hs *quicHandshakes) crowded(net.Addr) bool {
	crowded := hs.running.Load() >= int64(hs.edge.Limits.TLSHandshakes/unprovenShare)
	if crowded {
		hs.edge.metrics.quicRetries.Inc()
	}
	return crowded
}

// begin takes a place for a handshake, or refuses it.
func (hs *quicHandshakes) begin(ctx context.Context, client *quic.ClientInfo) (context.Context, error) {
	if hs.refusing.Load() {
		return nil, errShuttingDown
	}
	h := &quicHandshake{began: time.Now(), addr: udpHost(client.RemoteAddr)}
	if refusal := hs.admit(h, client.AddrVerified); refusal != nil {
		hs.report(h, refusal)
		return nil, refusal
	}
	h.unwatch = context.AfterFunc(ctx, func() {
		hs.release(h)
		hs.report(h, handshakeFailure(context.Cause(ctx)))
	})
	return context.WithValue(ctx, handshakeKey{}, h), nil
}

func (hs *quicHandshakes) admit(h *quicHandshake, proven bool) *packets.Error {
	limits := hs.edge.Limits
	if hs.running.Load() >= int64(limits.TLSHandshakes) {
		return errTooManyHandshakes
	}
	// To count an unproven address would let anybody lock its owner out.
	if proven && limits.ConnectionsPerAddress > 0 && !listed(limits.Exempt, h.addr) {
		// However many connections an address may have, its proven handshakes take at most half of the places.
		most := min(limits.ConnectionsPerAddress, max(1, limits.TLSHandshakes/2))
		h.counted = hs.proven.enter(h.addr, most)
		if !h.counted {
			return errTooManyConnections
		}
	}
	hs.running.Add(1)
	return nil
}

// succeed frees the place of a connection's handshake, and returns when that began.
func (hs *quicHandshakes) succeed(session *quic.Conn) time.Time {
	h := session.Context().Value(handshakeKey{}).(*quicHandshake)
	if h.unwatch() {
		hs.release(h)
	}
	return h.began
}

func (hs *quicHandshakes) release(h *quicHandshake) {
	hs.running.Add(-1)
	if h.counted {
		hs.proven.leave(h.addr)
	}
}

func (hs *quicHandshakes) report(h *quicHandshake, reason *packets.Error) {
	hs.edge.metrics.closes.WithLabelValues(reason.Code).Inc()
	hs.edge.abuse.Warn().Stringer("addr", h.addr).Str("code", reason.Code).Str("cause", reason.Message).
		Msg("a QUIC handshake failed")
}

func handshakeFailure(cause error) *packets.Error {
	if failure, ok := errors.AsType[net.Error](cause); ok && failure.Timeout() {
		return packets.Errorf(packets.HandshakeTimeout, "%v", cause)
	}
	return packets.Errorf(packets.TLSFailed, "%.200v", cause)
}
