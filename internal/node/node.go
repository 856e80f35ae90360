// Package node assembles what a game server and a center have in common: the
// queues, the database layer, the cluster link, the user layer and the admin
// port. One goroutine starts, runs and closes a Node.
package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/progress"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/jobs"
	"github.com/lamina-mmo/lamina/internal/node/tables"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/network/link"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/migrations"
)

// queueLimit is the length of the queues to and from the network layer. A full
// one gives clients BUSY, and drops messages, which are then sent again.
const queueLimit = 1 << 16

// A Role is what sets one node apart from another.
type Role struct {
	ID     string
	Center bool
	Shards int                        // of its user layer; 0 is 1
	Admin  string                     // the admin port's address
	Build  string                     // see build.Name
	Game   *Game                      // nil for a center
	NATS   nats.InProcessConnProvider // a center's embedded server
	// Load, if set, uses [Read] to fetch what the node needs before it joins the cluster.
	Load func(context.Context, *Node) error
}

// A Game is what a game server has of its game, besides the code that registers.
type Game struct {
	Migrations migrations.Set
	Stubs      []db.Stubs
	Settings   any              // a pointer to its own struct, or nil
	Data       *tables.Follower // nil if it has none
}

// A Node is a running process of the cluster.
type Node struct {
	Metrics  *prometheus.Registry
	Arrivals []*queue.Queue[queue.Arrival] // by shard
	Jobs     *jobs.Runner                  // of the first shard; nil until StartSharedState

	role       Role
	fakeClock  bool
	settings   settings.Settings
	log        zerolog.Logger
	calls      *queue.Queue[*queue.Call]
	messages   *queue.Queue[queue.Message]
	deliveries []*queue.Queue[queue.Delivery]

	starting *starting
	admin    net.Listener
	database *db.Layer
	link     *link.Link
	outputs  []*queue.Queue[*queue.Output]
	shard    *engine.Shard
	pages    *http.ServeMux
	figures  []figure
	closers  []func()
	atExit   []func() error

	closeAdmin func()
}

// Start opens the admin port, the database and the link. It waits for a database that is away,
// and calls role.Load before it opens the link.
func Start(ctx context.Context, role Role, s settings.Settings, log zerolog.Logger) (*Node, error) {
	n := newNode(role, s, log)
	return n.start(ctx, n.listenAdmin, n.awaitDatabase, n.load, n.startLink)
}

func (n *Node) load(ctx context.Context) error {
	if n.role.Load == nil {
		return nil
	}
	return n.role.Load(ctx, n)
}

func newNode(role Role, s settings.Settings, log zerolog.Logger) *Node {
	n := &Node{
		Metrics: prometheus.NewRegistry(),
		role:    role, settings: s, log: log,
		starting: newStarting(),
		pages:    http.NewServeMux(),
		calls:    queue.New[*queue.Call](s.Database.Queue),
		messages: queue.New[queue.Message](queueLimit),
	}
	for range max(1, role.Shards) {
		n.Arrivals = append(n.Arrivals, queue.New[queue.Arrival](queueLimit))
		n.deliveries = append(n.deliveries, queue.New[queue.Delivery](queueLimit))
	}
	return n
}

func (n *Node) start(ctx context.Context, steps ...func(context.Context) error) (*Node, error) {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			n.Close()
			return nil, err
		}
	}
	return n, nil
}

// Game returns what the node has of its game, or nil on a center.
func (n *Node) Game() *Game { return n.role.Game }

func (n *Node) migrate(ctx context.Context) error {
	sets, url := []migrations.Set{migrations.Framework()}, n.settings.Database.URL
	if n.role.Game != nil {
		sets = append(sets, n.role.Game.Migrations)
	}
	if !n.settings.Database.Migrate {
		return migrations.CheckGame(ctx, url, sets[len(sets)-1].Game)
	}
	say := func(message string) {
		n.starting.waitFor("migrating the database")
		n.log.Warn().Msg(message)
	}
	defer progress.Step(say, "applying migrations")()
	applied, err := migrations.UpNotifying(ctx, url, say, sets...)
	if len(applied) > 0 {
		n.log.Info().Int("count", len(applied)).Msg("applied migrations")
	}
	return err
}

func (n *Node) startDatabase(ctx context.Context) (err error) {
	s := n.settings.Database
	var reserved []string
	var stubs []db.Stubs
	application := "lamina " + n.role.ID
	if game := n.role.Game; game != nil {
		stubs = game.Stubs
		if application, err = game.Migrations.ApplicationName(n.role.ID); err != nil {
			return err
		}
	}
	if n.role.Center {
		// A center must be able to lead when the database has no connections left.
		name, _ := procs.HoldLease{}.Routine()
		reserved = append(reserved, name)
	}
	n.database, err = db.Start(ctx, db.Config{
		URL: s.URL, Name: application, Workers: s.Workers,
		StatementTimeout: s.StatementTimeout, LockTimeout: s.LockTimeout, IdleTransactionTimeout: s.IdleTransactionTimeout,
		KeepReceipts: s.KeepReceipts, Stubs: stubs, Reserved: reserved, Log: n.log, Metrics: n.Metrics,
	}, n.calls)
	if err == nil {
		n.OnClose(n.database.Stop)
	}
	return err
}

// errStuck ends a stop when game code never gives the loop back.
var errStuck = errors.New("stopped without saving any more players: a handler is blocking the user layer")

// Run runs the user layer until ctx has ended and every player is saved. Once the layer is running,
// it calls prepare, if set. The admin port reports the node as starting until prepare has succeeded.
func (n *Node) Run(ctx context.Context, prepare func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stopped := make(chan error, 1)
	go func() {
		stopped <- n.shard.Run(ctx)
		stop() // the layer may have stopped by itself
	}()

	var failure error
	if prepare != nil {
		if err := prepare(ctx); err != nil && ctx.Err() == nil {
			failure = fmt.Errorf("starting: %w", err)
			stop()
		}
	}
	// If the start failed or was interrupted, /readyz must stay at 503 until the process exits.
	if ctx.Err() == nil {
		n.serveAdmin()
	} else {
		n.starting.waitFor("the start has been given up")
	}
	<-ctx.Done()
	n.log.Info().Msg("stopping")
	select {
	case err := <-stopped:
		return errors.Join(failure, err, n.ExitError())
	case <-time.After(n.settings.Server.LongestStop()):
		return errStuck
	}
}

// AtExit has Run call fn once the user layer has stopped. An error sets the exit status.
func (n *Node) AtExit(fn func() error) { n.atExit = append(n.atExit, fn) }

// ExitError calls the functions given to AtExit, and joins their errors.
func (n *Node) ExitError() error {
	var failures []error
	for _, fn := range n.atExit {
		failures = append(failures, fn())
	}
	return errors.Join(failures...)
}

// OnClose adds to what Close does.
func (n *Node) OnClose(fn func()) { n.closers = append(n.closers, fn) }

// Close stops the parts in the reverse order of starting.
func (n *Node) Close() {
	for _, fn := range slices.Backward(n.closers) {
		fn()
	}
}
