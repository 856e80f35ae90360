package accounts

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// maxHashesPerAddress lets a few classrooms log in at once, and keeps one address from filling the queue for hashes.
	maxHashesPerAddress = 128
	// All the addresses that are new to an account share strangerShares times one address's allowance.
	strangerShares = 5
	// A login with a password counts as passwordLoginCost logins.
	passwordLoginCost = 4

	signUpWindow = time.Hour
	hashWindow   = 5 * time.Minute
	loginWindow  = time.Minute

	// Other shards hear of a failure at once, and of other costs in batches.
	sharePause   = 250 * time.Millisecond
	costsPerPart = 4096
)

var errHashing = packets.Errorf(packets.RateLimited, "too many password logins from this address at once")

type cost = clusterpb.GSGS_LOGIN_COSTS_NOT_Cost

// A throttle limits what logins may cost. Every shard of the cluster hears what the others have
// counted, so each allowance applies to the whole cluster.
//
// A wrong password always counts against the pair of address and account. If the address is new to the
// account, it also counts against the address as a whole, and against an allowance that all the
// account's new addresses share. So one attacker locks out only its own address, and even many
// attackers cannot lock out an address that the account has used before.
type throttle struct {
	exempt  []netip.Prefix
	refused prometheus.Counter

	guesses          tally[guesser]
	strangers        tally[int64]
	failures         tally[netip.Addr]
	logins           tally[entrance]
	signUps, hashes  tally[netip.Addr]
	hashesInProgress map[netip.Addr]int
	unshared         []*cost
}

// A guesser is one address at one account.
type guesser struct {
	player int64
	site   netip.Addr
}

// An entrance is one way to log in to an account. Password logins have their own allowance, so that
// someone who has stolen the device key cannot keep the owner from logging in to revoke it.
type entrance struct {
	player   int64
	password bool
}

func newThrottle(shard *engine.Shard, cfg settings.Limits, refused prometheus.Counter) *throttle {
	th := &throttle{
		exempt:           settings.Prefixes(cfg.Exempt),
		refused:          refused,
		guesses:          newTally[guesser](cfg.AccountFailures, cfg.FailureWindow),
		strangers:        newTally[int64](cfg.AccountFailures*strangerShares, cfg.FailureWindow),
		failures:         newTally[netip.Addr](cfg.AddressFailures, cfg.FailureWindow),
		logins:           newTally[entrance](cfg.AccountLogins, loginWindow),
		signUps:          newTally[netip.Addr](cfg.AddressAccounts, signUpWindow),
		hashes:           newTally[netip.Addr](cfg.AddressHashes, hashWindow),
		hashesInProgress: map[netip.Addr]int{},
	}
	r := builtin.Registry(shard)
	user.Listen(r, func(t *user.Turn, failure *clusterpb.GSGS_LOGIN_FAILED_NOT) error {
		th.countFailure(t, failure, 1)
		return nil
	})
	user.Listen(r, th.shared)
	r.Every(sharePause, th.share)
	r.Every(time.Minute, th.sweep)
	return th
}

func (th *throttle) sweep(t *user.Turn) error {
	for _, sweep := range []func(time.Time){th.guesses.sweep, th.strangers.sweep, th.failures.sweep, th.logins.sweep, th.signUps.sweep, th.hashes.sweep} {
		sweep(t.Now())
	}
	return nil
}

// site returns the address that identifies a subscriber. With IPv6, a subscriber has a whole /64.
func site(addr netip.Addr) netip.Addr {
	if addr.Is6() {
		return netip.PrefixFrom(addr, 64).Masked().Addr()
	}
	return addr
}

// limited returns the site that an address counts as, or the zero address if it is exempt.
func (th *throttle) limited(addr netip.Addr) netip.Addr {
	if slices.ContainsFunc(th.exempt, func(p netip.Prefix) bool { return p.Contains(addr) }) {
		return netip.Addr{}
	}
	return site(addr)
}

// addressDigest is how an account remembers the turn's address.
func addressDigest(t *user.Turn, player int64) []byte {
	sum := sha256.Sum256(binary.BigEndian.AppendUint64(site(t.Addr()).AsSlice(), uint64(player)))
	return sum[:8]
}

// refuse returns a RATE_LIMITED error that says how long to wait, or nil if wait is not positive.
func (th *throttle) refuse(wait time.Duration, what string) error {
	if wait <= 0 {
		return nil
	}
	th.refused.Inc()
	return packets.Errorf(packets.RateLimited, "too many %s; try again in %v", what, wait.Truncate(time.Second)+time.Second)
}

