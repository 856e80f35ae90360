package cli

import (
	"context"
	"os"

	"github.com/lamina-mmo/lamina/cli/internal/starter"
	"github.com/lamina-mmo/lamina/internal/base/build"
)

type newCommand struct{ starter.Options }

func (c *newCommand) Run(ctx context.Context) error {
	c.Version, c.Log = build.Framework(), os.Stdout
	return starter.Write(ctx, c.Options)
}
