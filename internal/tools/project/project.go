// Package project generates a Go module's packets and stubs, found by
// convention, and keeps the files on disk in step with them. It imports no generated
// code, so it builds while that is stale. A Generator owns a scratch PostgreSQL, and belongs to one goroutine.
package project

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/lamina-mmo/lamina/internal/database/postgres"
	"github.com/lamina-mmo/lamina/packets/packetgen"
	"github.com/lamina-mmo/lamina/sqlgen"
)

// A Generator writes generated files, or checks them. Close it after use.
type Generator struct {
	// Check changes nothing, and makes a file that is out of date an error.
	Check bool
	// Log is told of each change and warning.
	Log io.Writer
	// Quiet leaves changes and warnings out of Log. It is still told of a download.
	Quiet bool

	scratch   *postgres.Server // started when first needed
	startErr  error            // from the one attempt to start it
	databases int              // how many have been made in it
}

// Close stops the scratch PostgreSQL, if one was needed.
func (g *Generator) Close() error {
	if g.scratch == nil {
		return nil
	}
	return g.scratch.Stop()
}

// scratchDatabase returns the URL of a new, empty database.
func (g *Generator) scratchDatabase(ctx context.Context) (string, error) {
	if g.scratch == nil && g.startErr == nil {
		g.scratch, g.startErr = postgres.Start(ctx, postgres.Options{Notify: func(message string) { fmt.Fprintln(g.Log, message) }})
	}
	if g.startErr != nil {
		return "", fmt.Errorf("start a scratch PostgreSQL: %w", g.startErr)
	}
	g.databases++
	return g.scratch.CreateDatabase(ctx, fmt.Sprint("scratch", g.databases))
}

// Module generates all of the module that holds dir. One folder's error does
// not stop the others.
func (g *Generator) Module(ctx context.Context, dir string) error {
	targets, err := g.findTargets(dir)
	if err != nil {
		return err
	}
	var failures []error
	for _, generate := range targets {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		failures = append(failures, generate(ctx))
	}
	return errors.Join(failures...)
}

func (g *Generator) packets(dir string) error {
	files, err := packetgen.Generate(dir)
	if err != nil {
		return err
	}
	return g.sync(dir, files, packetSuffix)
}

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

func (g *Generator) warn(warnings []string) {
	for _, warning := range warnings {
		g.say("warning:", warning)
	}
}

func (g *Generator) say(words ...any) {
	if !g.Quiet {
		fmt.Fprintln(g.Log, words...)
	}
}
