package cli

import (
	"context"
	"os"

	"github.com/lamina-mmo/lamina/internal/base/logging"
	"github.com/lamina-mmo/lamina/server"
)

type serverCommand struct{ nodeFlags }

func (c *serverCommand) Run(ctx context.Context, game server.Game) error {
	s, err := c.load()
	if err != nil {
		return err
	}
	ctx, stop := outliveTerminal(ctx)
	defer stop()
	return server.Run(ctx, game, s, logging.New(s.Log, os.Stderr))
}
