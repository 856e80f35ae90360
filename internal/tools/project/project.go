// Package project generates a Go module's packets and stubs, found by
// convention, and keeps the files on disk in step with them. It imports no generated
// code, so it builds while that is stale. A Generator owns a scratch PostgreSQL, and belongs to one goroutine.
package project

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/database/postgres"
)

// A Generator writes generated files, or checks them. Close it after use.
type Generator struct {
	// Check changes nothing, and makes a file that is out of date an error.
	Check bool
	// Accept records a change that would break shipped clients or a rolling upgrade, which is otherwise an error.
	Accept bool
	// Log is told of each change and warning.
	Log io.Writer
	// Quiet leaves changes and warnings out of Log. It is still told of a slow step.
	Quiet bool

	// Changed, if not nil, limits the work to what these files are the sources of. Their paths start as the module's does.
	Changed []string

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
		g.scratch, g.startErr = postgres.Start(ctx, postgres.Options{Notify: g.tell})
	}
	if g.startErr != nil {
		return "", fmt.Errorf("start a scratch PostgreSQL: %w", g.startErr)
	}
	if g.databases > 0 { // A generator that watches for changes would fill the disk.
		if conn, err := pgconn.Connect(ctx, g.scratch.URL("postgres")); err == nil {
			_ = conn.Exec(ctx, fmt.Sprint("DROP DATABASE scratch", g.databases)).Close()
			_ = conn.Close(ctx)
		}
	}
	g.databases++
	return g.scratch.CreateDatabase(ctx, fmt.Sprint("scratch", g.databases))
}

// Module generates all of the module that holds dir. One folder's error does
// not stop the others.
func (g *Generator) Module(ctx context.Context, dir string) error {
	targets, _, err := g.findTargets(dir)
	if err != nil {
		return err
	}
	var failures []error
	for _, generate := range targets {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		// A folder's Go and its TypeScript fail with the same error, which is shown once.
		if err := generate(ctx); !slices.Contains(failures, err) {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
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

// tell is for what the user hears even from a quiet generator.
func (g *Generator) tell(message string) { fmt.Fprintln(g.Log, message) }
