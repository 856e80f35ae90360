package growth

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/layers/user"
)

// An Order tells a server to be active, or to drain.
type Order struct {
	Server string
	Active bool
}

// A Governor turns verdicts into orders: to grow at once, and to shrink slowly.
// The zero value has seen nothing yet.
type Governor struct {
	spareSince time.Time // zero unless a server is spare
}

// Step returns the orders that are due, and how many servers are wanted.
func (g *Governor) Step(cfg settings.Placement, nodes []user.Member, players int, now time.Time) (orders []Order, wanted int) {
	v := Assess(cfg, nodes, players)
	if !cfg.Auto {
		return nil, v.Wanted
	}
	for _, id := range v.Activate {
		orders = append(orders, Order{id, true})
	}
	draining := slices.ContainsFunc(nodes, func(m user.Member) bool { return m.State == user.Draining })
	switch {
	case v.Spare == "" || draining:
		g.spareSince = time.Time{}
	case g.spareSince.IsZero():
		g.spareSince = now
	case now.Sub(g.spareSince) >= cfg.ShrinkAfter:
		orders, g.spareSince = append(orders, Order{v.Spare, false}), time.Time{}
	}
	return orders, v.Wanted
}
