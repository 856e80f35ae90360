package dev

import (
	"context"
	"fmt"
	"path/filepath"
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
	sets := []migrations.Set{migrations.Framework()}
	if c.Migrations != nil {
		sets = append(sets, migrations.Set{Name: "game", Files: c.Migrations})
	}
	applied, err := migrations.Up(ctx, url, sets...)
	if len(applied) > 0 {
		c.log.Info().Int("count", len(applied)).Msg("applied migrations")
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
	server, err := postgres.Start(ctx, postgres.Options{
		Dir:    filepath.Join(c.Dir, "postgres"),
		Fsync:  true,
		Notify: func(message string) { c.log.Info().Msg(message) },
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
