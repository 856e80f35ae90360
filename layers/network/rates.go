package network

import (
	"time"

	"github.com/lamina-mmo/lamina/packets"
)

const (
	// burst is how much of its allowance a client may use ahead of time.
	burst = 2 * time.Second
	// patience is how much may be refused before the connection is closed.
	// Refusals are forgiven at the rate of the limit, so only a client that
	// sends at more than twice that rate uses it up.
	patience = 10 * time.Second
	// A new connection starts with only part of its burst and its patience, and earns the rest as it ages.
	// Otherwise a flooder would get them whole by reconnecting. Each part is given as a time and as a
	// number of requests, and the larger counts. That covers the 256 requests that a resume may resend.
	firstBurst, firstRequests    = 600 * time.Millisecond, 300
	firstPatience, firstRefusals = time.Second, 500
	// handshakeBytes is enough for any honest PROXY header, TLS handshake and upgrade.
	handshakeBytes = 32 << 10
)

// rates prices frames in time: at 500 requests a second, each costs 2 ms.
type rates struct {
	perRequest time.Duration
	perByte    float64       // in nanoseconds
	byteBurst  time.Duration // always enough for the largest frame
	unearned   usage         // what a new connection lacks
}

// usage is a connection's three accounts. Each holds the time, by the loop's
// clock, at which all that was charged to it is paid off.
type usage struct{ requests, bytes, refused time.Duration }

func newRates(limits Limits) rates {
	var r rates
	if limits.RequestsPerSecond > 0 {
		r.perRequest = time.Second / time.Duration(limits.RequestsPerSecond)
	}
	if limits.BytesPerSecond > 0 {
		r.perByte = float64(time.Second) / float64(limits.BytesPerSecond)
	}
	largest := r.price(packets.HeaderSize + limits.FrameBytes)
	r.byteBurst = max(burst, largest)
	r.unearned.requests = burst - max(firstBurst, firstRequests*r.perRequest)
	r.unearned.refused = patience - max(firstPatience, firstRefusals*r.perRequest, largest)
	return r
}

// opening returns the accounts of a connection that has just said HELLO.
func (r *rates) opening(now time.Duration) usage {
	return usage{requests: now + r.unearned.requests, refused: now + r.unearned.refused}
}

func (r *rates) price(size int) time.Duration { return time.Duration(r.perByte * float64(size)) }

// admit charges for a frame if both limits allow it.
func (r *rates) admit(u *usage, now time.Duration, size int) bool {
	requests := max(u.requests, now) + r.perRequest
	bytes := max(u.bytes, now) + r.price(size)
	if requests-now > burst || bytes-now > r.byteBurst {
		return false
	}
	u.requests, u.bytes = requests, bytes
	return true
}

// tolerate charges for a refused frame, and reports whether the client may stay.
func (r *rates) tolerate(u *usage, now time.Duration, size int) bool {
	u.refused = max(u.refused, now) + max(r.perRequest, r.price(size))
	return u.refused-now <= patience
}

// overhead charges for bytes on the wire that are no part of a frame, and reports
// whether the client may stay. The size is negative when bytes that were charged
// earlier turn out to be payload, as those of a TLS record do at its end.
func (r *rates) overhead(u *usage, now time.Duration, size int) bool {
	u.bytes = max(u.bytes, now) + r.price(size)
	return u.bytes-now <= r.byteBurst+patience+r.price(handshakeBytes)
}
