package chaos

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/socketdir"
	"github.com/lamina-mmo/lamina/internal/database/postgres"
	"github.com/lamina-mmo/lamina/internal/harness/cutproxy"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
)

const database = "lamina"

func (c *Cluster) startPostgres(ctx context.Context) (err error) {
	options := func(name string) postgres.Options {
		return postgres.Options{Dir: filepath.Join(c.Dir, name), Fsync: true, Notify: func(message string) { c.Note("%s", message) }}
	}
	adopt := func(server *postgres.Server) {
		c.hosts = append(c.hosts, server)
		c.atStop(func() { _ = server.Stop() }) // It is killed if it does not stop.
	}
	if c.primary, err = postgres.Start(ctx, options("postgres")); err != nil {
		return err
	}
	adopt(c.primary)
	if c.sockets, err = socketdir.Make(filepath.Join(c.Dir, "run")); err != nil {
		return err
	}
	c.atStop(func() { _ = os.RemoveAll(c.sockets) })
	if _, err = c.primary.CreateDatabase(ctx, database); err != nil || !c.Replica {
		return err
	}
	// Every standby is a copy of a primary, and so has these settings too.
	for name, value := range map[string]string{"synchronous_standby_names": "*", "wal_keep_size": "128MB"} {
		if err := c.primary.Set(ctx, name, value); err != nil {
			return err
		}
	}
	if c.standby, err = c.primary.StartStandby(ctx, options("postgres-2")); err == nil {
		adopt(c.standby)
	}
	return err
}

// wireDatabase gives a node its own proxy to each host, and returns the URL that lists them. It uses
// sockets in a private folder, because the database asks for no password.
func (c *Cluster) wireDatabase(n *node) (string, error) {
	var folders, ports []string
	for i, host := range c.hosts {
		port := fmt.Sprint(100*i + slices.Index(c.nodes(), n) + 1)
		behind := filepath.Join(c.sockets, "commits."+port)
		commits, err := cutproxy.StartAt(behind, host.URL(database))
		if err != nil {
			return "", err
		}
		c.atStop(commits.Close)
		w, err := c.startWire(filepath.Join(c.sockets, ".s.PGSQL."+port), behind)
		if err != nil {
			return "", err
		}
		n.commits, n.database = append(n.commits, commits), append(n.database, w)
		folders, ports = append(folders, c.sockets), append(ports, port)
	}
	return fmt.Sprintf("postgres://postgres@/%s?host=%s&port=%s&sslmode=disable",
		database, url.QueryEscape(strings.Join(folders, ",")), strings.Join(ports, ",")), nil
}

func (c *Cluster) killPostgres(ctx context.Context, lasts time.Duration) error {
	if err := c.primary.Kill(); err != nil {
		return err
	}
	wait.Pause(ctx, lasts)
	return c.primary.Restart(ctx)
}

func (c *Cluster) freezePostgres(ctx context.Context, lasts time.Duration) error {
	defer c.primary.Thaw()
	err := c.primary.Freeze()
	if err == nil {
		wait.Pause(ctx, lasts)
	}
	return err
}

func (c *Cluster) stopStandby(ctx context.Context, lasts time.Duration) error {
	if err := c.standby.Halt(ctx); err != nil {
		return err
	}
	wait.Pause(ctx, lasts)
	return c.standby.Restart(ctx)
}

// failOverBehind creates commits that only the primary has, and then kills the primary. The servers
// must not have acknowledged any of those commits.
func (c *Cluster) failOverBehind(ctx context.Context, lasts time.Duration) error {
	if err := c.standby.Halt(ctx); err != nil {
		return err
	}
	for until := time.Now().Add(lasts); time.Now().Before(until) && wait.Pause(ctx, 100*time.Millisecond); {
		if err := c.primary.CancelReplicationWaits(ctx); err != nil {
			return err
		}
	}
	killed := c.primary.Kill()
	if err := errors.Join(killed, c.standby.Restart(ctx)); err != nil {
		return err
	}
	return c.changeRoles(ctx)
}

func (c *Cluster) failOver(ctx context.Context, lasts time.Duration) error {
	if err := c.primary.Kill(); err != nil {
		return err
	}
	wait.Pause(ctx, lasts)
	return c.changeRoles(ctx)
}

// switchOver leaves the old primary up and read-only for a while, with its connections open.
func (c *Cluster) switchOver(ctx context.Context, lasts time.Duration) error {
	old := c.primary
	if err := old.Set(ctx, "default_transaction_read_only", "on"); err != nil {
		return err
	}
	// A commit that is still under way can no longer be confirmed once the standby has left.
	if err := c.standby.Promote(ctx); err != nil {
		return err
	}
	wait.Pause(ctx, lasts)
	c.primary, c.standby = c.standby, old
	return old.Follow(ctx, c.primary)
}

// changeRoles promotes the standby, and rebuilds the dead primary as its standby.
func (c *Cluster) changeRoles(ctx context.Context) error {
	if err := c.standby.Promote(ctx); err != nil {
		return err
	}
	c.primary, c.standby = c.standby, c.primary
	return c.standby.Follow(ctx, c.primary)
}
