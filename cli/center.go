package cli

import (
	"context"
	"os"

	"github.com/lamina-mmo/lamina/center"
	"github.com/lamina-mmo/lamina/internal/base/logging"
)

type centerCommand struct{ nodeFlags }

func (c *centerCommand) Run(ctx context.Context) error {
	s, err := c.load()
	if err != nil {
		return err
	}
	ctx, stop := outliveTerminal(ctx)
	defer stop()
	return center.Run(ctx, s, logging.New(s.Log, os.Stderr))
}
