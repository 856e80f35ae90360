// Package scripts runs a folder of Lua files on a game server, with their schedules
// and event hooks. One goroutine watches the folder. Each script has another, and
// its own interpreter, so one that runs away costs the others nothing.
package scripts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node/jobs"
)

const (
	// Source marks scripts' commands in the audit log.
	Source = "script"
	// Relayed ends the source of a command that a script has sent with cluster.each.
	Relayed    = " by a script"
	watchPause = 500 * time.Millisecond
)

// A Folder is the scripts of one server.
type Folder struct {
	dir     string
	console *console.Console
	shard   *engine.Shard
	jobs    *jobs.Runner // of that shard
	log     zerolog.Logger

	reloads chan chan error
	scripts atomic.Pointer[[]*script] // by name; the watcher replaces the list
}

// New exports the functions about scripts. With an empty dir there are none to run.
func New(dir string, c *console.Console, first *engine.Shard, runner *jobs.Runner, log zerolog.Logger) *Folder {
	f := &Folder{dir: dir, console: c, shard: first, jobs: runner, log: log, reloads: make(chan chan error)}
	f.scripts.Store(new([]*script))
	c.Export("scripts.list", "", "Lists this server's scripts, with their hooks, schedules and last errors.", f.list)
	c.Export("scripts.reload", "", "Loads every script again, and fails if one is broken.", f.reload)
	if dir != "" {
		for _, shard := range first.Shards() {
			f.listen(shard)
		}
	}
	return f
}

// Start loads the scripts, and follows the folder until ctx ends. A broken script
// does not stop it; a folder that cannot be read does.
func (f *Folder) Start(ctx context.Context, running *sync.WaitGroup) error {
	if f.dir == "" {
		return nil
	}
	files, err := readFolder(f.dir)
	if err != nil {
		return fmt.Errorf("console.scripts: %w", err)
	}
	w := &watcher{Folder: f, running: running, byName: map[string]*script{}}
	for _, loaded := range w.apply(ctx, files, false) {
		_ = await(ctx, loaded) // the script has logged it
	}
	running.Go(func() { w.watch(ctx, files) })
	return nil
}

func (f *Folder) list() []status {
	var all []status
	for _, s := range *f.scripts.Load() {
		all = append(all, s.describe())
	}
	return all
}

func (f *Folder) reload(ctx context.Context) ([]status, error) {
	switch source := console.CallerOf(ctx).Source; {
	case f.dir == "":
		return nil, errors.New("the setting console.scripts names no folder")
	case source == Source || strings.HasSuffix(source, Relayed):
		return nil, errors.New("a script cannot reload the scripts")
	}
	done := make(chan error, 1)
	select {
	case f.reloads <- done:
	case <-ctx.Done():
	}
	err := await(ctx, done)
	return f.list(), err
}

func await(ctx context.Context, done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A watcher keeps the scripts equal to the files.
type watcher struct {
	*Folder
	running *sync.WaitGroup
	byName  map[string]*script
	applied map[string]file
}

func (w *watcher) watch(ctx context.Context, seen map[string]file) {
	ticks := time.Tick(watchPause)
	for unreadable := false; ; {
		select {
		case <-ctx.Done():
			return
		case done := <-w.reloads:
			done <- w.reloadAll(ctx)
		case <-ticks:
			files, err := readFolder(w.dir)
			if err != nil && !unreadable {
				w.log.Error().Err(err).Msg("cannot read the scripts; those that run go on")
			}
			unreadable = err != nil
			// A file that has just changed may be half written.
			if !unreadable && maps.Equal(files, seen) {
				w.apply(ctx, files, false)
			}
			seen = files
		}
	}
}

func (w *watcher) reloadAll(ctx context.Context) error {
	files, err := readFolder(w.dir)
	if err != nil {
		return err
	}
	for _, loaded := range w.apply(ctx, files, true) {
		err = errors.Join(err, await(ctx, loaded))
	}
	return err
}

// apply stops the scripts whose files are gone, and has the changed ones, or all,
// loaded. It returns where their outcomes will arrive.
func (w *watcher) apply(ctx context.Context, files map[string]file, all bool) (outcomes []chan error) {
	for name, s := range w.byName {
		if _, still := files[name]; !still {
			s.stop()
			delete(w.byName, name)
			s.log.Info().Msg("script is unloaded")
		}
	}
	var list []*script
	for _, name := range slices.Sorted(maps.Keys(files)) {
		s := w.byName[name]
		if s == nil {
			s = w.startScript(ctx, name, w.running)
			w.byName[name] = s
		}
		if old, known := w.applied[name]; all || !known || old != files[name] {
			outcomes = append(outcomes, s.order(files[name]))
		}
		list = append(list, s)
	}
	w.applied = files
	w.scripts.Store(&list)
	return outcomes
}
