package db

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/database/procs"
)

const (
	// choreTimeout is shorter than probeTimeout, so that a slow chore ends with an answer.
	choreTimeout = time.Second

	pruneEvery = 10 * time.Second
	pruneChunk = 1000
)

// doChores does the watcher's work between probes, and reports whether more is due at once.
func (w *watcher) doChores() (more bool) {
	w.chore("ending stalled connections", w.endStalled)
	w.chore("reading the routines", w.findIsolated)
	if !time.Now().Before(w.nextPrune) {
		w.nextPrune = time.Now().Add(min(pruneEvery, w.config.KeepReceipts/4))
		w.chore("pruning receipts", w.prune)
	}
	return w.conn == nil || w.nextPrune.IsZero()
}

// chore runs do. If that breaks the connection, chore drops it, and the next probe decides whether the
// database is down. Any other error shows that the database is answering, and is only logged.
func (w *watcher) chore(name string, do func(context.Context) error) {
	if w.conn == nil {
		return
	}
	switch err := w.patiently(w.life, do); {
	case err == nil:
	case serverError(err) == nil || w.conn.IsClosed():
		w.disconnect()
	default:
		w.choreLog.Warn().Err(err).Msg(name + " failed")
	}
}

func (w *watcher) endStalled(ctx context.Context) error {
	ended, err := procs.EndStalledConnections{}.Call(ctx, w.conn)
	if ended > 0 {
		w.config.Log.Warn().Int64("connections", ended).Msg("ended the database connections of a frozen process")
	}
	return err
}

// prune deletes one chunk of receipts.
func (w *watcher) prune(ctx context.Context) error {
	pruned, err := procs.PruneReceipts{KeepMs: w.config.KeepReceipts.Milliseconds(), Most: pruneChunk}.Call(ctx, w.conn)
	w.metrics.pruned.Add(float64(pruned))
	if pruned > pruneChunk/2 { // A chunk is smaller if some players' rows are locked.
		w.nextPrune = time.Time{}
	}
	return err
}

// findIsolated reads the routines again if they have changed.
func (w *watcher) findIsolated(ctx context.Context) error {
	version, err := procs.RoutinesVersion{}.Call(ctx, w.conn)
	old := w.isolated.Load()
	if err != nil || old != nil && version == w.routines {
		return err
	}
	sources, err := procs.RoutineSources{}.Call(ctx, w.conn)
	if err != nil {
		return err
	}
	set := routinesToIsolate(sources)
	if len(set.names) > 0 && (old == nil || old.all != set.all || !maps.Equal(old.names, set.names)) {
		w.config.Log.Info().Strs("routines", slices.Sorted(maps.Keys(set.names))).Bool("every_call", set.all).
			Msg("these routines may change their session's settings, locks or temporary tables, so their calls share no commit")
	}
	w.routines = version
	w.isolated.Store(set)
	return nil
}
