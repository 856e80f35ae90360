package user

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// maxDebtors bounds the accounts whose debts one shard remembers. When the table is
// full, it forgets an account that is not on this shard.
const maxDebtors = 1 << 18

const maxRateWait = time.Second

// A Rate limits how often one account may do something. The count follows the
// account: it goes on after a new login, and on another server. It starts afresh
// only if the player's server crashes.
type Rate struct {
	layer *Layer
	name  string
	slot  int // its index in an account's debts
	// Usage is kept as a debt of time. Each unit adds price nanoseconds to the debt, which shrinks as time
	// passes. An account may owe up to burst.
	price float64
	burst time.Duration
}

// debts holds, by the slot of each rate, when an account will have paid off what it
// has used. The times count from the start of the layer.
type debts []time.Duration

// NewRate returns a limit of perSecond units a second over time, and of burst units
// at once. A perSecond of 0 is no limit. The name, such as "trade offers", appears in
// the refusal and identifies the rate to other servers, so it must be unique.
func NewRate(r *Registry, name string, perSecond float64, burst int) *Rate {
	switch {
	case slices.ContainsFunc(r.rates, func(other *Rate) bool { return other.name == name }):
		panic(fmt.Sprintf("user: there are two rates named %q", name))
	case !(perSecond >= 0) || perSecond > 0 && burst < 1:
		panic(fmt.Sprintf("user: the rate %q needs a perSecond of 0 or more, and a burst of 1 or more", name))
	}
	rate := &Rate{layer: r.layer, name: name, slot: len(r.rates)}
	rate.set(perSecond, burst)
	r.rates = append(r.rates, rate)
	return rate
}

func (r *Rate) set(perSecond float64, burst int) {
	r.price = 0
	if perSecond > 0 {
		r.price = float64(time.Second) / perSecond
	}
	r.burst = r.cost(burst) + time.Duration(burst) // cost rounds down, by less than 1 ns a unit
}

func (r *Rate) cost(units int) time.Duration { return time.Duration(r.price * float64(units)) }

// Take counts n units against the turn's player. If the player has too few left, it counts none and
// fails with RATE_LIMITED. If n is larger than the burst, only the burst is counted.
func (r *Rate) Take(t *Turn, n int) error {
	player := t.mustPlayer().Player
	if wait := r.owed(player) + min(r.cost(n), r.burst) - r.burst; wait > 0 {
		return r.refusal(wait)
	}
	r.charge(player, n)
	return nil
}

// await parks the turn until its player has used no more than the burst, or fails if that
// would take longer than maxRateWait. It is for work whose cost is known only afterwards.
func (r *Rate) await(t *Turn) *packets.Error {
	switch wait := r.owed(t.player.Player) - r.burst; {
	case wait <= 0:
	case wait > maxRateWait:
		return r.refusal(wait)
	default:
		Sleep(t, wait)
	}
	return nil
}

func (r *Rate) refusal(wait time.Duration) *packets.Error {
	const step = 100 * time.Millisecond
	return packets.Errorf(packets.RateLimited, "you have reached the limit on %s; try again in %v", r.name, wait.Truncate(step)+step)
}

// owed returns how long the player will take to pay off what it has used.
func (r *Rate) owed(player int64) time.Duration {
	if d := r.layer.debtors[player]; r.price > 0 && r.slot < len(d) {
		return max(0, d[r.slot]-r.layer.uptime())
	}
	return 0
}

// charge counts units against the player, even if that exceeds its limit.
func (r *Rate) charge(player int64, units int) {
	if cost := min(r.cost(units), r.burst); cost > 0 {
		r.setOwed(player, r.owed(player)+cost)
	}
}

func (r *Rate) setOwed(player int64, owed time.Duration) {
	l := r.layer
	d := l.debtors[player]
	if r.slot >= len(d) {
		if d == nil && len(l.debtors) >= maxDebtors {
			l.forgetOneDebtor()
		}
		d = append(d, make(debts, r.slot+1-len(d))...)
		l.debtors[player] = d
	}
	d[r.slot] = l.uptime() + owed
}

func (l *Layer) forgetOneDebtor() {
	for player := range l.debtors {
		if l.roll.byID[player] == nil {
			delete(l.debtors, player)
			return
		}
	}
}

// forgetPaidDebts drops the accounts that owe nothing.
func (l *Layer) forgetPaidDebts() {
	maps.DeleteFunc(l.debtors, func(_ int64, d debts) bool { return slices.Max(d) <= l.uptime() })
}

// announceDebts tells the other servers what a player that has left still owes, as
// it may log in on any of them.
func (l *Layer) announceDebts(player int64) {
	owed := map[string]int64{}
	for _, r := range l.registry.rates {
		if ms := r.owed(player).Milliseconds(); ms > 0 {
			owed[r.name] = ms
		}
	}
	if len(owed) > 0 {
		l.mail(queue.ToAll, &clusterpb.Envelope{Kind: clusterpb.Envelope_DEBTS, Player: player, DebtsMs: owed})
	}
}

func (l *Layer) heardDebts(e *clusterpb.Envelope) {
	if l.cfg.Center || l.Home(e.Player) != l {
		return
	}
	for _, r := range l.registry.rates {
		if owed := time.Duration(e.DebtsMs[r.name]) * time.Millisecond; r.price > 0 && owed > r.owed(e.Player) {
			r.setOwed(e.Player, owed)
		}
	}
}