// guess runs a check of credentials, unless too many have failed. account is nil unless its password
// is being checked. The check counts as a failure while it runs, so that parallel guesses cannot
// exceed the limit.
func (th *throttle) guess(t *user.Turn, account *procs.Account, check func() error) error {
	addr, now := t.Addr(), t.Now()
	failure := &clusterpb.GSGS_LOGIN_FAILED_NOT{Address: addr.AsSlice()}
	if account != nil {
		digest := addressDigest(t, account.PlayerID)
		failure.Player = account.PlayerID
		failure.Usual = slices.ContainsFunc(account.UsualAddresses, func(usual []byte) bool { return bytes.Equal(usual, digest) })
	}
	wait := th.guesses.wait(guesser{failure.Player, site(addr)}, now)
	if !failure.Usual {
		wait = max(wait, th.strangers.wait(failure.Player, now), th.failures.wait(th.limited(addr), now))
	}
	if err := th.refuse(wait, "failed logins"); err != nil {
		return err
	}
	th.countFailure(t, failure, 1)
	err := check()
	th.countFailure(t, failure, -1)
	failed := errors.Is(err, errBadCredentials) || errors.Is(err, procs.ErrNameTaken)
	if failed && (account != nil || th.limited(addr).IsValid()) {
		user.Notify(t, user.AllServers(), failure)
	}
	return err
}

func (th *throttle) countFailure(t *user.Turn, failure *clusterpb.GSGS_LOGIN_FAILED_NOT, n int) {
	addr, _ := netip.AddrFromSlice(failure.Address)
	if failure.Player != 0 {
		th.guesses.add(guesser{failure.Player, site(addr)}, t.Now(), n)
	}
	if !failure.Usual {
		th.strangers.add(failure.Player, t.Now(), n)
		th.failures.add(th.limited(addr), t.Now(), n)
	}
}

// fail counts an already known failure against the turn's address, and returns the error to answer with.
func (th *throttle) fail(t *user.Turn, failure error) error {
	return th.guess(t, nil, func() error { return failure })
}

// allowLogin fails if the account has logged in too often.
func (th *throttle) allowLogin(t *user.Turn, by entrance) error {
	return th.refuse(th.logins.wait(by, t.Now()), "logins to this account")
}

// countLogin is allowLogin, and then counts the login. Call it only after the secret has been checked.
func (th *throttle) countLogin(t *user.Turn, by entrance) error {
	err := th.allowLogin(t, by)
	if err == nil && th.logins.each > 0 {
		c := &cost{Player: by.player, Password: by.password, Logins: 1}
		if by.password {
			c.Logins = passwordLoginCost
		}
		th.spend(t, c)
	}
	return err
}

// signUp runs a function that creates an account, unless the turn's address has created too many. The
// call counts as one new account while it runs. A name that is refused counts as a failed login.
func (th *throttle) signUp(t *user.Turn, create func() error) error {
	addr := th.limited(t.Addr())
	if err := th.refuse(th.signUps.wait(addr, t.Now()), "new accounts from this address"); err != nil {
		return err
	}
	th.signUps.add(addr, t.Now(), 1)
	err := th.guess(t, nil, create)
	th.signUps.add(addr, t.Now(), -1)
	if err == nil && addr.IsValid() && th.signUps.each > 0 {
		th.spend(t, &cost{Address: addr.AsSlice(), Accounts: 1})
	}
	return err
}

// queueHash counts one hash against the turn's address. Call done when it has been computed.
func (th *throttle) queueHash(t *user.Turn) (done func(), err error) {
	addr := th.limited(t.Addr())
	if !addr.IsValid() {
		return func() {}, nil
	}
	if th.hashesInProgress[addr] >= maxHashesPerAddress {
		th.refused.Inc()
		return nil, errHashing
	}
	if err := th.refuse(th.hashes.wait(addr, t.Now()), "passwords from this address"); err != nil {
		return nil, err
	}
	th.spend(t, &cost{Address: addr.AsSlice(), Hashes: 1})
	th.hashesInProgress[addr]++
	return func() {
		th.hashesInProgress[addr]--
		if th.hashesInProgress[addr] == 0 {
			delete(th.hashesInProgress, addr)
		}
	}, nil
}

// spend counts a cost here at once, and on the other shards with the next batch.
func (th *throttle) spend(t *user.Turn, c *cost) {
	th.count(t, c)
	th.unshared = append(th.unshared, c)
}

func (th *throttle) count(t *user.Turn, c *cost) {
	addr, _ := netip.AddrFromSlice(c.Address)
	th.logins.add(entrance{c.Player, c.Password}, t.Now(), int(c.Logins))
	th.signUps.add(addr, t.Now(), int(c.Accounts))
	th.hashes.add(addr, t.Now(), int(c.Hashes))
}

func (th *throttle) share(t *user.Turn) error {
	for part := range slices.Chunk(th.unshared, costsPerPart) {
		user.Notify(t, user.AllServers(), &clusterpb.GSGS_LOGIN_COSTS_NOT{Shard: t.Shard(), Costs: part})
	}
	th.unshared = nil
	return nil
}

func (th *throttle) shared(t *user.Turn, batch *clusterpb.GSGS_LOGIN_COSTS_NOT) error {
	if batch.Shard != t.Shard() {
		for _, c := range batch.Costs {
			th.count(t, c)
		}
	}
	return nil
}
