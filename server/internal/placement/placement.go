// Package placement decides which server a player is on. It admits logins, or
// redirects or queues them, and moves players away from a server that drains.
//
// Every server knows the plan and deals with the others directly, so all of this
// works with no center. It runs in the user layer's turns.
package placement

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	lookPause   = 100 * time.Millisecond
	noticePause = time.Second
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
	layer   *engine.Shard
	cfg     settings.Server
	door    *Placement   // the first shard's, which alone has the queue and decides the state
	shards  []*Placement // on the first shard
	queue   loginQueue
	sent    map[int64]time.Time // when a drain redirected each player
	movedAt time.Time           // when the last of them left
	rooms   hostedRooms
}

// Register adds the feature to each shard, and returns it by shard.
func Register(first *engine.Shard, cfg settings.Server) (all []*Placement) {
	for _, l := range first.Shards() {
		p := &Placement{layer: l, cfg: cfg, sent: map[int64]time.Time{}}
		all = append(all, p)
		p.door = all[0]
		p.door.shards = all
		user.Serve(builtin.Registry(l), p.move)
		builtin.Registry(l).Every(lookPause, p.drain)
		l.BeforeStop(builtin.Func(p.evacuate))
		registerList(l)
	}
	door, r := all[0], builtin.Registry(first)
	door.queue.limit = cfg.LoginQueue
	first.Cluster.SetState(user.State(cfg.Start), false)
	user.Serve(r, door.hold)
	user.Serve(r, door.centerOrders)
	user.Listen(r, door.operatorOrders)
	return all
}

// Waiting returns how many logins are in the queue.
func (p *Placement) Waiting() int { return p.queue.present }

func (p *Placement) active() bool { return p.layer.Cluster.Self().State == user.Active }

// Admit parks a guest's turn until it holds a place here for the player. If another
// server has one sooner, it redirects the guest and fails.
func (p *Placement) Admit(t *user.Turn, player int64, resuming bool) error {
	door := p.door
	if reserved, err := builtin.Turn(t).Reserve(player, func() bool { return door.active() && door.Waiting() == 0 }); reserved || err != nil {
		return err
	}
	if p.redirectGuest(t, player) {
		return errRedirected
	}
	now := t.Now()
	var w *waiter
	err := engine.On(builtin.Turn(t), door.layer, func() (err error) {
		w, err = door.queue.join(player, resuming, now)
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
		p.layer.Hand(door.layer, func() { door.queue.leave(w, keepUntil) })
	}()

	itsTurn := func() bool { return door.active() && w.position > 0 && w.position <= door.layer.Seats.Vacancies() }
	var told int
	for lookedAt := (time.Time{}); ; user.Sleep(t, lookPause) {
		position := engine.On(builtin.Turn(t), door.layer, func() int { return w.position })
		if position == 0 {
			if engine.On(builtin.Turn(t), door.layer, func() bool { return w.byResume }) {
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
		if position <= vacanciesElsewhere(t, p.layer.NodeID()) && p.redirectGuest(t, player) {
			return errRedirected
		}
	}
}

// centerOrders obeys the leader, unless an operator or a stop has said otherwise.
func (p *Placement) centerOrders(t *user.Turn, order *clusterpb.CSGS_STATE_REQ) (*clusterpb.GSCS_STATE_ACK, error) {
	if p.layer.Cluster.Self().Pinned {
		return nil, packets.Errorf(packets.BadRequest, "this server's state is not the center's to change")
	}
	p.become(t, order.Active, false)
	return order.NewAck(), nil
}

func (p *Placement) operatorOrders(t *user.Turn, order *clusterpb.GSGS_STATE_NOT) error {
	if !p.layer.Stats().Stopping {
		p.become(t, order.Active, !order.Active)
	}
	return nil
}

func (p *Placement) become(t *user.Turn, active, pinned bool) {
	state := user.Draining
	if active {
		state = user.Active
	}
	p.setState(t, state, pinned)
}

func (p *Placement) setState(t *user.Turn, state user.State, pinned bool) {
	if state != p.layer.Cluster.Self().State {
		t.Log().Info().Str("state", string(state)).Msg("server changes state")
	}
	p.layer.Cluster.SetState(state, pinned)
}

func liveServer(t *user.Turn, id string) (user.Member, error) {
	for _, m := range user.Plan(t) {
		if m.ID == id && !m.Center && m.State != user.Dead {
			return m, nil
		}
	}
	return user.Member{}, packets.Errorf(packets.NotFound, "no live server has the id %q; see cluster.plan()", id)
}
