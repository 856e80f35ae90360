// Package room is instanced play beside the persistent world: lockstep matches, in which
// only inputs travel, and maps that a player's client hosts. Both share one lobby.
//
// A game declares its kinds of room in server.Game.Rooms. All of it runs in the user
// layer's turns.
package room

import (
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server/chat"
	"github.com/lamina-mmo/lamina/server/internal/placement"
	"github.com/lamina-mmo/lamina/server/room/internal/hosting"
	"github.com/lamina-mmo/lamina/server/room/internal/lobby"
	"github.com/lamina-mmo/lamina/server/room/internal/lockstep"
)

// Rooms is a game's kinds of room on one shard. Declare them before the layer starts,
// alike on every server; a mistake in that panics.
type Rooms struct {
	lobby    *lobby.Lobby
	lockstep *lockstep.Server
	hosted   *hosting.Metrics
}

// Register is for the code that assembles a server. It gives each shard the rooms that declare makes.
func Register(n *node.Node, first *engine.Shard, places []*placement.Placement, chats []*chat.Outlets, cfg settings.Rooms, declare func(*Rooms, *user.Registry)) {
	shared := lobby.Config{MostRooms: cfg.PerShard, AwayTime: cfg.AwayTime, Metrics: lobby.NewMetrics(n.Metrics)}
	matches, hosted := lockstep.NewServer(n.Metrics), hosting.NewMetrics(n.Metrics)
	n.AtExit(matches.FinishSaves)
	for i, shard := range first.Shards() {
		l := lobby.Register(shard, shared)
		places[i].WaitFor(l, cfg.DrainTimeout)
		chats[i].Room = l.Say
		lockstep.Register(l)
		declare(&Rooms{lobby: l, lockstep: matches, hosted: hosted}, builtin.Registry(shard))
	}
}

// RegisterCenter is for the code that assembles a center.
func RegisterCenter(center *engine.Shard) {
	lobby.RegisterCenter(builtin.Registry(center))
	hosting.RegisterCenter(builtin.Registry(center))
}

// Of returns the id of the room that the turn's player is in, or "".
func (r *Rooms) Of(t *user.Turn) string { return r.lobby.Current(t) }
