// Package server assembles a game server: the three layers, the built-in
// features, a game's own, and the console.
//
// [Run] does that on its caller's goroutine, and calls a [Game]'s functions that declare things there. Once the
// shards run, each one's features belong to its loop. The limits that the console can change belong to the
// first shard's loop, and one goroutine of this package paces the garbage collector.
package server

import (
	"context"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/flags"
	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/server/internal/jwtauth"
)

// Run serves until ctx ends, and then saves every player. It fails if it cannot.
func Run(ctx context.Context, game Game, s settings.Settings, log zerolog.Logger) error {
	log = log.With().Str("id", s.Server.ID).Logger()
	edgeConfig, err := configureEdge(game, s, log)
	if err != nil {
		return err
	}
	if game.VerifyToken == nil {
		refreshing, stop := context.WithCancel(ctx)
		defer stop()
		if game.VerifyToken, err = jwtauth.New(refreshing, s.JWT, log); err != nil {
			return err
		}
	}
	role, err := RoleOf(game, s)
	if err != nil {
		return err
	}
	var initial firstReads
	role.Load = initial.load
	n, err := node.Start(ctx, role, s, log)
	if err != nil {
		return err
	}
	defer n.Close()

	edgeConfig.Metrics, edgeConfig.OldestClient = n.Metrics, oldestClient(game, s.Clients, initial.flags)
	edge, err := network.Start(edgeConfig, n.Arrivals...)
	if err != nil {
		return err
	}
	n.OnClose(edge.Stop)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(ctx, edge.StopAccepting)()
	go paceCollections(ctx)

	first := n.NewUserLayer(edge.Outputs(), publicAddresses(edge, s.Server))
	if err := Assemble(n, first, game, s); err != nil {
		return err
	}
	start := AssembleHooks(n, first, game, log)
	stored := flags.Register(first)
	stored.OnChange = func(values map[string]any) { edge.SetOldestClient(oldestClient(game, s.Clients, values)) }
	op, cmds := AssembleConsole(n, first, stored, s, log)
	cmds.Serve(stop)
	exportLimits(op.ExportTurn, edge, s, log)
	if game.Console != nil {
		game.Console(op.ExportTurn)
	}
	first.SetRandomKey(initial.randomKey)
	stored.Preset(initial.flags)
	return n.Run(ctx, func(ctx context.Context) error {
		if err := start(ctx); err != nil {
			return err
		}
		log.Info().Str("build", role.Build).Strs("listen", boundAddresses(edge)).Msg("game server is running")
		return op.Open(ctx, stop)
	})
}

// firstReads is what a server must have from the database before it runs any game code.
type firstReads struct {
	flags     map[string]any
	randomKey []byte
}

func (r *firstReads) load(ctx context.Context, n *node.Node) (err error) {
	if r.flags, err = n.ReadFlags(ctx); err != nil {
		return err
	}
	if r.randomKey, err = node.Read(ctx, n, procs.ReadRandomKey{}); err != nil {
		return fmt.Errorf("reading the key for random numbers: %w", err)
	}
	return n.LoadData(ctx)
}
