package commands

import (
	"context"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// A Member is a line of the plan.
type Member struct {
	ID       string  `json:"id"`
	Role     string  `json:"role"`  // "center" or "server"
	State    string  `json:"state"` // a user.State, or for a live center "leader" or "standby"
	Players  int     `json:"players"`
	Capacity int     `json:"capacity"`
	DelayMs  float64 `json:"delay_ms"`
}

// Plan returns the centers and servers, in order of id.
func (c *Commands) Plan(ctx context.Context) ([]Member, error) {
	return builtin.Do(ctx, c.shard, func(t *user.Turn) (plan []Member, _ error) {
		for _, m := range user.Plan(t) {
			plan = append(plan, describe(m))
		}
		return plan, nil
	})
}

func describe(m user.Member) Member {
	switch {
	case !m.Center:
		delay := float64(m.Delay/time.Microsecond) / 1000
		return Member{ID: m.ID, Role: "server", State: string(m.State), Players: m.Players, Capacity: m.Capacity, DelayMs: delay}
	case m.Term != 0:
		return Member{ID: m.ID, Role: "center", State: "leader"}
	case m.State != user.Dead:
		return Member{ID: m.ID, Role: "center", State: "standby"}
	}
	return Member{ID: m.ID, Role: "center", State: string(user.Dead)}
}

// LiveServers returns the ids of the game servers that are heard.
func (c *Commands) LiveServers(ctx context.Context) ([]string, error) {
	return builtin.Do(ctx, c.shard, func(t *user.Turn) ([]string, error) { return liveServers(t), nil })
}

func liveServers(t *user.Turn) (ids []string) {
	for _, m := range user.Plan(t) {
		if !m.Center && m.State != user.Dead {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// checkServer says why id is not a live game server's, if it is not.
func checkServer(t *user.Turn, id string) error {
	for _, m := range user.Plan(t) {
		switch {
		case m.ID != id:
		case m.Center:
			return packets.Errorf(packets.BadRequest, "%s is a center; name a game server from cluster.plan()", id)
		case m.State == user.Dead:
			return packets.Errorf(packets.NotFound, "%s has stopped, or is out of reach", id)
		default:
			return nil
		}
	}
	return packets.Errorf(packets.NotFound, "no live server in cluster.plan() has the id %.70q%s", id, didYouMean(id, liveServers(t)))
}

// serverOr returns the game server that an operator names, or else this member.
func (c *Commands) serverOr(t *user.Turn, named *string) (string, error) {
	id := c.shard.NodeID()
	if named != nil {
		id = *named
	}
	return id, checkServer(t, id)
}

// ask is a look-up or an order for one server, whose error names that server.
func ask[Ack packets.Packet](t *user.Turn, server string, req packets.Request[Ack]) (Ack, error) {
	return askShard(t, server, 0, req)
}

// askShard is ask for the shard that has a player.
func askShard[Ack packets.Packet](t *user.Turn, server string, player int64, req packets.Request[Ack]) (Ack, error) {
	ack, err := user.Ask(t, user.ShardOf(server, player).Within(lookPatience), req)
	if code := packets.CodeOf(err); code == packets.Unavailable || code == packets.OutcomeUnknown {
		err = packets.Errorf(code, "%s does not answer", server)
	}
	return ack, err
}

func (c *Commands) drain(ctx context.Context, server string) (bool, error) {
	return c.order(ctx, server, false)
}

func (c *Commands) activate(ctx context.Context, server string) (bool, error) {
	return c.order(ctx, server, true)
}

// order has a server turn active or drain. It does not wait.
func (c *Commands) order(ctx context.Context, server string, active bool) (bool, error) {
	return c.act(ctx, func(t *user.Turn) error {
		err := checkServer(t, server)
		if err == nil {
			user.Notify(t, user.Server(server), &clusterpb.GSGS_STATE_NOT{Active: active})
		}
		return err
	})
}
