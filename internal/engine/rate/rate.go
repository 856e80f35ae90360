// Package rate counts what each account has used of the limits that follow it across logins
// and servers. A [Ledger] and its limits belong to one shard's loop.
//
// Usage is kept as a debt of time. Each unit that is used adds a fixed time to the debt, which
// shrinks as time passes. An account may owe up to the time that a full burst costs.
package rate

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/sched"
	"github.com/lamina-mmo/lamina/packets"
)

// maxDebtors bounds the accounts whose debts one shard remembers. When the table is
// full, it forgets an account that is not on this shard.
const maxDebtors = 1 << 18

// A Ledger holds the limits of one shard, and the accounts' debts.
type Ledger struct {
	clock  *sched.Clock
	isHere func(player int64) bool
	limits []*Limit
	// paidAt holds, by player and then by each limit's slot, the uptime at which a debt will be paid off.
	paidAt map[int64][]time.Duration
}

// A Limit is how fast one account may use something.
type Limit struct {
	ledger *Ledger
	name   string
	slot   int
	price  float64       // of one unit, in nanoseconds; 0 if there is no limit
	burst  time.Duration // the most that an account may owe
}

// NewLedger returns a ledger without limits. isHere reports whether a player is on this shard.
func NewLedger(clock *sched.Clock, isHere func(player int64) bool) *Ledger {
	l := &Ledger{clock: clock, isHere: isHere, paidAt: map[int64][]time.Duration{}}
	clock.Repeat(time.Minute, func() {
		maps.DeleteFunc(l.paidAt, func(_ int64, times []time.Duration) bool { return slices.Max(times) <= clock.Uptime() })
	})
	return l
}

// Add returns a new limit. A perSecond of 0 is no limit. It panics on a name that is taken.
func (l *Ledger) Add(name string, perSecond float64, burst int) *Limit {
	switch {
	case slices.ContainsFunc(l.limits, func(other *Limit) bool { return other.name == name }):
		panic(fmt.Sprintf("user: there are two rates named %q", name))
	case !(perSecond >= 0) || perSecond > 0 && burst < 1:
		panic(fmt.Sprintf("user: the rate %q needs a perSecond of 0 or more, and a burst of 1 or more", name))
	}
	limit := &Limit{ledger: l, name: name, slot: len(l.limits)}
	limit.Set(perSecond, burst)
	l.limits = append(l.limits, limit)
	return limit
}

// Debts returns the milliseconds that a player owes, by the names of the limits.
func (l *Ledger) Debts(player int64) map[string]int64 {
	owed := map[string]int64{}
	for _, limit := range l.limits {
		if ms := limit.owed(player).Milliseconds(); ms > 0 {
			owed[limit.name] = ms
		}
	}
	return owed
}

// Adopt raises a player's debts to what another server's [Ledger.Debts] has returned.
func (l *Ledger) Adopt(player int64, debts map[string]int64) {
	for _, limit := range l.limits {
		if owed := time.Duration(debts[limit.name]) * time.Millisecond; limit.price > 0 && owed > limit.owed(player) {
			limit.setOwed(player, owed)
		}
	}
}

func (l *Ledger) forgetOneDebtor() {
	for player := range l.paidAt {
		if !l.isHere(player) {
			delete(l.paidAt, player)
			return
		}
	}
}

// Set changes the limit.
func (r *Limit) Set(perSecond float64, burst int) {
	r.price = 0
	if perSecond > 0 {
		r.price = float64(time.Second) / perSecond
	}
	r.burst = r.cost(burst) + time.Duration(burst) // cost rounds down, by less than 1 ns a unit
}

func (r *Limit) cost(units int) time.Duration { return time.Duration(r.price * float64(units)) }

// Take counts n units against a player. If the player has too few left, it counts none and fails.
func (r *Limit) Take(player int64, n int) error {
	if wait := r.Overdraft(player, 1) + min(r.cost(n), r.burst); wait > 0 {
		return r.Refusal(wait)
	}
	r.Charge(player, n)
	return nil
}

// Overdraft returns how long it will take until the player owes no more than the given share of the burst.
// That is 0 or less if the player is within it.
func (r *Limit) Overdraft(player int64, share float64) time.Duration {
	return r.owed(player) - time.Duration(share*float64(r.burst))
}

// Refusal returns the error for a player who has to wait so long.
func (r *Limit) Refusal(wait time.Duration) *packets.Error {
	const step = 100 * time.Millisecond
	return packets.Errorf(packets.RateLimited, "you have reached the limit on %s; try again in %v", r.name, wait.Truncate(step)+step)
}

// Charge counts units against the player, even if that exceeds its limit.
func (r *Limit) Charge(player int64, units int) {
	if cost := min(r.cost(units), r.burst); cost > 0 {
		r.setOwed(player, r.owed(player)+cost)
	}
}

func (r *Limit) owed(player int64) time.Duration {
	if times := r.ledger.paidAt[player]; r.price > 0 && r.slot < len(times) {
		return max(0, times[r.slot]-r.ledger.clock.Uptime())
	}
	return 0
}

func (r *Limit) setOwed(player int64, owed time.Duration) {
	l := r.ledger
	times := l.paidAt[player]
	if r.slot >= len(times) {
		if times == nil && len(l.paidAt) >= maxDebtors {
			l.forgetOneDebtor()
		}
		times = append(times, make([]time.Duration, r.slot+1-len(times))...)
		l.paidAt[player] = times
	}
	times[r.slot] = l.clock.Uptime() + owed
}
