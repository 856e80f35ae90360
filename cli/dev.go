package cli

import (
	"context"
	"errors"
	"os"

	"github.com/lamina-mmo/lamina/cli/internal/dev"
	"github.com/lamina-mmo/lamina/server"
)

type devCommand struct{ dev.Options }

func (c *devCommand) Run(ctx context.Context, game server.Game) error {
	if err := checkOwnBinary("dev"); err != nil {
		return err
	}
	if c.Robots > 0 && game.World == nil {
		return errors.New("--robots wander in the world, and this game has none: play its own robots with loadtest")
	}
	ctx, stop := outliveTerminal(ctx)
	defer stop()
	c.Game = game
	return dev.Run(ctx, c.Options)
}

type devPrepareCommand struct{}

func (devPrepareCommand) Run(ctx context.Context, game server.Game) error {
	if err := dev.Prepare(ctx, game, os.Stdin); err != nil {
		return listed{err}
	}
	return nil
}
