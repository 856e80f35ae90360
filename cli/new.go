package cli

import (
	"context"
	"os"

	"github.com/lamina-mmo/lamina/cli/internal/starter"
)

type newCommand struct {
	Dir    string `arg:"" help:"The game's folder, which is new or empty."`
	Module string `required:"" placeholder:"PATH" help:"Its Go module path, such as example.com/mygame."`
	Lamina string `placeholder:"CHECKOUT" help:"Build against this copy of Lamina's source, in place of this program's version."`
	NoPage bool   `help:"Leave out the web page, and with it the need for Node."`
}

func (c *newCommand) Run(ctx context.Context) error {
	return starter.Write(ctx, starter.Options{
		Dir: c.Dir, Module: c.Module, Checkout: c.Lamina, Version: frameworkVersion(), NoPage: c.NoPage, Log: os.Stdout,
	})
}
