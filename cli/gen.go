package cli

import (
	"context"
	"errors"
	"os"

	"github.com/lamina-mmo/lamina/internal/tools/project"
)

type genCommand struct {
	Check bool `help:"Change nothing, and fail if a generated file is stale."`
}

func (c *genCommand) Run(ctx context.Context) error {
	generator := project.Generator{Check: c.Check, Log: os.Stderr}
	return errors.Join(generator.Module(ctx, "."), generator.Close())
}
