// Package growth decides which game servers should be active. It reads no clock
// and sends nothing. A Governor belongs to one goroutine.
package growth

import (
	"cmp"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/layers/user"
)

// nearEnough keeps the jitter of a local network from outweighing capacity.
const nearEnough = 10 * time.Millisecond

// A Verdict says what a load calls for.
type Verdict struct {
	Wanted   int      // active servers, which may be more than exist
	Activate []string // best first
	Spare    string   // the active server that is least missed, if the rest will do
}

// Assess applies the rule: the active servers must hold all players even without
// the largest of them.
func Assess(cfg settings.Placement, nodes []user.Member, players int) Verdict {
	var active, reserve []user.Member
	for _, m := range nodes {
		switch {
		case m.Center || m.State == user.Dead || m.Capacity == 0: // or has yet to introduce itself
		case m.State == user.Active:
			active = append(active, m)
		case !m.Pinned:
			reserve = append(reserve, m)
		}
	}
	if enough(cfg, active, players) {
		return shrink(cfg, active, players+divideUp(players*cfg.Margin, 100))
	}
	var v Verdict
	slices.SortFunc(reserve, bestFirst)
	for _, m := range reserve {
		if !enough(cfg, active, players) {
			active, v.Activate = append(active, m), append(v.Activate, m.ID)
		}
	}
	v.Wanted = max(cfg.MinActive, len(active)+missing(active, players))
	return v
}

func enough(cfg settings.Placement, active []user.Member, players int) bool {
	total, largest := capacity(active)
	return len(active) >= cfg.MinActive && total-largest >= players
}

func capacity(servers []user.Member) (total, largest int) {
	for _, m := range servers {
		total, largest = total+m.Capacity, max(largest, m.Capacity)
	}
	return total, largest
}

// missing returns how many more servers like the largest the players need.
func missing(active []user.Member, players int) int {
	total, largest := capacity(active)
	if largest == 0 {
		return 0 // there is no size to go by
	}
	return divideUp(max(0, players-(total-largest)), largest)
}

func shrink(cfg settings.Placement, active []user.Member, players int) (v Verdict) {
	slices.SortFunc(active, bestFirst)
	for i := len(active) - 1; i >= 0; i-- {
		if rest := slices.Concat(active[:i], active[i+1:]); !active[i].Pinned && enough(cfg, rest, players) {
			v.Spare, active = cmp.Or(v.Spare, active[i].ID), rest
		}
	}
	v.Wanted = len(active)
	return v
}

// bestFirst puts a draining server before a passive one, as taking it back saves
// its players a move.
func bestFirst(a, b user.Member) int {
	if (a.State == user.Draining) != (b.State == user.Draining) {
		if a.State == user.Draining {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(worth(b), worth(a)), cmp.Compare(b.Players, a.Players), cmp.Compare(a.ID, b.ID))
}

// worth is capacity, halved by one step of delay, cut to a third by two, and so on.
func worth(m user.Member) float64 { return float64(m.Capacity) / float64(1+m.Delay/nearEnough) }

func divideUp(a, b int) int { return (a + b - 1) / b }
