package dev

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/database/postgres"
	"github.com/lamina-mmo/lamina/migrations"
)

const connectTimeout = 10 * time.Second

// openDatabase leaves the nodes a database that is up and migrated.
func (c *cluster) openDatabase(ctx context.Context) (err error) {
	url := c.DatabaseURL
	if url == "" {
		url, err = c.startPostgres(ctx)
	} else {
		err = reach(ctx, url)
	}
	if err != nil {
		return err
	}
	c.shared.Database.URL = url
	if !c.shared.Database.Migrate {
		return nil
	}
	c.shared.Database.Migrate = false
	defer c.step("applying migrations")()
	return c.migrate(ctx, url, c.Game.MigrationSet(), c.say)
}

// migrate applies a game's set. The private database follows the source, even back to an older branch. One
// that is given by URL may be shared with others, so it has the same protections as in production.
func (o Options) migrate(ctx context.Context, url string, game migrations.Set, say func(string)) error {
	game.ReapplyRoutines = o.DatabaseURL == ""
	game.DisruptServers = game.ReapplyRoutines
	applied, err := migrations.UpNotifying(ctx, url, say, migrations.Framework(), game)
	var own []string
	for _, m := range applied {
		if m.Set == game.Name {
			own = append(own, m.Name)
		}
	}
	if len(own) > 0 {
		say("applied " + strings.Join(own, ", "))
	}
	if err != nil && o.DatabaseURL == "" && strings.Contains(err.Error(), "restore it") {
		return fmt.Errorf("%w\nOr stop dev and delete %s, to start with an empty database", err, o.Dir)
	}
	return err
}

func reach(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return fmt.Errorf("cannot reach the database: %w", err)
	}
	return conn.Close(ctx)
}

func (c *cluster) startPostgres(ctx context.Context) (url string, err error) {
	defer c.step("starting PostgreSQL")()
	server, err := postgres.Start(ctx, postgres.Options{
		Dir:    filepath.Join(c.Dir, "postgres"),
		Fsync:  true,
		Notify: c.say,
	})
	if err != nil {
		return "", err
	}
	stopWatching := onDeath(server.Done(), func() {
		c.log.Error().Err(server.Wait()).Msg("PostgreSQL died, and is left dead")
	})
	c.atStop(func() error {
		stopWatching()
		return server.Stop()
	})
	return server.CreateDatabase(ctx, "lamina")
}
