// Package db is the database layer. It takes calls of stored procedures from a
// queue, lets many of them share a commit, and answers each exactly once. It
// wraps every write in its player's epoch check and a once-only receipt.
//
// Three kinds of goroutine share no state but what they hand one another:
//
//   - the dispatcher owns every call that waits, and decides what runs when;
//   - each worker owns one connection, and the batch that it was handed;
//   - the watcher owns one connection, judges whether the database is up, and
//     prunes receipts.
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

// Config is what a Layer needs. Only Name, Stubs, Log and Metrics may be left out.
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
	Log                    zerolog.Logger
	Metrics                prometheus.Registerer
}

// Stubs holds the two package-level functions of a package that sqlgen wrote.
type Stubs struct {
	RegisterTypes func(context.Context, *pgx.Conn) error
	Verify        func(context.Context, *pgx.Conn) error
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
// calls. ctx bounds only the start.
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
	if err := metrics.register(config.Metrics); err != nil {
		return nil, err
	}

	watcher := newWatcher(life, config, dialer, metrics)
	dispatcher := newDispatcher(config, calls, watcher, metrics)
	var running sync.WaitGroup
	for range 2 * config.Workers {
		w := newWorker(config, dialer, dispatcher.finished)
		dispatcher.idle = append(dispatcher.idle, w)
		running.Go(func() { w.run(metrics) })
	}
	running.Go(watcher.run)
	running.Go(func() { dispatcher.run(life) })
	return &Layer{watcher: watcher, stop: sync.OnceFunc(func() {
		calls.Close()
		end()
		running.Wait()
		metrics.unregister(config.Metrics)
	})}, nil
}

// Available reports whether the database answered when it was last asked.
func (l *Layer) Available() bool { return l.watcher.uptime().Err() == nil }

// Stop closes the queue and the connections, without waiting for the database.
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
