package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/lamina-mmo/lamina/migrations"
	"github.com/lamina-mmo/lamina/server"
)

type migrateCommand struct {
	Action      string `arg:"" enum:"up,status" help:"up applies the pending migrations; status lists them all."`
	DatabaseURL string `required:"" env:"LAMINA_DATABASE_URL" placeholder:"URL" help:"The PostgreSQL connection string."`
}

func (c *migrateCommand) Run(ctx context.Context, game server.Game) error {
	sets := []migrations.Set{migrations.Framework(), {Name: "game", Files: game.Migrations}}
	if c.Action == "status" {
		all, err := migrations.Status(ctx, c.DatabaseURL, sets...)
		return errors.Join(printMigrations(all), err)
	}
	applied, err := migrations.UpNotifying(ctx, c.DatabaseURL, func(message string) { fmt.Fprintln(os.Stderr, message) }, sets...)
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
