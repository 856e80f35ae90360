// Package server assembles a game server: the three layers, the built-in
// features, a game's own, and the console.
package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/member"
	"github.com/lamina-mmo/lamina/internal/settings"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/network"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/migrations"
	"github.com/lamina-mmo/lamina/server/account"
	"github.com/lamina-mmo/lamina/server/chat"
	"github.com/lamina-mmo/lamina/server/internal/flags"
	"github.com/lamina-mmo/lamina/server/internal/presence"
	"github.com/lamina-mmo/lamina/server/party"
)

// A Game is what a studio adds to the framework.
type Game struct {
	// Name is what a client may ask for in its HELLO.
	Name string
	// Migrations holds the game's .sql files, which are versioned apart from the framework's.
	Migrations fs.FS
	// Stubs has an entry for each package that sqlgen wrote for the game.
	Stubs []db.Stubs
	// Register adds the game's features.
	Register func(*user.Registry)
}

// A server is the parts that the console reaches.
type server struct {
	member   *member.Member
	layer    *user.Layer
	accounts *account.Accounts
	flags    *flags.Flags
}

// Run serves until ctx ends, and then saves every player. It fails if it cannot.
func Run(ctx context.Context, game Game, s settings.Settings, log zerolog.Logger) error {
	log = log.With().Str("id", s.Server.ID).Logger()
	connections, err := connectionLimit(s, log)
	if err != nil {
		return err
	}
	role := member.Role{ID: s.Server.ID, Admin: s.Server.Admin, Stubs: game.Stubs}
	if game.Migrations != nil {
		role.Migrations = []migrations.Set{{Name: "game", Files: game.Migrations}}
	}
	m, err := member.Start(ctx, role, s, log)
	if err != nil {
		return err
	}
	defer m.Close()

	edge, err := network.Start(network.Config{
		ServerID: s.Server.ID, Game: game.Name, Listen: s.Server.Listen, Loops: s.Network.Loops,
		Limits: network.Limits{
			Connections: connections, RequestsPerSecond: s.Limits.RequestsPerSecond, BytesPerSecond: s.Limits.BytesPerSecond,
			FrameBytes: s.Limits.FrameBytes, BacklogBytes: s.Limits.BacklogBytes,
			HandshakeTimeout: s.Limits.HandshakeTimeout, IdleTimeout: s.Limits.IdleTimeout,
		},
		Log: log, Metrics: m.Metrics,
	}, m.Arrivals)
	if err != nil {
		return err
	}
	m.OnClose(edge.Stop)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(ctx, edge.StopAccepting)()

	srv := &server{member: m, layer: m.NewLayer(edge.Outputs())}
	srv.register(game, s)
	return m.Run(ctx, func(ctx context.Context) error {
		if _, err := act(ctx, srv, srv.flags.Load); err != nil {
			return fmt.Errorf("reading the feature flags: %w", err)
		}
		log.Info().Stringer("listen", edge.Addr()).Msg("game server is running")
		return srv.openConsole(ctx, stop, s.Console, log)
	})
}

// register adds the features, in the order in which they are loaded.
func (srv *server) register(game Game, s settings.Settings) {
	l := srv.layer
	srv.accounts = account.Register(l, account.Config{Hashes: s.Limits.Hashes, ResumeTTL: s.Account.ResumeTTL})
	srv.flags = flags.Register(l)
	presence.Register(l)
	parties := party.Register(l)
	chat.Register(l.Registry(), chat.Config{MaxLength: s.Chat.MaxLength, Party: parties.Members})
	if game.Register != nil {
		game.Register(l.Registry())
	}
}

// connectionLimit returns how many connections to allow. It leaves descriptors
// for the database, the link and the operator, whatever the clients do.
func connectionLimit(s settings.Settings, log zerolog.Logger) (int, error) {
	wanted := s.Limits.Connections
	if wanted == 0 {
		wanted = s.Server.Capacity + max(s.Server.Capacity/4, 1000)
	}
	reserve := 48 + 2*s.Database.Workers + 2*s.Network.Loops
	limit := member.DescriptorLimit()
	if wanted+reserve <= limit {
		return wanted, nil
	}
	room := max(0, limit-reserve)
	cause := fmt.Sprintf("the limit on open file descriptors is %d, which leaves room for %d of %d connections: raise it to %d (ulimit -n, or LimitNOFILE), or lower server.capacity",
		limit, room, wanted, wanted+reserve)
	if room < min(wanted, 16) {
		return 0, errors.New(cause)
	}
	log.Warn().Msg(cause)
	return room, nil
}
