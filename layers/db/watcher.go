package db

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lamina-mmo/lamina/internal/procs"
	"github.com/lamina-mmo/lamina/layers/queue"
)

const (
	probeEvery     = 500 * time.Millisecond
	reconnectEvery = 100 * time.Millisecond
	// The database is down when a probe, and then a new connection, each fail
	// or take longer than probeTimeout.
	probeTimeout = 1500 * time.Millisecond
	// choreTimeout is shorter, so that a slow chore ends with an answer.
	choreTimeout = time.Second

	pruneEvery = 10 * time.Second
	pruneChunk = 1000
)

// A watcher is the one judge of whether the database is up. Its probes are
// chores: it ends frozen servers' connections, and prunes receipts.
type watcher struct {
	life    context.Context
	config  Config
	dialer  *dialer
	metrics *metrics

	suspect queue.Bell // rung to have it probe now
	changed queue.Bell // rung when the database goes or returns

	current   atomic.Pointer[context.Context]
	endUptime context.CancelFunc
	conn      *pgx.Conn
	nextPrune time.Time
}

func newWatcher(life context.Context, config Config, dialer *dialer, m *metrics) *watcher {
	w := &watcher{life: life, config: config, dialer: dialer, metrics: m, suspect: queue.NewBell(), changed: queue.NewBell()}
	w.beginUptime()
	return w
}

// uptime returns a context that has ended if the database is down, and ends
// when it goes down. Any goroutine may call it.
func (w *watcher) uptime() context.Context { return *w.current.Load() }

func (w *watcher) beginUptime() {
	ctx, cancel := context.WithCancel(w.life)
	w.endUptime = cancel
	w.current.Store(&ctx)
	w.metrics.up.Set(1)
}

func (w *watcher) run() {
	defer w.disconnect()
	for w.life.Err() == nil {
		err := w.probe()
		if err != nil { // One broken connection is not an outage.
			err = w.probe()
		}
		w.judge(err)
		pause := probeEvery
		if err != nil {
			pause = reconnectEvery
		} else if w.prune() {
			pause = 0
		}
		select {
		case <-time.After(pause):
		case <-w.suspect:
		case <-w.life.Done():
		}
	}
}

func (w *watcher) judge(err error) {
	switch up := w.uptime().Err() == nil; {
	case w.life.Err() != nil:
	case up && err != nil:
		w.config.Log.Error().Err(oneLine{err}).Msg("the database is out of reach")
		w.endUptime()
		w.metrics.up.Set(0)
		w.changed.Ring()
	case !up && err == nil:
		w.config.Log.Info().Msg("the database is back")
		w.beginUptime()
		w.changed.Ring()
	}
}

// probe returns an error if the database does not answer.
func (w *watcher) probe() error {
	if w.conn == nil {
		return w.connect()
	}
	ctx, cancel := context.WithTimeout(w.life, probeTimeout)
	defer cancel()
	ended, err := procs.EndStalledConnections{}.Call(ctx, w.conn)
	if ended > 0 {
		w.config.Log.Warn().Int64("connections", ended).Msg("ended the database connections of a frozen process")
	}
	return w.checkChore("ending stalled connections", err)
}

func (w *watcher) connect() error {
	timeout := probeTimeout
	if w.uptime().Err() != nil {
		timeout = setUpTimeout // Nothing waits for the verdict, so a slow connection will do.
	}
	ctx, cancel := context.WithTimeout(w.life, timeout)
	defer cancel()
	conn, err := w.dialer.dial(ctx)
	if failure := serverError(err); failure != nil && failure.Code == "53300" {
		return nil // It is up but full, and the workers may well have their connections.
	}
	if err != nil {
		return err
	}
	w.conn = conn
	if err = configure(ctx, conn, choreTimeout, choreTimeout, w.config.IdleTransactionTimeout); err != nil {
		w.disconnect()
	}
	return err
}

func (w *watcher) disconnect() {
	if w.conn != nil {
		hangUp(w.conn)
		w.conn = nil
	}
}

// prune deletes one chunk of receipts if it is time to, and reports whether more are due.
func (w *watcher) prune() (more bool) {
	if w.conn == nil || time.Now().Before(w.nextPrune) {
		return false
	}
	ctx, cancel := context.WithTimeout(w.life, probeTimeout)
	defer cancel()
	pruned, err := procs.PruneReceipts{KeepMs: w.config.KeepReceipts.Milliseconds(), Most: pruneChunk}.Call(ctx, w.conn)
	if w.checkChore("pruning receipts", err) != nil {
		return true
	}
	w.metrics.pruned.Add(float64(pruned))
	if more = pruned > pruneChunk/2; !more { // A chunk comes short where a player's row is locked.
		w.nextPrune = time.Now().Add(min(pruneEvery, w.config.KeepReceipts/4))
	}
	return more
}

// checkChore returns err if it cost the connection. Any other error is an
// answer, and is only logged.
func (w *watcher) checkChore(chore string, err error) error {
	if err == nil {
		return nil
	}
	if serverError(err) == nil || w.conn.IsClosed() {
		w.disconnect()
		return err
	}
	w.config.Log.Warn().Err(err).Msg(chore + " failed")
	return nil
}
