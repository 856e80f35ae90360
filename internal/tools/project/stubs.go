package project

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/lamina-mmo/lamina/internal/base/progress"
	"github.com/lamina-mmo/lamina/sqlgen"
)

// StubsFromDir generates, in out, the stubs of the SQL under dir.
func (g *Generator) StubsFromDir(ctx context.Context, dir, out string, options sqlgen.Options) error {
	url, err := g.load(ctx, dir)
	if err != nil {
		return err
	}
	return g.StubsFromDatabase(ctx, url, out, options)
}

// gameStubs is StubsFromDir for a folder that may be a game's migrations. For those it also keeps the
// routines' revision, and the record of what running servers rely on.
func (g *Generator) gameStubs(ctx context.Context, dir, out string) error {
	options := sqlgen.Options{Package: "procs"}
	folder, err := g.readGameSQL(dir)
	switch {
	case err != nil:
		return err
	case folder == nil:
		return g.StubsFromDir(ctx, dir, out, options)
	}
	unpin, err := g.pinRoutines(ctx, folder)
	if err != nil {
		return err
	}
	if folder, err = g.readGameSQL(dir); err != nil { // The new files must be embedded too.
		return err
	}
	url, err := g.load(ctx, dir)
	if err != nil {
		return errors.Join(err, unpin())
	}
	calls, err := folder.record(ctx, url, filepath.Join(out, stubRecord))
	if err != nil {
		return err
	}
	if err := g.keepRecord(ctx, calls); err != nil {
		return err
	}
	return errors.Join(g.keepRevision(ctx, folder), g.StubsFromDatabase(ctx, url, out, options))
}

// load returns the URL of a scratch database that has the SQL under dir.
func (g *Generator) load(ctx context.Context, dir string) (url string, err error) {
	done := progress.Step(g.tell, "applying "+dir+" to a scratch PostgreSQL")
	defer done()
	if url, err = g.scratchDatabase(ctx); err != nil {
		return "", fmt.Errorf("%s: %w", dir, err)
	}
	warnings, err := sqlgen.Load(ctx, url, dir)
	done()
	g.warn(warnings)
	return url, err
}

// StubsFromDatabase generates, in out, the stubs of a live database.
func (g *Generator) StubsFromDatabase(ctx context.Context, url, out string, options sqlgen.Options) error {
	existing, err := readGenerated(out, stubSuffix)
	if err != nil {
		return err
	}
	options.Existing = existing
	output, err := sqlgen.Generate(ctx, url, options)
	if err != nil {
		return fmt.Errorf("%s: %w", out, err)
	}
	if output.Stubs == 0 {
		output.Warnings = append(output.Warnings, out+": there is no routine to make a stub for")
	}
	g.warn(output.Warnings)
	return g.sync(out, output.Files, stubSuffix)
}
