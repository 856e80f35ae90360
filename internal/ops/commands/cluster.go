package commands

import (
	"cmp"
	"time"

	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

// A Node is a line of cluster.plan.
type Node struct {
	ID       string  `json:"id"`
	Role     string  `json:"role"`  // "center" or "server"
	State    string  `json:"state"` // a user.State, or for a live center "leader" or "standby"
	Players  int     `json:"players"`
	Capacity int     `json:"capacity"`
	DelayMs  float64 `json:"delay_ms"`
	Build    string  `json:"build"`
	Data     *string `json:"data"` // the version of a game server's data
}

// Plan returns the centers and servers, in order of id.
func Plan(t *user.Turn) (nodes []Node) {
	for _, m := range user.Plan(t) {
		node := describe(m)
		node.Build, node.Data = m.Build, orNil(m.Data)
		nodes = append(nodes, node)
	}
	return nodes
}

func describe(m user.Member) Node {
	switch {
	case !m.Center:
		delay := float64(m.Delay/time.Microsecond) / 1000
		return Node{ID: m.ID, Role: "server", State: string(m.State), Players: m.Players, Capacity: m.Capacity, DelayMs: delay}
	case m.Term != 0:
		return Node{ID: m.ID, Role: "center", State: "leader"}
	case m.State != user.Dead:
		return Node{ID: m.ID, Role: "center", State: "standby"}
	}
	return Node{ID: m.ID, Role: "center", State: string(user.Dead)}
}

// LiveServer returns the live game server with an id, or explains to an operator why there is none.
func LiveServer(t *user.Turn, id string) (user.Member, error) {
	var live []string
	for _, m := range user.Plan(t) {
		switch {
		case m.ID == id && m.Center:
			return m, packets.Errorf(packets.BadRequest, "%s is a center; name a game server from cluster.plan()", id)
		case m.ID == id && m.State == user.Dead:
			return m, packets.Errorf(packets.NotFound, "%s has stopped, or is out of reach", id)
		case m.ID == id:
			return m, nil
		case !m.Center && m.State != user.Dead:
			live = append(live, m.ID)
		}
	}
	return user.Member{}, packets.Errorf(packets.NotFound, "no live server in cluster.plan() has the id %.70q%s", id, didYouMean(id, live))
}

// serverOr is LiveServer for the server that an operator has named, or else for this node.
func serverOr(t *user.Turn, named *string) (user.Member, error) {
	return LiveServer(t, *cmp.Or(named, new(builtin.Turn(t).Shard().NodeID())))
}

// ask sends a look-up or an order to the shard of a server that has a player, or with player 0
// to its first shard. The error names the server.
func ask[Ack packets.Packet](t *user.Turn, server string, player int64, req packets.Request[Ack]) (Ack, error) {
	ack, err := user.Ask(t, user.ShardOf(server, player).Within(lookPatience), req)
	if code := packets.CodeOf(err); code == packets.Unavailable || code == packets.OutcomeUnknown {
		err = packets.Errorf(code, "%s does not answer", server)
	}
	return ack, err
}
