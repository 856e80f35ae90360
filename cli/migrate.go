package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/progress"
	"github.com/lamina-mmo/lamina/migrations"
	"github.com/lamina-mmo/lamina/server"
)

type migrateCommand struct {
	Action      string `arg:"" enum:"up,status,routines" help:"up applies the pending migrations and the changed routines; status lists them all; routines is up, but also replaces later routines with this build's."`
	DatabaseURL string `required:"" env:"LAMINA_DATABASE_URL" placeholder:"URL" help:"The PostgreSQL connection string."`
}

func (c *migrateCommand) Run(ctx context.Context, game server.Game) error {
	if err := checkOwnBinary("migrate " + c.Action); err != nil {
		return err
	}
	own := game.MigrationSet()
	own.ReapplyRoutines, own.RequireRoutines = c.Action == "routines", c.Action == "up"
	if c.Action == "status" {
		all, err := migrations.Status(ctx, c.DatabaseURL, migrations.Framework(), own)
		return errors.Join(printMigrations(all), err)
	}
	say := func(message string) { fmt.Fprintln(os.Stderr, message) }
	done := progress.Step(say, "applying migrations")
	applied, err := migrations.UpNotifying(ctx, c.DatabaseURL, say, migrations.Framework(), own)
	done()
	if len(applied) == 0 && err == nil {
		fmt.Println("The database is up to date.")
	}
	return errors.Join(printMigrations(applied), err)
}

func printMigrations(list []migrations.Migration) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, m := range list {
		state := "pending"
		if !m.AppliedAt.IsZero() {
			state = "applied " + m.AppliedAt.UTC().Format(time.RFC3339)
		}
		if m.Newer {
			state += " by a newer release"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", m.Set, m.Name, state)
	}
	return table.Flush()
}
