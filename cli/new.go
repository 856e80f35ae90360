package cli

import (
	"context"
	"os"

	"github.com/lamina-mmo/lamina/cli/internal/starter"
)

type newCommand struct{ starter.Options }

func (c *newCommand) Run(ctx context.Context) error {
	c.Version, c.Log = frameworkVersion(), os.Stdout
	return starter.Write(ctx, c.Options)
}
