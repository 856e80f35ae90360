package dev

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/modfile"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/base/build"
	"github.com/lamina-mmo/lamina/internal/base/textfile"
	"github.com/lamina-mmo/lamina/internal/database/routines"
	"github.com/lamina-mmo/lamina/internal/database/sqlscript"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
	"github.com/lamina-mmo/lamina/internal/node/tables"
	"github.com/lamina-mmo/lamina/internal/tools/project"
)

const (
	lookPause = 100 * time.Millisecond
	// settlePause lets an editor or git finish writing several files.
	settlePause = 50 * time.Millisecond
)

// A watcher puts what the user saves into play. Tables and the bodies of routines need no new build.
type watcher struct {
	*cluster
	sources   sources
	generator project.Generator
	pending   []string // the changed files that are not in play yet
	builds    int
	pageBuild string // the folder of the build whose page is served
	dataDir   string // the folder that the game's tables were built from; "" if that is not known
}

// newWatcher notes the sources as they are before the cluster starts.
func (c *cluster) newWatcher() (*watcher, error) {
	root, goMod, err := project.FindModule(".")
	if err != nil {
		return nil, fmt.Errorf("--watch needs the game's source: %w", err)
	}
	if _, module := build.Main(); module != modfile.ModulePath(goMod) && module != "" {
		return nil, fmt.Errorf("--watch needs the game's source: this program is built from %s, and this folder is %s", module, modfile.ModulePath(goMod))
	}
	skip, err := filepath.Abs(c.Dir)
	w := &watcher{cluster: c, sources: sources{root: root, skip: skip}, generator: project.Generator{Log: os.Stderr}}
	if c.Config != "" {
		w.sources.extra = filepath.Clean(c.Config)
	}
	w.sources.changes()
	return w, err
}

func (w *watcher) run(ctx context.Context) {
	w.atStop(w.generator.Close)
	w.atStop(func() error { return os.RemoveAll(w.buildsDir()) })
	_, data, _ := w.checkGame()
	if err := w.followBuiltInData(ctx, data); err != nil {
		w.log.Warn().Msg(err.Error())
	}
	for wait.Pause(ctx, lookPause) {
		changed := w.sources.changes()
		if len(changed) == 0 {
			continue
		}
		began := time.Now()
		for more := changed; len(more) > 0 && wait.Pause(ctx, settlePause); changed = append(changed, more...) {
			more = w.sources.changes()
		}
		w.say(describeChanges(changed))
		what, err := w.update(ctx, changed)
		switch {
		case ctx.Err() != nil:
		case err != nil:
			fmt.Fprintf(os.Stderr, "\n%s\n\n", strings.TrimSpace(err.Error()))
			w.log.Error().Msg("the change is not in play, and the old build runs on")
		default:
			w.pending = nil
			w.say(fmt.Sprintf("%s in play after %.1f s", what, time.Since(began).Seconds()))
		}
	}
}

func describeChanges(files []string) string {
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	if len(files) > 3 {
		return fmt.Sprintf("changed: %s and %d more files", strings.Join(files[:2], ", "), len(files)-2)
	}
	return "changed: " + strings.Join(files, ", ")
}

// update returns the start of a sentence that says what it has put into play.
func (w *watcher) update(ctx context.Context, changed []string) (string, error) {
	w.pending = append(w.pending, changed...)
	// What one step writes may be the source of another, and the user may save meanwhile.
	for fresh := slices.Clone(w.pending); len(fresh) > 0; w.pending = append(w.pending, fresh...) {
		err := w.generate(ctx, fresh)
		written := w.sources.changes()
		switch {
		case err == nil:
			fresh = written
		case len(written) == 0:
			return "", err
		default:
			fresh = append(fresh, written...)
		}
	}
	if w.all(func(file string) bool { return w.dataDir != "" && within(w.dataDir, file) && tables.IsTable(file) }) {
		return "the tables are", w.eval(ctx, fmt.Sprintf("data.load([==[%s]==])", w.dataDir))
	}
	if dir, ok := w.routinesOnly(); ok {
		tree, paths, err := sqlscript.Folder(dir)
		set := w.Game.MigrationSet()
		set.Files = sqlscript.Subset(tree, paths)
		defer w.step("applying the routines")()
		return "the routines are", cmp.Or(err, w.migrate(ctx, w.shared.Database.URL, set, func(string) {}))
	}
	return "the new build is", w.rebuild(ctx)
}

