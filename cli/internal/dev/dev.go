// Package dev runs a whole cluster on one machine: PostgreSQL, centers and game
// servers, each a child process. The goroutine that calls Run starts and stops
// them, and replaces the servers when the game's source changes; others only relay their logs, report their deaths, serve the game's page
// and walk the robots.
package dev

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/lockfile"
	"github.com/lamina-mmo/lamina/internal/base/logging"
	"github.com/lamina-mmo/lamina/internal/base/progress"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/base/socketdir"
	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	"github.com/lamina-mmo/lamina/server"
)

// These keep the nodes' pools within the private PostgreSQL's connections.
const maxServers, maxCenters = 20, 5

// Options are the flags of `lamina dev`, and the game.
type Options struct {
	Dir         string   `default:".lamina" help:"Keeps the database, the nodes' settings and cluster.json."`
	Servers     int      `default:"2" help:"The number of game servers, up to 20."`
	Passive     int      `help:"How many of the servers, the last ones, start passive."`
	Centers     int      `default:"1" help:"The number of centers, up to 5. One leads."`
	Robots      int      `help:"How many robots wander in the world, up to 200."`
	Port        int      `default:"7000" help:"The first game server's port, from which the others follow. 0 picks free ports."`
	DatabaseURL string   `placeholder:"URL" help:"Use this database instead of a private PostgreSQL."`
	Config      string   `placeholder:"FILE" help:"A TOML file of settings for every node. Its addresses, ids and database are passed over."`
	Set         []string `placeholder:"KEY=VALUE" sep:"none" help:"A setting for every node. Repeatable."`
	Watch       bool     `help:"When a file of the game is saved, generate, build and replace the servers. Players stay connected."`

	Game server.Game `kong:"-" json:"-"`
}

func (o Options) check() error {
	switch highest := maxPort - routeOffset - maxCenters; {
	case o.Dir == "":
		return errors.New("--dir must name a folder")
	case o.Servers < 1 || o.Servers > maxServers:
		return fmt.Errorf("--servers must be from 1 to %d, not %d", maxServers, o.Servers)
	case o.Passive < 0 || o.Passive >= o.Servers:
		return fmt.Errorf("--passive must be from 0 to %d, one less than --servers, not %d", o.Servers-1, o.Passive)
	case o.Centers < 1 || o.Centers > maxCenters:
		return fmt.Errorf("--centers must be from 1 to %d, not %d", maxCenters, o.Centers)
	case o.Robots < 0 || o.Robots > maxRobots:
		return fmt.Errorf("--robots must be from 0 to %d, not %d", maxRobots, o.Robots)
	case o.Port < 0 || o.Port > highest:
		return fmt.Errorf("--port must be from 0 to %d, not %d", highest, o.Port)
	case o.DatabaseURL != "":
		if err := settings.CheckDatabaseURL(o.DatabaseURL); err != nil {
			return fmt.Errorf("--database-url %w", err)
		}
	}
	return nil
}

// cluster is one run of `lamina dev`.
type cluster struct {
	Options
	shared   settings.Settings // What all nodes have in common.
	log      zerolog.Logger
	ports    *ports
	ca       string // the certificate that dev made, if it did
	consoles string // The folder of the console sockets.
	undo     []func() error

	page             pageFiles
	centers, servers []*node
	spare            *node // takes the players while the only server is replaced; nil if that is not needed
	published        devcluster.Cluster
}

// Run starts the cluster, and stops it when ctx ends.
func Run(ctx context.Context, options Options) (err error) {
	if err := options.check(); err != nil {
		return err
	}
	c := &cluster{Options: options}
	if c.shared, _, err = options.checkGame(); err != nil {
		return err
	}
	c.log = logging.New(c.shared.Log, os.Stderr).With().Str(processField, "dev").Logger()
	var w *watcher
	if c.Watch {
		if w, err = c.newWatcher(); err != nil {
			return err
		}
	}

	if err = c.start(ctx); err == nil {
		if w != nil {
			w.run(ctx)
		}
		<-ctx.Done()
		c.log.Info().Msg("stopping")
	} else if ctx.Err() != nil {
		err = nil // Ctrl-C during the start is no failure.
	}
	// The reverse order lets game servers save while the center and the database are up.
	for _, undo := range slices.Backward(c.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

// checkGame reads the settings, and finds the mistakes in the game's own settings and data before any node starts.
// It also returns the version of that data.
func (o Options) checkGame() (s settings.Settings, data string, err error) {
	if s, err = sharedSettings(o.Config, o.Set, o.Servers-o.Passive); err != nil {
		return s, "", err
	}
	role, err := server.RoleOf(o.Game, s)
	if err == nil && role.Game.Data != nil {
		data = role.Game.Data.Version()
	}
	return s, data, err
}

// step tells the user what is being done, if that takes a while.
func (c *cluster) step(doing string) (done func()) { return progress.Step(c.say, doing) }

func (c *cluster) say(message string) { c.log.Info().Msg(message) }

func (c *cluster) atStop(undo func() error) { c.undo = append(c.undo, undo) }

func (c *cluster) start(ctx context.Context) (err error) {
	if err := c.claimDir(); err != nil {
		return err
	}
	if c.ports, err = reservePorts(c.Port, c.Servers, c.Centers); err != nil {
		return err
	}
	defer c.ports.release()
	page, err := c.reservePage()
	if err != nil {
		return err
	}
	if err := c.joinSettings(); err != nil {
		return err
	}
	if err := c.keepCertificate(); err != nil {
		return err
	}
	if err := c.openDatabase(ctx); err != nil {
		return err
	}
	c.ports.release()
	if err := c.startNodes(ctx); err != nil {
		return err
	}
	servers := entries(c.servers)
	if err := c.startRobots(ctx, servers); err != nil {
		return err
	}
	c.published = devcluster.Cluster{
		PID: os.Getpid(), DatabaseURL: c.shared.Database.URL, Page: c.servePage(page, servers), AdminToken: c.shared.Admin.Token, CA: c.ca,
	}
	if err := c.publish(); err != nil {
		return err
	}
	c.atStop(func() error { return devcluster.Remove(c.Dir) })
	_, err = fmt.Print(c.welcome(c.published))
	return err
}

// claimDir keeps a second run out of the folder, and clears what a killed one left.
func (c *cluster) claimDir() (err error) {
	if c.Dir, err = filepath.Abs(c.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(c.Dir, 0o755); err != nil {
		return fmt.Errorf("--dir: %w", err)
	}
	lock, err := lockfile.Take(filepath.Join(c.Dir, "dev.lock"))
	if errors.Is(err, lockfile.ErrHeld) {
		return fmt.Errorf("another lamina dev is already running in %s: stop it, or choose another --dir", c.Dir)
	}
	if err != nil {
		return fmt.Errorf("--dir: %w", err)
	}
	c.atStop(lock.Close)
	if c.consoles, err = socketdir.Make(filepath.Join(c.Dir, "sockets")); err != nil {
		return err
	}
	c.atStop(func() error { return os.RemoveAll(c.consoles) })
	return devcluster.Remove(c.Dir)
}

// publish writes cluster.json, with the nodes as they are now.
func (c *cluster) publish() error {
	c.published.Centers, c.published.Servers = entries(c.centers), entries(c.servers)
	return devcluster.Write(c.Dir, c.published)
}
