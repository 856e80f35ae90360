package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/lamina-mmo/lamina/internal/tools/project"
	"github.com/lamina-mmo/lamina/sqlgen"
)

type genCommand struct {
	Check  bool `xor:"mode" help:"Change nothing, and fail if a generated file is stale."`
	Accept bool `xor:"mode" help:"Accept the changes that would break shipped clients or a rolling upgrade."`
	NextID bool `xor:"mode" name:"next-id" help:"Change nothing, and print the next free packet id. A REQ also takes the id after it."`
}

func (c *genCommand) Run(ctx context.Context) error {
	if c.NextID {
		id, err := project.NextPacketID(ctx, ".")
		if err != nil {
			return listed{err}
		}
		_, err = fmt.Println(id)
		return err
	}
	generator := project.Generator{Check: c.Check, Accept: c.Accept, Log: os.Stderr}
	if err := errors.Join(generator.Module(ctx, "."), generator.Close()); err != nil {
		return listed{err}
	}
	return nil
}

type sqlgenCommand struct {
	Dir         string   `xor:"source" required:"" placeholder:"SQL_DIR" help:"Read this folder of SQL files, with a scratch PostgreSQL."`
	DatabaseURL string   `xor:"source" required:"" placeholder:"URL" help:"Read this live database instead. Nothing in it is changed."`
	Out         string   `required:"" placeholder:"DIR" help:"Where the Go package goes."`
	Package     string   `required:"" placeholder:"NAME" help:"The Go package's name."`
	Schema      []string `placeholder:"NAME" help:"Only the routines of these schemas."`
	Nullable    []string `placeholder:"ROUTINE.NAME" help:"Make an argument, column or result a pointer, as an @nullable comment does. * stands for any text."`
	Check       bool     `help:"Change nothing, and fail if the stubs are stale."`
}

func (c *sqlgenCommand) Run(ctx context.Context) error {
	generator := project.Generator{Check: c.Check, Log: os.Stderr}
	options := sqlgen.Options{Package: c.Package, Schemas: c.Schema, Nullable: c.Nullable}
	if c.Dir == "" {
		return generator.StubsFromDatabase(ctx, c.DatabaseURL, c.Out, options)
	}
	if err := errors.Join(generator.StubsFromDir(ctx, c.Dir, c.Out, options), generator.Close()); err != nil {
		return listed{err}
	}
	return nil
}
