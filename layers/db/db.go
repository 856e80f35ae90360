// Package db is the database layer. It takes calls of stored procedures from a
// queue, lets many of them share a commit, and answers each exactly once. It
// wraps every write in its player's epoch check and a once-only receipt.
//
// Three kinds of goroutine share no state but what they hand one another:
//
//   - the dispatcher owns every call that waits, and decides what runs when;
//   - each worker owns one connection, and the batch that it was handed;
//   - the watcher owns one connection, finds the primary, judges whether it is up
//     and whether it has gone back in time, and prunes receipts.
package db

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// maxTimeout keeps a timeout within what PostgreSQL accepts.
const maxTimeout = 24 * time.Hour

// Config is what a Layer needs. Only Name, Stubs, Reserved, Log and Metrics may be left out.
type Config struct {
	URL  string // the connection string
	Name string // the connections' application_name
	// Workers is the most shared commits in flight. The layer opens up to twice
	// as many connections, as it needs them, and one to watch the database.
	Workers                int
	StatementTimeout       time.Duration // how long one call may run
	LockTimeout            time.Duration // how long one call may wait for a lock
	IdleTransactionTimeout time.Duration // how long a frozen process keeps its locks
	KeepReceipts           time.Duration // how long a resend gets the first outcome
	Stubs                  []Stubs       // the game's; the layer adds the framework's
	// Reserved names routines, such as lamina.hold_lease, whose calls get a further
	// connection, which is opened at the start and serves nothing else.
	Reserved []string
	Log      zerolog.Logger
	Metrics  prometheus.Registerer
}

// Stubs stands for a package that sqlgen wrote, which the layer checks against the database at its start.
type Stubs struct {
	Verify func(context.Context, *pgx.Conn) error // the package's function of that name
}

func (c Config) check() error {
	if c.URL == "" {
		return errors.New("no connection string is set")
	}
	if c.Workers < 1 {
		return fmt.Errorf("the number of workers is %d, and must be at least 1", c.Workers)
	}
	for _, timeout := range []time.Duration{c.StatementTimeout, c.LockTimeout, c.IdleTransactionTimeout} {
		if timeout < time.Millisecond || timeout > maxTimeout {
			return fmt.Errorf("the statement, lock and idle transaction timeouts must be from 1ms to 24h, and one is %v", timeout)
		}
	}
	if c.KeepReceipts <= 0 {
		return fmt.Errorf("the time to keep receipts is %v, and must be positive", c.KeepReceipts)
	}
	return nil
}

// A Layer is a running database layer. Its methods are safe on any goroutine.
type Layer struct {
	watcher *watcher
	stop    func()
}

// Start connects, checks every stub against the database, and begins to serve
// calls. ctx bounds only the start. It fails if the database is out of reach.
func Start(ctx context.Context, config Config, calls *queue.Queue[*queue.Call]) (*Layer, error) {
	life, end := context.WithCancel(context.Background())
	layer, err := start(ctx, life, end, config, calls)
	if err != nil {
		end()
		return nil, fmt.Errorf("database: %w", oneLine{err})
	}
	return layer, nil
}

func start(ctx, life context.Context, end func(), config Config, calls *queue.Queue[*queue.Call]) (*Layer, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	dialer, err := newDialer(life, config)
	if err != nil {
		return nil, err
	}
	if err := dialer.verify(ctx); err != nil {
		return nil, err
	}
	metrics := newMetrics(calls)
	watcher := newWatcher(life, config, dialer, metrics)
	if err := watcher.start(ctx); err != nil {
		return nil, err
	}
	if err := metrics.register(config.Metrics); err != nil {
		return nil, err
	}

	dispatcher := newDispatcher(config, calls, watcher, metrics)
	// An outage fails thousands of calls for one reason.
	config.Log = config.Log.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Minute})
	var running sync.WaitGroup
	hire := func(reserved bool) *worker {
		w := &worker{config: config, watcher: watcher, reserved: reserved, batches: make(chan *batch, 1), finished: dispatcher.finished}
		running.Go(func() { w.run(metrics) })
		return w
	}
	for range 2 * config.Workers {
		dispatcher.idle = append(dispatcher.idle, hire(false))
	}
	if len(config.Reserved) > 0 {
		dispatcher.reserve = hire(true)
	}
	running.Go(watcher.run)
	running.Go(func() { dispatcher.run(life) })
	return &Layer{watcher: watcher, stop: sync.OnceFunc(func() {
		up := watcher.uptime()
		wasUp := up.Err() == nil
		calls.Close()
		end()
		running.Wait()
		if wasUp {
			watcher.witness.retire(up.host)
		}
		metrics.unregister(config.Metrics)
	})}, nil
}

// Available reports whether the database could take writes when it was last asked.
func (l *Layer) Available() bool { return l.Trouble() == "" }

// Trouble says in a few words why the database cannot take writes, or is empty if it can.
func (l *Layer) Trouble() string {
	if l.watcher.life.Err() != nil {
		return outOfReach
	}
	return l.watcher.health.trouble()
}

// Stop closes the queue and the connections. It waits for the database for half a second at most.
// Calls that are left get UNAVAILABLE, or OUTCOME_UNKNOWN if their commit was sent.
func (l *Layer) Stop() { l.stop() }

// oneLine joins the lines of an error that has one for each address or stub.
type oneLine struct{ error }

func (e oneLine) Unwrap() error { return e.error }

func (e oneLine) Error() string {
	lines := strings.Split(e.error.Error(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.ReplaceAll(strings.Join(lines, "; "), ":; ", ": ")
}
