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
	"io/fs"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/flags"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/migrations"
	"github.com/lamina-mmo/lamina/server/account"
	"github.com/lamina-mmo/lamina/server/chat"
	"github.com/lamina-mmo/lamina/server/internal/jwtauth"
	"github.com/lamina-mmo/lamina/server/room"
	"github.com/lamina-mmo/lamina/server/world"
)

// A Game is what a studio adds to the framework.
type Game struct {
	// Name is what a client may ask for in its HELLO.
	Name string
	// Migrations holds the game's .sql files, which are versioned apart from the framework's.
	Migrations fs.FS
	// Stubs has an entry for each package that sqlgen wrote for the game.
	Stubs []db.Stubs
	// Register adds the game's features. It is called once for each shard, so keep
	// their state in what it makes, and not in package variables.
	Register func(*user.Registry)
	// Console, if set, gives operators and their scripts the game's own functions.
	Console func(Export)
	// Page, if set, is a web page to play in, with index.html at its top. `lamina dev`
	// serves it, and beside it the game servers' addresses as servers.json.
	Page fs.FS
	// World, if set, declares the game's classes of entities and its zones. It is
	// called after Register.
	World func(*world.World, *user.Registry)
	// Rooms, if set, declares the game's kinds of room. It is called after World.
	Rooms func(*room.Rooms, *user.Registry)

	// VerifyToken, if set, checks the tokens of logins, in place of the jwt settings.
	VerifyToken account.TokenVerifier
	// FilterChat, if set, may rewrite or refuse what players say.
	FilterChat chat.Filter
}

// An Export makes fn a function in Lua, such as "game.grant". fn takes a *user.Turn
// and then the parameters that params names, and runs as a turn of no player, so it
// can wait. Conversions follow from its types, as for [console.Console.Export].
type Export func(name, params, help string, fn any)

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
	var initial firstReads
	role := node.Role{ID: s.Server.ID, Shards: s.User.Shards, Admin: s.Server.Admin, Stubs: game.Stubs, Load: initial.load}
	if game.Migrations != nil {
		role.Migrations = []migrations.Set{{Name: "game", Files: game.Migrations}}
	}
	n, err := node.Start(ctx, role, s, log)
	if err != nil {
		return err
	}
	defer n.Close()

	edgeConfig.Metrics = n.Metrics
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
	stored := flags.Register(first)
	op, cmds := AssembleConsole(n, first, stored, s, log)
	cmds.Serve(stop)
	exportLimits(op.ExportTurn, edge, s, log)
	if game.Console != nil {
		game.Console(op.ExportTurn)
	}
	first.SetRandomKey(initial.randomKey)
	if err := stored.Preset(initial.flags); err != nil {
		return fmt.Errorf("reading the feature flags: %w", err)
	}
	return n.Run(ctx, func(ctx context.Context) error {
		log.Info().Strs("listen", boundAddresses(edge)).Msg("game server is running")
		return op.Open(ctx, stop)
	})
}

// firstReads is what a server must have from the database before it runs any game code.
type firstReads struct {
	flags     string // a JSON object
	randomKey []byte
}

func (r *firstReads) load(ctx context.Context, n *node.Node) (err error) {
	if r.flags, err = node.Read(ctx, n, procs.AllFlags{}); err != nil {
		return fmt.Errorf("reading the feature flags: %w", err)
	}
	if r.randomKey, err = node.Read(ctx, n, procs.ReadRandomKey{}); err != nil {
		return fmt.Errorf("reading the key for random numbers: %w", err)
	}
	return nil
}
