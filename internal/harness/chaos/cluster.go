package chaos

import (
	"cmp"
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
	"github.com/lamina-mmo/lamina/internal/harness/wire"
)

// Options describe a run.
type Options struct {
	Seed     uint64
	Duration time.Duration
	Replica  bool      // PostgreSQL has a synchronous standby
	Settings []string  // KEY=VALUE, over what the seed picks
	Out      io.Writer // gets the timeline
}

// A Cluster is the processes and the wires of one run.
type Cluster struct {
	Options
	// Dir holds the logs, the timeline, the members' settings and the database.
	Dir string

	plan             plan
	timeline         timeline
	hosts            []*postgres.Server // in the order of the members' URLs
	primary, standby *postgres.Server   // only the fault whose turn it is changes them
	sockets          string
	centers, servers []*member
	undo             []func()
	faults           atomic.Int64

	mu       sync.Mutex
	fenced   []fenced
	failures []error
}

// Start returns a cluster that is ready. If it fails, nothing is left.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	c := &Cluster{Options: options, plan: newPlan(options.Seed, options.Duration, options.Replica)}
	// A mistyped setting is found before anything starts.
	if _, err := c.load("database.url=postgres://pending", "cluster.secret="+rand.Text()); err != nil {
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
	for _, m := range c.members() {
		if err := m.start(); err != nil {
			return err
		}
		c.atStop(func() { m.process.Kill() })
	}
	if err := c.AwaitWhole(ctx); err != nil {
		return err
	}
	// The delay is added only now, because the migrations take a round trip for each statement.
	for _, m := range c.members() {
		for _, w := range m.database {
			w.SetDistance(c.plan.toDatabase)
		}
		for _, w := range m.nats {
			w.SetDistance(c.plan.toNATS)
		}
	}
	return nil
}

// layOut gives each member its addresses, its wires and its file of settings.
func (c *Cluster) layOut() (err error) {
	free := func() string {
		addr, failure := wire.FreeAddr()
		err = cmp.Or(err, failure)
		return addr
	}
	add := func(role string, n int) *member {
		id := fmt.Sprintf("%s-%d", role, n+1)
		base := filepath.Join(c.Dir, id)
		return &member{role: role, id: id, addr: free(), admin: free(), config: base + ".toml", log: base + ".log"}
	}
	var routes, direct []string
	for i := range centers {
		c.centers = append(c.centers, add("center", i))
		routes, direct = append(routes, free()), append(direct, c.centers[i].addr)
	}
	for i := range c.plan.servers {
		c.servers = append(c.servers, add("server", i))
	}
	secret := "cluster.secret=" + rand.Text()
	for i, m := range c.centers {
		err = cmp.Or(err, c.configure(m, direct, secret, "center.listen_routes="+routes[i], "center.peers="+strings.Join(routes, ",")))
	}
	for _, m := range c.servers {
		var wired []string
		for _, center := range c.centers {
			w, err := c.startWire("127.0.0.1:0", center.addr)
			if err != nil {
				return err
			}
			m.nats, wired = append(m.nats, w), append(wired, w.Addr)
		}
		if err == nil {
			m.clients, err = c.startWire("127.0.0.1:0", m.addr)
		}
		if err != nil {
			return err
		}
		err = c.configure(m, wired, secret, "server.public="+m.clients.Addr)
	}
	return err
}

func (c *Cluster) configure(m *member, nats []string, own ...string) error {
	databaseURL, err := c.wireDatabase(m)
	if err != nil {
		return err
	}
	s, err := c.load(append(own,
		m.role+".id="+m.id, m.role+".listen="+m.addr, m.role+".admin="+m.admin, "database.url="+databaseURL,
		"database.migrate=true", "cluster.external=false", "cluster.urls=nats://"+strings.Join(nats, ",nats://"))...)
	if err != nil {
		return err
	}
	text, err := settings.Marshal(s)
	return cmp.Or(err, os.WriteFile(m.config, text, 0o600))
}

// load puts the user's settings over the seed's, and the layout over both.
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

func (c *Cluster) members() []*member { return slices.Concat(c.centers, c.servers) }

// Addrs returns where robots connect.
func (c *Cluster) Addrs() (addrs []string) {
	for _, m := range c.servers {
		addrs = append(addrs, m.clients.Addr)
	}
	return addrs
}

func (c *Cluster) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failures = append(c.failures, err)
}

// Err returns what went wrong with the members themselves, their logs included.
func (c *Cluster) Err() error {
	errs := slices.Clone(c.failures)
	for _, m := range c.members() {
		errs = append(errs, m.checkAlive(), m.checkLog())
	}
	return errors.Join(errs...)
}

// SaveMetrics writes those of each member that answers beside its log.
func (c *Cluster) SaveMetrics(ctx context.Context) {
	for _, m := range c.members() {
		if page, err := m.page(ctx, "/metrics"); err == nil {
			_ = os.WriteFile(filepath.Join(c.Dir, m.id+".metrics"), []byte(page), 0o600) // They are only an aid.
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
