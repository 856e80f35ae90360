package cli

import (
	"context"
	"os"

	"github.com/lamina-mmo/lamina/internal/logging"
	"github.com/lamina-mmo/lamina/server"
)

type serverCommand struct{ memberFlags }

func (c *serverCommand) Run(ctx context.Context, game server.Game) error {
	s, err := c.load()
	if err != nil {
		return err
	}
	return server.Run(ctx, game, s, logging.New(s.Log, os.Stderr))
}
