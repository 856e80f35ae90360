package db

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/database/procs"
	"github.com/lamina-mmo/lamina/layers/queue"
)

const (
	probeEvery     = 500 * time.Millisecond
	reconnectEvery = 100 * time.Millisecond
	// The database is down when a probe, and then a new connection, each fail
	// or take longer than probeTimeout.
	probeTimeout = 1500 * time.Millisecond
	// While the database is down, no call waits for the probe, so the probe may take longer.
	returnTimeout = 5 * time.Second
)

// An uptime is a span during which one server, with one history, takes our writes.
// It ends when the database goes down, moves, or goes back in time.
type uptime struct {
	context.Context
	end    context.CancelFunc
	host   *pgx.ConnConfig
	server string // differs after each restart or failover
	floor  int64  // sessions with a lower epoch are void
}

// A watcher is the one judge of whether the database is up. Its probe is a write,
// since a standby, or a primary that waits for its standby, still answers reads.
// Workers connect only to the server that it has checked.
type watcher struct {
	life     context.Context
	config   Config
	dialer   *dialer
	metrics  *metrics
	choreLog zerolog.Logger

	suspect queue.Bell // rung to have it probe now
	changed queue.Bell // rung when an uptime ends or begins

	current  atomic.Pointer[uptime]
	isolated atomic.Pointer[routineSet]
	witness  *witness
	health   *health

	conn      *pgx.Conn
	found     procs.ConfigureConnectionRow // about conn's server
	routines  int64                        // the version of the routines from which isolated was computed
	nextPrune time.Time
}

func newWatcher(life context.Context, config Config, dialer *dialer, m *metrics) *watcher {
	w := &watcher{
		life: life, config: config, dialer: dialer, metrics: m,
		choreLog: config.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}),
		suspect:  queue.NewBell(), changed: queue.NewBell(),
		witness: newWitness(), health: &health{log: config.Log, up: m.up},
	}
	none := new(uptime)
	none.Context, none.end = context.WithCancel(life)
	none.end()
	w.current.Store(none)
	return w
}

// uptime returns the latest uptime, which has ended if the database is down.
// Any goroutine may call it.
func (w *watcher) uptime() *uptime { return w.current.Load() }

// start begins the first uptime.
func (w *watcher) start(ctx context.Context) error {
	err := w.probe(ctx)
	if errors.Is(err, errUndecided) {
		w.config.Log.Info().Msg(errUndecided.Error())
	}
	for errors.Is(err, errUndecided) { // It is decided within seconds.
		time.Sleep(reconnectEvery)
		err = w.probe(ctx)
	}
	if err == nil {
		w.health.report("", nil)
	}
	const queryCancelled = "57014"
	if hasState(err, queryCancelled) || errors.Is(err, errUnreplicated) {
		return errors.Join(err, context.DeadlineExceeded) // so the caller waits, as for any database that is slow to answer
	}
	return err
}

func (w *watcher) run() {
	defer w.disconnect()
	for w.life.Err() == nil {
		pause := probeEvery
		if !w.judge() {
			pause = reconnectEvery
		} else if w.doChores() {
			pause = 0
		}
		select {
		case <-time.After(pause):
		case <-w.suspect:
		case <-w.life.Done():
		}
	}
}

// judge probes the database, and reports whether the watcher has a sound connection.
func (w *watcher) judge() bool {
	err := w.probe(w.life)
	if err != nil && w.uptime().Err() == nil { // One broken connection is not an outage.
		err = w.probe(w.life)
	}
	if w.life.Err() != nil {
		return false
	}
	if err == nil {
		w.health.report(w.shortage(), nil)
		return true
	}
	w.health.report(TroubleOf(err), err)
	// A database that refuses new connections may still serve the ones that the workers have open.
	if !hasState(err, tooManyConnections) {
		w.endUptime()
	}
	return false
}

func (w *watcher) endUptime() {
	w.uptime().end()
	w.changed.Ring()
}

// patiently runs one step of a probe under the probe's timeout.
func (w *watcher) patiently(ctx context.Context, step func(context.Context) error) error {
	timeout := probeTimeout
	if w.uptime().Err() != nil {
		timeout = returnTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return step(ctx)
}

// probe returns an error unless the database has confirmed a commit. If no uptime
// is running for that server and its history, it begins one.
func (w *watcher) probe(ctx context.Context) (err error) {
	if w.conn == nil {
		err = w.connect(ctx)
	}
	if err == nil {
		err = w.patiently(ctx, w.testify)
	}
	if err != nil && !errors.Is(err, errUndecided) {
		w.disconnect()
	}
	return err
}

func (w *watcher) connect(ctx context.Context) error {
	err := w.patiently(ctx, func(ctx context.Context) (err error) {
		w.conn, err = w.dialer.findPrimary(ctx, w.witness.timeline)
		return err
	})
	if err != nil {
		return err
	}
	return w.patiently(ctx, func(ctx context.Context) (err error) {
		w.found, err = connectionSettings(choreTimeout, choreTimeout, w.config.IdleTransactionTimeout).Call(ctx, w.conn)
		return err
	})
}

func (w *watcher) testify(ctx context.Context) error {
	up := w.uptime()
	moved := w.found.Server != up.server
	if moved {
		w.endUptime() // From here on, no worker acknowledges what the old server commits.
	}
	voided, err := w.witness.testify(ctx, w.conn, moved)
	if w.found.Synchronous && errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%w: %w", errNoStandby, err)
	}
	if err != nil {
		return err
	}
	if voided != "" {
		w.config.Log.Error().Str("evidence", voided).Msg("the database has gone back in time, so every earlier session and resume token is void")
	}
	if up.Err() == nil && up.floor == w.witness.floor {
		return nil
	}
	up.end()
	if err := w.findIsolated(ctx); err != nil {
		return err
	}
	next := &uptime{host: w.conn.Config(), server: w.found.Server, floor: w.witness.floor}
	next.Context, next.end = context.WithCancel(w.life)
	w.current.Store(next)
	w.changed.Ring()
	return nil
}

func (w *watcher) disconnect() {
	if w.conn != nil {
		hangUp(w.conn)
		w.conn = nil
	}
}
