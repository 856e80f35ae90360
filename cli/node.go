package cli

import (
	"context"
	"os"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/center"
	"github.com/lamina-mmo/lamina/internal/base/build"
	"github.com/lamina-mmo/lamina/internal/base/logging"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/server"
)

// nodeFlags are the flags that a game server and a center share.
type nodeFlags struct {
	Config string   `placeholder:"FILE" help:"A TOML file of settings."`
	Set    []string `placeholder:"KEY=VALUE" sep:"none" help:"A setting, which overrides the file and LAMINA_* variables. Repeatable."`
}

// run loads the settings, and runs a node under them until it is asked to stop.
func (f nodeFlags) run(ctx context.Context, node func(context.Context, settings.Settings, zerolog.Logger) error) error {
	s, err := settings.Load(f.Config, os.Environ(), f.Set)
	if err != nil {
		return err
	}
	ctx, stop := outliveTerminal(ctx)
	defer stop()
	return node(ctx, s, logging.New(s.Log, os.Stderr))
}

type centerCommand struct{ nodeFlags }

func (c *centerCommand) Run(ctx context.Context, game server.Game) error {
	return c.run(ctx, func(ctx context.Context, s settings.Settings, log zerolog.Logger) error {
		return center.Run(ctx, build.Name(game.Version), s, log)
	})
}

type serverCommand struct{ nodeFlags }

func (c *serverCommand) Run(ctx context.Context, game server.Game) error {
	if err := checkOwnBinary("server"); err != nil {
		return err
	}
	return c.run(ctx, func(ctx context.Context, s settings.Settings, log zerolog.Logger) error {
		return server.Run(ctx, game, s, log)
	})
}
