package project

import (
	"context"
	"fmt"

	"github.com/lamina-mmo/lamina/sqlgen"
)

// StubsFromDir generates, in out, the stubs of the SQL under dir.
func (g *Generator) StubsFromDir(ctx context.Context, dir, out string, options sqlgen.Options) error {
	url, err := g.scratchDatabase(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	warnings, err := sqlgen.Load(ctx, url, dir)
	g.warn(warnings)
	if err != nil {
		return err
	}
	return g.StubsFromDatabase(ctx, url, out, options)
}

// StubsFromDatabase generates, in out, the stubs of a live database.
func (g *Generator) StubsFromDatabase(ctx context.Context, url, out string, options sqlgen.Options) error {
	output, err := sqlgen.Generate(ctx, url, options)
	if err != nil {
		return err
	}
	if output.Stubs == 0 {
		output.Warnings = append(output.Warnings, out+": there is no routine to make a stub for")
	}
	g.warn(output.Warnings)
	return g.sync(out, output.Files, stubSuffix)
}
