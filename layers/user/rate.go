package user

import "github.com/lamina-mmo/lamina/internal/engine/rate"

// A Rate limits how often one account may do something. The count follows the
// account: it goes on after a new login, and on another server. It starts afresh
// only if the player's server crashes.
type Rate rate.Limit

// NewRate returns a limit of perSecond units a second over time, and of burst units
// at once. A perSecond of 0 is no limit. The name, such as "trade offers", appears in
// the refusal and identifies the rate to other servers, so it must be unique.
func NewRate(r *Registry, name string, perSecond float64, burst int) *Rate {
	return (*Rate)(r.inner().NewRate(name, perSecond, burst))
}

// Take counts n units against the turn's player. If the player has too few left, it counts none and
// fails with RATE_LIMITED. If n is larger than the burst, only the burst is counted.
func (r *Rate) Take(t *Turn, n int) error { return (*rate.Limit)(r).Take(t.inner().Login().Player, n) }
