// Package placement decides which server a player is on. It admits logins, or
// redirects or queues them, and moves players away from a server that drains.
//
// Every server knows the others from their heartbeats and deals with them directly, so all of this
// works with no center. Each Placement belongs to the loop of its shard.
package placement

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// tickPause is how often a drain moves players, and how often free places are offered to the login queue.
const tickPause = 100 * time.Millisecond

// Placement is the feature on one shard.
type Placement struct {
	shard       *engine.Shard
	cfg         settings.Server
	first       *Placement   // the first shard's, which alone has the login queue and decides the server's state
	all         []*Placement // of every shard; only the first shard has it
	queue       loginQueue
	sent        map[int64]time.Time // when a drain redirected each player
	movedAt     time.Time           // when the last of them left
	drained     user.Signal         // raised after each step of a drain
	rooms       []*hostedRooms
	movingZones func() int
	reports     reports.Sender
}

// Register adds the feature to each shard, and returns it by shard.
func Register(first *engine.Shard, cfg settings.Server) (all []*Placement) {
	for _, shard := range first.Shards() {
		p := &Placement{shard: shard, cfg: cfg, sent: map[int64]time.Time{}, movingZones: func() int { return 0 }}
		all = append(all, p)
		p.first = all[0]
		p.first.all = all
		user.Serve(builtin.Registry(shard), p.move)
		builtin.Registry(shard).Every(tickPause, p.drain)
		shard.BeforeStop(builtin.Func(p.evacuate))
		registerList(shard)
	}
	p, r := all[0], builtin.Registry(first)
	p.queue.limit = cfg.LoginQueue
	first.Cluster.SetState(user.State(cfg.Start), false)
	user.Serve(r, p.hold)
	user.Serve(r, p.centerOrders)
	user.Listen(r, p.operatorOrders)
	r.Every(tickPause, p.callWaiters)
	r.Every(reportPause, p.reportQueue)
	return all
}

// Waiting returns how many logins are in the queue.
func (p *Placement) Waiting() int { return p.queue.present }

func (p *Placement) active() bool { return p.shard.Cluster.Self().State == user.Active }

// centerOrders obeys the leader, unless an operator or a stop has said otherwise.
func (p *Placement) centerOrders(t *user.Turn, order *clusterpb.CSGS_STATE_REQ) (*clusterpb.GSCS_STATE_ACK, error) {
	if p.shard.Cluster.Self().Pinned {
		return nil, packets.Errorf(packets.BadRequest, "this server's state is not the center's to change")
	}
	p.become(t, order.Active, false)
	return order.NewAck(), nil
}

func (p *Placement) become(t *user.Turn, active, pinned bool) {
	state := user.Draining
	if active {
		state = user.Active
	}
	p.setState(t, state, pinned)
}

func (p *Placement) setState(t *user.Turn, state user.State, pinned bool) {
	if state != p.shard.Cluster.Self().State {
		t.Log().Info().Str("state", string(state)).Msg("server changes state")
	}
	p.shard.Cluster.SetState(state, pinned)
}
