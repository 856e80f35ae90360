package accounts

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/internal/clusterpb"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// maxSuspects bounds each table of failures. A full one forgets one at random.
	maxSuspects = 1 << 17
	// maxHashesPerAddress keeps one address from filling the queue for hashes.
	maxHashesPerAddress = 32
)

var errHashing = packets.Errorf(packets.RateLimited, "too many password logins from this address at once")

// Throttle says how many failed logins are allowed in the whole cluster. They are
// forgiven evenly over the window.
type Throttle struct {
	PerAccount, PerAddress int
	Window                 time.Duration
	Exempt                 []netip.Prefix     // addresses that are not throttled as such
	Refused                prometheus.Counter // of the logins that get RATE_LIMITED
}

type throttle struct {
	exempt    []netip.Prefix
	accounts  tally[int64]
	addresses tally[netip.Addr]
	hashing   map[netip.Addr]int
	refused   prometheus.Counter
}

func newThrottle(r *user.Registry, cfg Throttle) *throttle {
	th := &throttle{
		exempt:    cfg.Exempt,
		refused:   cfg.Refused,
		accounts:  newTally[int64](cfg.PerAccount, cfg.Window),
		addresses: newTally[netip.Addr](cfg.PerAddress, cfg.Window),
		hashing:   map[netip.Addr]int{},
	}
	user.Listen(r, func(t *user.Turn, failure *clusterpb.GSGS_LOGIN_FAILED_NOT) error {
		addr, _ := netip.AddrFromSlice(failure.Address)
		th.charge(t, failure.Player, addr, 1)
		return nil
	})
	r.Every(time.Minute, func(t *user.Turn) error {
		th.accounts.sweep(t.Now())
		th.addresses.sweep(t.Now())
		return nil
	})
	return th
}

// source returns what the turn's failures count against, or the zero address.
func (th *throttle) source(t *user.Turn) netip.Addr {
	addr := t.Addr()
	if slices.ContainsFunc(th.exempt, func(p netip.Prefix) bool { return p.Contains(addr) }) {
		return netip.Addr{}
	}
	if addr.Is6() { // one subscriber has a whole /64
		return netip.PrefixFrom(addr, 64).Masked().Addr()
	}
	return addr
}

func (th *throttle) charge(t *user.Turn, player int64, addr netip.Addr, n int) {
	th.accounts.add(player, t.Now(), n)
	th.addresses.add(addr, t.Now(), n)
}

func (th *throttle) allow(t *user.Turn, player int64, addr netip.Addr) error {
	wait := max(th.accounts.wait(player, t.Now()), th.addresses.wait(addr, t.Now()))
	if wait <= 0 {
		return nil
	}
	th.refused.Inc()
	return packets.Errorf(packets.RateLimited, "too many failed logins; try again in %v", wait.Truncate(time.Second)+time.Second)
}

// guess runs a check of credentials, unless too many have failed. player is 0 if
// no account is known. While it runs it counts as a failure, so that guesses
// made side by side gain nothing.
func (th *throttle) guess(t *user.Turn, player int64, check func() error) error {
	addr := th.source(t)
	if err := th.allow(t, player, addr); err != nil {
		return err
	}
	th.charge(t, player, addr, 1)
	err := check()
	th.charge(t, player, addr, -1)
	if errors.Is(err, errBadCredentials) && (player != 0 || addr.IsValid()) {
		user.Notify(t, user.AllServers(), &clusterpb.GSGS_LOGIN_FAILED_NOT{Player: player, Address: addr.AsSlice()})
	}
	return err
}

// fail counts a failure that is known already, and returns what to answer.
func (th *throttle) fail(t *user.Turn, player int64, failure error) error {
	return th.guess(t, player, func() error { return failure })
}

// queueHash counts one hash against the turn's address, until done is called.
func (th *throttle) queueHash(t *user.Turn) (done func(), err error) {
	addr := th.source(t)
	if addr.IsValid() && th.hashing[addr] >= maxHashesPerAddress {
		th.refused.Inc()
		return nil, errHashing
	}
	th.hashing[addr]++
	return func() {
		if th.hashing[addr]--; th.hashing[addr] == 0 {
			delete(th.hashing, addr)
		}
	}, nil
}

// A tally is a leaky bucket for each key but the zero one. It keeps only the time
// at which all of a key's failures will have been forgiven.
type tally[K comparable] struct {
	each, window time.Duration
	cleanAt      map[K]time.Time
}

func newTally[K comparable](allowed int, window time.Duration) tally[K] {
	return tally[K]{each: window / time.Duration(allowed), window: window, cleanAt: map[K]time.Time{}}
}

// wait returns how long it is until key may fail again.
func (y tally[K]) wait(key K, now time.Time) time.Duration {
	at, known := y.cleanAt[key]
	if !known {
		return 0
	}
	return at.Sub(now) + y.each - y.window
}

func (y tally[K]) add(key K, now time.Time, n int) {
	var nobody K
	if key == nobody {
		return
	}
	debt := max(0, y.cleanAt[key].Sub(now)) + time.Duration(n)*y.each
	delete(y.cleanAt, key)
	if debt <= 0 {
		return
	}
	if len(y.cleanAt) >= maxSuspects {
		for other := range y.cleanAt {
			delete(y.cleanAt, other)
			break
		}
	}
	y.cleanAt[key] = now.Add(debt)
}

func (y tally[K]) sweep(now time.Time) {
	for key, at := range y.cleanAt {
		if !at.After(now) {
			delete(y.cleanAt, key)
		}
	}
}