func (w *watcher) all(test func(file string) bool) bool {
	return !slices.ContainsFunc(w.pending, func(file string) bool { return !test(file) })
}

func within(dir, file string) bool {
	dir, _ = filepath.Abs(dir)
	file, _ = filepath.Abs(file)
	return strings.HasPrefix(file, dir+string(filepath.Separator))
}

// generate runs lamina gen and the page's build, as far as the files call for them.
func (w *watcher) generate(ctx context.Context, changed []string) error {
	for _, file := range changed {
		// An editor creates a file before it has any content, and a migration cannot change once it has been applied.
		text, err := textfile.Read(file)
		if err == nil && filepath.Ext(file) == ".sql" && filepath.Base(filepath.Dir(file)) == "sql" && len(sqlscript.Parse(file, string(text)).Statements) == 0 {
			return fmt.Errorf("%s is empty. It will be applied when you save it, and cannot change after that", file)
		}
	}
	w.generator.Changed = changed
	if err := w.generator.Module(ctx, w.sources.root); err != nil {
		return err
	}
	for file := range w.sources.files {
		dir := filepath.Dir(file)
		if filepath.Base(file) == "package.json" && slices.ContainsFunc(changed, func(c string) bool { return within(filepath.Join(dir, "src"), c) }) {
			if err := w.buildPage(ctx, dir); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *watcher) buildPage(ctx context.Context, dir string) error {
	if _, err := exec.LookPath("npm"); err != nil {
		return nil // Whoever works on the server alone should not need Node.
	}
	defer w.step("building the page in " + dir)()
	_, err := project.Run(ctx, dir, "npm", "run", "--silent", "--if-present", "build")
	return err
}

// routinesOnly returns the game's folder of SQL, if nothing has changed but the routines in it.
func (w *watcher) routinesOnly() (dir string, ok bool) {
	before, _, found := strings.Cut(filepath.ToSlash(w.pending[0]), "/"+routines.FolderName+"/")
	dir = filepath.FromSlash(before)
	if !found || w.Game.Migrations == nil || !w.all(func(file string) bool { return within(filepath.Join(dir, routines.FolderName), file) }) {
		return "", false
	}
	// The module may hold the SQL of another program too.
	paths, _ := sqlscript.UpFiles(w.Game.Migrations)
	first := slices.IndexFunc(paths, func(file string) bool { return !routines.Holds(file) })
	if first < 0 {
		return "", false
	}
	built, _ := fs.ReadFile(w.Game.Migrations, paths[first])
	onDisk, err := os.ReadFile(filepath.Join(dir, filepath.Base(paths[first])))
	return dir, err == nil && bytes.Equal(built, onDisk)
}

// followBuiltInData has the servers use the tables that they were built with, and finds the folder of those.
func (w *watcher) followBuiltInData(ctx context.Context, version string) error {
	w.dataDir = ""
	if version == "" {
		return nil
	}
	tried := map[string]bool{}
	for file := range w.sources.files {
		dir := filepath.Dir(file)
		if tables.IsTable(file) && !tried[dir] {
			tried[dir] = true
			if archive, err := tables.Pack(os.DirFS(dir)); err == nil && archive.Version == version && len(dir) > len(w.dataDir) {
				w.dataDir = dir
			}
		}
	}
	return w.eval(ctx, "data.reset()")
}

// eval runs Lua on the console of a center.
func (w *watcher) eval(ctx context.Context, code string) error {
	i := slices.IndexFunc(w.centers, (*node).running)
	if i < 0 {
		return errors.New("no center is running")
	}
	client, err := console.Dial(w.centers[i].entry.Console)
	if err != nil {
		return err
	}
	defer client.Close()
	defer w.step("loading the tables")()
	if err := client.Eval(ctx, "dev", code, io.Discard); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "dev:1: "))
	}
	return nil
}
