//go:build linux

package dev_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"
	"go.uber.org/goleak"

	"github.com/lamina-mmo/lamina/cli"
	"github.com/lamina-mmo/lamina/game"
	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/internal/testkit/transcript"
)

const patience = time.Minute

// TestMain lets this binary stand in for lamina, which saves building that.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "lamina" {
		cli.Main(game.New())
		return
	}
	pgtest.Main(m, goleak.IgnoreCurrent()) // Importing gnet starts goroutines.
}

// shortDir makes a folder whose path, unlike that of t.TempDir, has room for a
// socket and no private parent.
func shortDir(t *testing.T, mode os.FileMode) string {
	dir := must(os.MkdirTemp("", ""))(t)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	check(t, os.Chmod(dir, mode))
	return dir
}

// binary returns this program under the name lamina, where any user can run it.
func binary(t *testing.T) string {
	self, path := must(os.Executable())(t), filepath.Join(shortDir(t, 0o755), "lamina")
	if os.Link(self, path) != nil {
		check(t, os.WriteFile(path, must(os.ReadFile(self))(t), 0o755))
	}
	return path
}

type running struct {
	*devcluster.Running
	killed bool
}

func start(t *testing.T, options devcluster.Options) (*running, *transcript.Buffer) {
	t.Helper()
	output := new(transcript.Buffer)
	options.Binary, options.Output = binary(t), output
	t.Setenv("TMPDIR", shortDir(t, 0o777|os.ModeSticky)) // A killed run cannot tidy up.
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cluster := &running{Running: must(devcluster.Start(ctx, options))(t)}
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil && !cluster.killed {
			t.Error(err)
		}
		if t.Failed() {
			t.Log(output)
		}
	})
	return cluster, output
}

func descendants(t *testing.T, parent int) (pids []int) {
	for _, process := range must(procfs.AllProcs())(t) {
		if stat, err := process.Stat(); err == nil && stat.PPID == parent {
			pids = append(append(pids, process.PID), descendants(t, process.PID)...)
		}
	}
	return pids
}

func living(pids []int) []int {
	return slices.DeleteFunc(slices.Clone(pids), func(pid int) bool {
		process, err := procfs.NewProc(pid)
		if err != nil {
			return true
		}
		stat, err := process.Stat()
		return err != nil || stat.State == "Z"
	})
}

// execute returns the number of rows that a statement gave.
func execute(t *testing.T, url, sql string) int64 {
	t.Helper()
	conn := must(pgx.Connect(t.Context(), url))(t)
	defer func() { _ = conn.Close(t.Context()) }()
	return must(conn.Exec(t.Context(), sql))(t).RowsAffected()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", what)
		}
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
