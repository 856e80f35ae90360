// Package room is instanced play beside the persistent world: lockstep matches, in which
// only inputs travel, and maps that a player's client hosts. Both share one lobby.
//
// A game declares its kinds of room in server.Game.Rooms. All of it runs in the user
// layer's turns.
package room

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lamina-mmo/lamina/layers/user"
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

// Config holds the feature's settings.
type Config struct {
	MostRooms int           // on one shard
	AwayTime  time.Duration // for which a silent member keeps its place
}

// Registrar returns the function that adds the feature to each of a server's shards.
func Registrar(cfg Config, metrics prometheus.Registerer) func(*user.Layer) *Rooms {
	shared := lobby.Config{MostRooms: cfg.MostRooms, AwayTime: cfg.AwayTime, Metrics: lobby.NewMetrics(metrics)}
	matches := lockstep.NewServer(metrics)
	hosted := hosting.NewMetrics(metrics)
	return func(l *user.Layer) *Rooms {
		r := &Rooms{lobby: lobby.Register(l, shared), hosted: hosted}
		r.lockstep = matches.Register(r.lobby)
		return r
	}
}

// Of returns the id of the room that the turn's player is in, or "".
func (r *Rooms) Of(t *user.Turn) string { return r.lobby.Current(t) }
