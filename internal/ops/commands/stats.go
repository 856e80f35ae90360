package commands

import (
	"encoding/json"

	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
)

// Stats is a node's state, and its counts since it started.
type Stats struct {
	ID            string
	UptimeSeconds int
	Online        int
	Lingering     int
	Guests        int
	Servers       int
	Linked        bool
	ParkedTurns   int
	Packets       uint64
	Logins        uint64
	Shed          uint64
	Panics        uint64
	BusySeconds   float64 // for which the user layer has worked
	Queues        map[string]int
	// ShutdownInSeconds is set while a countdown runs.
	ShutdownInSeconds *int
}

// Stats returns the figures of a game server, or with nil of this node.
func (c *Commands) Stats(t *user.Turn, server *string) (stats Stats, _ error) {
	if server == nil || *server == c.shard.NodeID() {
		return c.ownStats(t), nil
	}
	if _, err := LiveServer(t, *server); err != nil {
		return stats, err
	}
	ack, err := ask(t, *server, 0, &clusterpb.GSGS_STATS_REQ{})
	if err == nil {
		err = json.Unmarshal(ack.Stats, &stats)
	}
	return stats, err
}

func (c *Commands) statsAsked(t *user.Turn, _ *clusterpb.GSGS_STATS_REQ) (*clusterpb.GSGS_STATS_ACK, error) {
	text, err := json.Marshal(c.ownStats(t))
	return &clusterpb.GSGS_STATS_ACK{Stats: text}, err
}

func (c *Commands) ownStats(t *user.Turn) Stats {
	s := builtin.Turn(t).NodeStats()
	return Stats{
		ID: c.shard.NodeID(), UptimeSeconds: int(t.Now().Sub(c.started).Seconds()),
		Online: s.Online, Lingering: s.Lingering, Guests: s.Anonymous, Servers: s.Servers, Linked: s.Linked,
		ParkedTurns: s.Parked, Packets: s.Packets, Logins: s.Logins, Shed: s.Shed, Panics: s.Panics,
		BusySeconds: c.shard.Pulse().Busy.Seconds(), Queues: c.node.QueueDepths(), ShutdownInSeconds: c.countdown.secondsLeft(t),
	}
}
