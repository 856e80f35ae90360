package cli

import (
	"context"
	"errors"

	"github.com/lamina-mmo/lamina/cli/internal/dev"
	"github.com/lamina-mmo/lamina/server"
)

type devCommand struct{ dev.Options }

func (c *devCommand) Run(ctx context.Context, game server.Game) error {
	if c.Robots > 0 && game.World == nil {
		return errors.New("--robots wander in the world, and this game has none: play its own robots with loadtest")
	}
	ctx, stop := outliveTerminal(ctx)
	defer stop()
	c.Migrations, c.Page = game.Migrations, game.Page
	return dev.Run(ctx, c.Options)
}
