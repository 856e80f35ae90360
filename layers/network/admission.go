package network

import (
	"net/netip"
	"slices"
	"sync"

	"github.com/lamina-mmo/lamina/packets"
)

// ipv6Site is the prefix that counts as one address: a subscriber gets at least that.
const ipv6Site = 64

var errTooManyConnections = packets.Errorf(packets.TooManyConnections, "this address has too many connections")

// addresses counts the connections from each address, for all loops.
type addresses struct {
	mu     sync.Mutex
	counts map[netip.Addr]int
}

func site(addr netip.Addr) netip.Addr {
	prefix, _ := addr.Prefix(min(addr.BitLen(), ipv6Site)) // cannot fail with so few bits
	return prefix.Addr()
}

func (a *addresses) enter(addr netip.Addr, limit int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.counts[site(addr)] >= limit {
		return false
	}
	a.counts[site(addr)]++
	return true
}

func (a *addresses) leave(addr netip.Addr) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.counts[site(addr)]--
	if a.counts[site(addr)] == 0 {
		delete(a.counts, site(addr))
	}
}

func listed(prefixes []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// admit applies the limits on connections to a new one. For a connection from a balancer, the limit
// for each address is applied later, when the PROXY header has named the client.
func (l *loop) admit(c *conn, proxied bool) *packets.Error {
	l.sockets.Add(1)
	if l.served.Add(1) > int64(l.Limits.Connections) {
		return errServerFull
	}
	if !proxied {
		if refusal := l.admitAddress(c); refusal != nil {
			return refusal
		}
	}
	if l.overdrawn() && !l.cutLingering() {
		return errServerFull
	}
	return nil
}

func (l *loop) admitAddress(c *conn) *packets.Error {
	limit := l.Limits.ConnectionsPerAddress
	if limit == 0 || listed(l.Limits.Exempt, c.addr) {
		return nil
	}
	c.counted = l.addresses.enter(c.addr, limit)
	if !c.counted {
		return errTooManyConnections
	}
	return nil
}

// overdrawn reports whether the loops hold more sockets than they may.
func (l *loop) overdrawn() bool {
	return l.sockets.Load()-int64(l.Limits.Lingering) > int64(l.Limits.Connections)
}

// cutLingering frees the socket that has lingered longest, if the loop has any.
func (l *loop) cutLingering() bool {
	for len(l.lingerers) > 0 {
		c := l.lingerers[0]
		l.lingerers[0], l.lingerers = nil, l.lingerers[1:]
		if c.state != closed {
			hangUp(c)
			return true
		}
	}
	return false
}
