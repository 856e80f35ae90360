// Package center is the server that links game servers. It runs their message
// bus, decides how many servers are active, and serves the admin page. It also runs the center halves
// of parties, zones and rooms, which are under server/. Of several centers one leads, and the others stand by.
//
// It is made of a game server's parts, without the clients: a link, one user
// loop that owns all its state, and a database pool. It stores nothing itself,
// so it can be restarted at any time.
package center

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/center/internal/admin"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/flags"
	"github.com/lamina-mmo/lamina/internal/node/presence"
	"github.com/lamina-mmo/lamina/server"
)

// reportLife is how long a server may fail to report before its players and its login queue no longer count.
const reportLife = 5 * time.Second

// Run serves until ctx ends. build is what the cluster's listing says of this program.
func Run(ctx context.Context, build string, s settings.Settings, log zerolog.Logger) error {
	log = log.With().Str("id", s.Center.ID).Logger()
	role := node.Role{ID: s.Center.ID, Center: true, Admin: s.Center.Admin, Build: build}
	listen := "nowhere: NATS is external"
	if !s.Cluster.External {
		bus, err := startNATS(s, log)
		if err != nil {
			return err
		}
		defer bus.WaitForShutdown()
		defer bus.Shutdown()
		role.NATS, listen = bus, bus.Addr().String()
	}
	n, err := node.Start(ctx, role, s, log)
	if err != nil {
		return err
	}
	defer n.Close()
	shard := n.NewUserLayer(nil, nil)
	Assemble(n, shard, s, log)

	stored := flags.Register(shard)
	op, cmds := server.AssembleConsole(n, shard, stored, s, log)
	admin.Serve(n, shard, stored, cmds, op.Console, s)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	log.Info().Str("listen", listen).Msg("center is running")
	return n.Run(ctx, func(ctx context.Context) error { return op.Open(ctx, stop) })
}

// Assemble gives a shard the work of a center. It is for the framework: a game has no node to pass.
func Assemble(n *node.Node, shard *engine.Shard, s settings.Settings, log zerolog.Logger) {
	r := builtin.Registry(shard)
	lease := newLease(shard, s.Center.Lease, log)
	online := presence.Track(r, reportLife)
	online.CountsLingering = true
	server.AssembleCenter(shard, online, lease.informed, s)
	(&scale{cfg: s.Placement, lease: lease, online: online}).register(n, r)
	n.Gauge("center_term", "The term under which this center leads; 0 on a standby.", func() int { return int(shard.Cluster.Term()) })
}
