package center

import (
	"errors"
	"time"

	"github.com/lamina-mmo/lamina/center/internal/growth"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/presence"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/layers/user"
)

const (
	scalePause = 250 * time.Millisecond
	// orderPatience keeps a server that has just died from holding up the next order.
	orderPatience = time.Second
)

var errNoVerdict = errors.New("this center does not lead, or has only just begun to")

// scale has the leader activate and drain servers, and tells an autoscaler how many it wants.
type scale struct {
	cfg      settings.Placement
	lease    *lease
	online   *presence.Tracker
	queues   *reports.Table[int] // the logins that wait on each server
	governor growth.Governor
	last     scaleReport
}

// A scaleReport is the /scale page.
type scaleReport struct {
	Wanted  int                     `json:"wanted"` // 0 unless we are an informed leader
	Players int                     `json:"players"`
	Waiting int                     `json:"waiting"`
	Servers map[user.State][]string `json:"servers"`
}

var states = []user.State{user.Active, user.Passive, user.Draining, user.Dead}

func (s *scale) register(n *node.Node, r *user.Registry) {
	s.queues = reports.NewTable[int](r, reportLife)
	user.Serve(r, func(_ *user.Turn, req *clusterpb.GSCS_LOGIN_QUEUE_REQ) (*clusterpb.CSGS_LOGIN_QUEUE_ACK, error) {
		s.queues.Put(req.Stamp, int(req.Waiting))
		return req.NewAck(), nil
	})
	n.Gauge("cluster_players", "Players on all servers, as they report it.", func() int { return s.last.Players })
	r.Every(scalePause, s.look)
	n.Page("/scale", s.page)
	n.Gauge("servers_wanted", "Active game servers that the load calls for; 0 on a standby.", func() int { return s.last.Wanted })
	for _, state := range states {
		n.Gauge("servers_"+string(state), "Game servers that are "+string(state)+".", func() int { return len(s.last.Servers[state]) })
	}
}

func (s *scale) page(*user.Turn) (any, error) {
	if s.last.Wanted == 0 {
		return nil, errNoVerdict
	}
	return s.last, nil // look replaces it whole, so another goroutine may read it
}

func (s *scale) look(t *user.Turn) error {
	// The heartbeats' figures would count a moving player on each server that holds a place for it.
	nodes := user.Plan(t)
	s.last = scaleReport{Servers: byState(nodes)}
	if s.lease.shard.Cluster.Term() != 0 { // a standby shows 0, so that a sum over the centers is right
		s.last.Players = s.online.Count()
	}
	for waiting := range s.queues.All {
		s.last.Waiting += waiting
	}
	if !s.lease.informed(t) {
		s.governor = growth.Governor{}
		return nil
	}
	var orders []growth.Order
	orders, s.last.Wanted = s.governor.Step(s.cfg, nodes, s.last.Players+s.last.Waiting, t.Now())
	for _, order := range orders {
		t.Log().Info().Str("server", order.Server).Bool("active", order.Active).
			Int("players", s.last.Players).Int("waiting", s.last.Waiting).Msg("ordering a server to change state")
		if _, err := user.Ask(t, user.Server(order.Server).Within(orderPatience), &clusterpb.CSGS_STATE_REQ{Active: order.Active}); err != nil {
			t.Log().Warn().Err(err).Str("server", order.Server).Msg("the order was not taken")
		}
	}
	return nil
}

func byState(nodes []user.Member) map[user.State][]string {
	servers := map[user.State][]string{}
	for _, state := range states {
		servers[state] = []string{} // in JSON, not null
	}
	for _, m := range nodes {
		if !m.Center {
			servers[m.State] = append(servers[m.State], m.ID)
		}
	}
	return servers
}
