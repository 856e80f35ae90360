// Package clustertest runs whole clusters for tests: real processes, a real
// PostgreSQL, and players that speak raw frames.
//
// Each node is the test binary run again as the lamina command, so -race covers
// the servers too, and a test can bring a game of its own. Start, stop and break
// nodes from the goroutine of the test that made the cluster. What takes a
// testing.TB may also be used by its subtests.
package clustertest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/lamina-mmo/lamina/cli"
	"github.com/lamina-mmo/lamina/internal/base/socketdir"
	"github.com/lamina-mmo/lamina/internal/harness/launcher"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/migrations"
	"github.com/lamina-mmo/lamina/server"
)

const (
	// Secret is every cluster's cluster.secret.
	Secret = "the-secret-of-a-test-cluster"
	// patience bounds every wait. Only a failing test waits this long.
	patience = 45 * time.Second
	// nodeVariable tells the test binary to be a node.
	nodeVariable = "CLUSTERTEST_NODE"
)

// These are global because TestMain has no other way to reach the tests.
var (
	migrated pgtest.Template
	tested   server.Game
)

// Main is the body of a TestMain whose clusters run game.
func Main(m *testing.M, game server.Game) {
	Prepare(game)
	pgtest.Main(m, goleak.IgnoreCurrent()) // importing gnet starts a pool
}

// Prepare is Main without running the tests. In a node's process it does not return.
func Prepare(game server.Game) {
	if os.Getenv(nodeVariable) != "" {
		cli.Main(game)
		os.Exit(0)
	}
	tested = game
	migrated.Prepare = func(url string) error {
		_, err := migrations.Up(context.Background(), url, migrations.Framework(), game.MigrationSet())
		return err
	}
}

// newDatabase returns the URL of a new, migrated database.
func newDatabase(t testing.TB) string {
	t.Helper()
	if migrated.Prepare == nil {
		t.Fatal("no game to test: call gametest.Main(m, game) from TestMain")
	}
	return migrated.URL(t)
}

// Shards returns how many shards the game servers have: 1, or what CLUSTERTEST_SHARDS says.
func Shards() int {
	shards, _ := strconv.Atoi(os.Getenv("CLUSTERTEST_SHARDS"))
	return max(1, shards)
}

// Options adjust a cluster. The zero value gives a center and two game servers.
type Options struct {
	Servers      int
	Centers      int
	ExternalNATS bool     // run a NATS cluster in the test, in place of the centers' own
	Set          []string // KEY=VALUE settings for every node
	DatabaseURL  string   // by default, a new, migrated database on the shared PostgreSQL
}

// A Cluster is the nodes of one test. They are killed when it ends.
type Cluster struct {
	Center  *Member // the first of Centers
	Centers []*Member
	NATS    []string // the addresses of the NATS servers, embedded or external
	Servers []*Member
	Database

	t      testing.TB
	dir    string
	layout *launcher.Cluster
	shared []string // every node's settings
}

// Start returns a cluster that is ready.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	c := New(t, options)
	c.Start()
	return c
}

// New lays out a cluster and starts nothing, so that nodes can be set apart.
func New(t testing.TB, options Options) *Cluster {
	t.Helper()
	if options.DatabaseURL == "" {
		options.DatabaseURL = newDatabase(t)
	}
	dir, err := socketdir.Make(filepath.Join(t.TempDir(), "run"))
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	layout, err := launcher.LayOut(dir, max(1, options.Centers), 0)
	check(t, err)

	c := &Cluster{t: t, dir: dir, layout: layout, Database: Database{options.DatabaseURL}}
	c.shared = []string{"cluster.secret=" + Secret, "database.url=" + c.DatabaseURL, "database.workers=2", "user.shards=" + fmt.Sprint(Shards())}
	if options.ExternalNATS {
		c.startNATS()
		c.shared = append(c.shared, "cluster.external=true", launcher.LinkSetting(c.NATS))
	}
	c.shared = slices.Concat(c.shared, manyLogins, options.Set)
	for _, n := range layout.Centers {
		c.Centers = append(c.Centers, c.adopt(n))
		if !options.ExternalNATS {
			c.NATS = append(c.NATS, n.Addr)
		}
	}
	c.Center = c.Centers[0]
	for range cmp.Or(options.Servers, 2) {
		c.AddServer()
	}
	return c
}

// AddServer lays out one more game server, and does not start it.
func (c *Cluster) AddServer() *Member {
	n, err := c.layout.AddServer()
	check(c.t, err)
	m := c.adopt(n)
	c.Servers = append(c.Servers, m)
	return m
}

// Start starts every node, and waits until the cluster is ready.
func (c *Cluster) Start() {
	c.t.Helper()
	for _, m := range slices.Concat(c.Centers, c.Servers) {
		m.Start()
	}
	c.WaitReady()
}

// WaitReady waits until the running nodes are ready and hear one another.
func (c *Cluster) WaitReady() {
	c.t.Helper()
	runs := func(m *Member) bool { return m.running }
	running := launcher.Cluster{Centers: nodesOf(c.Centers, runs), Servers: nodesOf(c.Servers, runs)}
	check(c.t, running.AwaitJoined(context.Background(), patience))
}

func nodesOf(all []*Member, wanted func(*Member) bool) (nodes []*launcher.Node) {
	for _, m := range all {
		if wanted(m) {
			nodes = append(nodes, m.Node)
		}
	}
	return nodes
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until done reports true, and fails the test if it never does.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(40 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// manyLogins lets a test make any number of accounts and logins from its one address, unless it sets these itself.
var manyLogins = []string{"limits.address_accounts=0", "limits.address_hashes=0", "limits.account_logins=0"}
