package chaos

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/database/postgres"
	"github.com/lamina-mmo/lamina/internal/harness/launcher"
	"github.com/lamina-mmo/lamina/internal/harness/wire"
)

// Options describe a run.
type Options struct {
	Seed     uint64
	Duration time.Duration
	Servers  int       // if not 0, it takes the place of the number that the seed picks
	Replica  bool      // PostgreSQL has a synchronous standby
	Settings []string  // KEY=VALUE, over what the seed picks
	Out      io.Writer // gets the timeline
}

// A Cluster is the processes and the wires of one run.
type Cluster struct {
	Options
	// Dir holds the logs, the timeline, the nodes' settings and the database.
	Dir string

	plan             plan
	settings         settings.Settings // those that all nodes share
	timeline         timeline
	hosts            []*postgres.Server // in the order of the nodes' URLs
	primary, standby *postgres.Server   // only the PostgreSQL fault that is running changes them
	sockets          string
	layout           *launcher.Cluster
	centers, servers []*node // the nodes of layout
	undo             []func()
	faults           atomic.Int64
	mended           sync.Map // by target, the time at which its last fault was undone; the zero time during a fault

	mu       sync.Mutex
	fenced   []fenced
	failures []error
}

// Start returns a cluster that is ready. If it fails, nothing is left.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	c := &Cluster{Options: options, plan: newPlan(options.Seed, options.Duration, options.Replica, options.Servers)}
	// A mistyped setting is found before anything starts.
	c.settings, err = c.load("database.url=postgres://pending", "cluster.secret="+rand.Text())
	if err != nil {
		return nil, err
	}
	if err := c.start(ctx); err != nil {
		c.Stop(false)
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.Dir, err = os.MkdirTemp("", fmt.Sprintf("lamina-chaos-%d-", c.Seed)); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(c.Dir, "timeline.txt"))
	if err != nil {
		return err
	}
	c.atStop(func() { _ = file.Close() })
	c.timeline.out = io.MultiWriter(file, c.Out)
	c.Note("seed %d: %d centers, %d servers, %s", c.Seed, centers, c.plan.servers, strings.Join(slices.Concat(c.plan.settings, c.Settings), " "))

	c.Note("each way takes %v between a server and NATS, and %v to the database", c.plan.toNATS, c.plan.toDatabase)
	if err := c.startPostgres(ctx); err != nil {
		return err
	}
	if err := c.layOut(); err != nil {
		return err
	}
	for _, n := range c.nodes() {
		if err := n.Start(); err != nil {
			return err
		}
		c.atStop(func() { n.Kill() })
	}
	if err := c.AwaitWhole(ctx); err != nil {
		return err
	}
	// The delay is added only now, because the migrations take a round trip for each statement.
	for _, n := range c.nodes() {
		for _, w := range n.database {
			w.SetDistance(c.plan.toDatabase)
		}
		for _, w := range n.nats {
			w.SetDistance(c.plan.toNATS)
		}
	}
	return nil
}

// layOut gives each node its addresses, its wires and its file of settings.
func (c *Cluster) layOut() (err error) {
	c.layout, err = launcher.LayOut(c.Dir, centers, c.plan.servers)
	if err != nil {
		return err
	}
	for _, n := range c.layout.Centers {
		c.centers = append(c.centers, &node{Node: n})
	}
	for _, n := range c.layout.Servers {
		server := &node{Node: n}
		c.servers = append(c.servers, server)
		if err := c.wireServer(server); err != nil {
			return err
		}
	}
	secret := "cluster.secret=" + rand.Text()
	for _, n := range c.nodes() {
		databaseURL, err := c.wireDatabase(n)
		if err != nil {
			return err
		}
		n.Set(secret, "database.url="+databaseURL, "database.migrate=true", "cluster.external=false")
		s, err := c.load(n.Settings...)
		if err != nil {
			return err
		}
		if err := n.WriteConfig(filepath.Join(c.Dir, n.ID+".toml"), s); err != nil {
			return err
		}
	}
	return nil
}

// wireServer puts wires between a game server and each center, and between it and its clients.
func (c *Cluster) wireServer(server *node) (err error) {
	var links []string
	for _, center := range c.centers {
		w, err := c.startWire("127.0.0.1:0", center.Addr)
		if err != nil {
			return err
		}
		server.nats, links = append(server.nats, w), append(links, w.Addr)
	}
	server.clients, err = c.startWire("127.0.0.1:0", server.Addr)
	if err != nil {
		return err
	}
	server.Set(launcher.LinkSetting(links), "server.public="+server.clients.Addr)
	return nil
}

// load returns the settings of a node. The user's override the seed's, and those of the layout override both.
func (c *Cluster) load(layout ...string) (settings.Settings, error) {
	usual := []string{
		fmt.Sprint("placement.min_active=", c.plan.servers), "limits.exempt=127.0.0.0/8",
		"server.move_timeout=2s", "server.drain_timeout=3s", "server.stop_timeout=3s",
	}
	return settings.Load("", nil, slices.Concat(usual, c.plan.settings, c.Settings, layout))
}

func (c *Cluster) startWire(addr, target string) (*wire.Wire, error) {
	w, err := wire.Start(addr, target)
	if err == nil {
		c.atStop(w.Close)
	}
	return w, err
}

func (c *Cluster) nodes() []*node { return slices.Concat(c.centers, c.servers) }

// Addrs returns where robots connect.
func (c *Cluster) Addrs() (addrs []string) {
	for _, n := range c.servers {
		addrs = append(addrs, n.clients.Addr)
	}
	return addrs
}

func (c *Cluster) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures = append(c.failures, err)
}

// Err returns what went wrong with the nodes themselves, their logs included.
func (c *Cluster) Err() error {
	errs := slices.Clone(c.failures)
	for _, n := range c.nodes() {
		errs = append(errs, n.CheckAlive(), n.checkLog())
	}
	return errors.Join(errs...)
}

// SaveMetrics writes the metrics of each node that answers to a file beside its log.
func (c *Cluster) SaveMetrics(ctx context.Context) {
	for _, n := range c.nodes() {
		if page, err := n.Page(ctx, "/metrics"); err == nil {
			_ = os.WriteFile(filepath.Join(c.Dir, n.ID+".metrics"), []byte(page), 0o600) // They are only an aid.
		}
	}
}

func (c *Cluster) atStop(undo func()) { c.undo = append(c.undo, undo) }

// Stop ends all that was started, and removes Dir unless it is to be kept.
func (c *Cluster) Stop(keep bool) {
	for _, undo := range slices.Backward(c.undo) {
		undo()
	}
	if !keep {
		_ = os.RemoveAll(c.Dir) // It is in the system's temporary folder.
	}
}
