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
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	lookPause   = 100 * time.Millisecond
	noticePause = time.Second
	reportPause = time.Second
	// keepPlace is how long a place in the queue waits for a client whose connection has dropped.
	keepPlace = time.Minute
)

var (
	errFull       = packets.Errorf(packets.ServerFull, "the server and its login queue are full")
	errRedirected = packets.Errorf(packets.ServerFull, "this server has no place for you; follow the redirect")
	errReplaced   = packets.Errorf(packets.Replaced, "a later login of this account has taken over its place in the queue")
)

// Placement is the feature on one shard.
type Placement struct {
	shard   *engine.Shard
	cfg     settings.Server
	first   *Placement   // the first shard's, which alone has the login queue and decides the server's state
	all     []*Placement // of every shard; only the first shard has it
	queue   loginQueue
	sent    map[int64]time.Time // when a drain redirected each player
	movedAt time.Time           // when the last of them left
	rooms   hostedRooms
	reports reports.Sender
}

// Register adds the feature to each shard, and returns it by shard.
func Register(first *engine.Shard, cfg settings.Server) (all []*Placement) {
	for _, shard := range first.Shards() {
		p := &Placement{shard: shard, cfg: cfg, sent: map[int64]time.Time{}}
		all = append(all, p)
		p.first = all[0]
		p.first.all = all
		user.Serve(builtin.Registry(shard), p.move)
		builtin.Registry(shard).Every(lookPause, p.drain)
		shard.BeforeStop(builtin.Func(p.evacuate))
		registerList(shard)
	}
	p, r := all[0], builtin.Registry(first)
	p.queue.limit = cfg.LoginQueue
	first.Cluster.SetState(user.State(cfg.Start), false)
	user.Serve(r, p.hold)
	user.Serve(r, p.centerOrders)
	user.Listen(r, p.operatorOrders)
	r.Every(reportPause, p.reportQueue)
	return all
}

// Waiting returns how many logins are in the queue.
func (p *Placement) Waiting() int { return p.queue.present }

func (p *Placement) active() bool { return p.shard.Cluster.Self().State == user.Active }

// Admit parks a guest's turn until it holds a place here for the player. If another
// server has one sooner, it redirects the guest and fails.
func (p *Placement) Admit(t *user.Turn, player int64, resuming bool) error {
	first := p.first
	if reserved, err := builtin.Turn(t).Reserve(player, func() bool { return first.active() && first.Waiting() == 0 }); reserved || err != nil {
		return err
	}
	if p.redirectLogin(t, player) {
		return errRedirected
	}
	now := t.Now()
	var w *waiter
	err := engine.On(builtin.Turn(t), first.shard, func() (err error) {
		w, err = first.queue.join(player, resuming, now)
		return err
	})
	if err != nil {
		return err
	}
	defer func() {
		// The place is kept only if the client's connection has dropped.
		keepUntil := time.Time{}
		if !builtin.Turn(t).Connection().Open {
			keepUntil = t.Now().Add(keepPlace)
		}
		p.shard.Hand(first.shard, func() { first.queue.leave(w, keepUntil) })
	}()

	itsTurn := func() bool { return first.active() && w.position > 0 && w.position <= first.shard.Seats.Vacancies() }
	var told int
	for lookedAt := (time.Time{}); ; user.Sleep(t, lookPause) {
		position := engine.On(builtin.Turn(t), first.shard, func() int { return w.position })
		if position == 0 {
			if engine.On(builtin.Turn(t), first.shard, func() bool { return w.byResume }) {
				return queue.ErrResumed
			}
			return errReplaced
		}
		if reserved, err := builtin.Turn(t).Reserve(player, itsTurn); reserved || err != nil {
			return err
		}
		if t.Now().Sub(lookedAt) < noticePause {
			continue
		}
		if lookedAt = t.Now(); position != told {
			builtin.Turn(t).Tell(&pb.GSCL_QUEUE_NOT{Position: uint32(position)})
			told = position
		}
		if position <= vacanciesElsewhere(t, p.shard.NodeID()) && p.redirectLogin(t, player) {
			return errRedirected
		}
	}
}

// reportQueue tells the center how many logins wait. It does so even if none do, because this
// request is also what measures the server's round trip to the leader.
func (p *Placement) reportQueue(t *user.Turn) error {
	_, err := user.Ask(t, builtin.Center(), &clusterpb.GSCS_LOGIN_QUEUE_REQ{Stamp: p.reports.Stamp(t), Waiting: uint32(p.Waiting())})
	return err
}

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
