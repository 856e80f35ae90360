//go:build linux

package postgres

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"
	"go.uber.org/goleak"
)

// parentVariable makes the test binary a process that starts a server and waits.
const parentVariable = "LAMINA_TEST_POSTGRES_PARENT"

func TestMain(m *testing.M) {
	if dir := os.Getenv(parentVariable); dir != "" {
		server, err := Start(context.Background(), Options{Dir: dir})
		if err != nil {
			panic(err)
		}
		fmt.Println(server.PID())
		panic(server.Wait())
	}
	goleak.VerifyTestMain(m)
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

func start(t *testing.T, options Options) *Server {
	t.Helper()
	server := must(Start(t.Context(), options))(t)
	t.Cleanup(func() { check(t, server.Stop()) })
	return server
}

func query(t *testing.T, server *Server, sql string) (result string) {
	t.Helper()
	conn := must(pgx.Connect(t.Context(), must(server.CreateDatabase(t.Context(), "game"))(t)))(t)
	defer func() { _ = conn.Close(t.Context()) }()
	if err := conn.QueryRow(t.Context(), sql).Scan(&result); !errors.Is(err, pgx.ErrNoRows) {
		check(t, err)
	}
	return result
}

func TestDataIsKeptInAwkwardFolders(t *testing.T) {
	for name, dir := range map[string]string{"spaces": "a b+c&d%", "long": strings.Repeat("long, é ", 20)} {
		t.Run(name, func(t *testing.T) {
			private := must(os.MkdirTemp("", ""))(t) // t.TempDir would be long in both cases.
			t.Cleanup(func() { check(t, os.RemoveAll(private)) })
			t.Setenv("PGPORT", "1")
			options := Options{Dir: filepath.Join(private, dir), Fsync: true}

			server := start(t, options)
			query(t, server, "CREATE TABLE kept AS SELECT current_setting('fsync') AS fsync")
			check(t, server.Stop())
			server = start(t, options)
			if got := query(t, server, "TABLE kept"); got != "on" {
				t.Errorf("fsync was %q", got)
			}
			if psql, err := exec.LookPath(server.Bin("psql")); err == nil {
				if out, err := exec.Command(psql, "-XAtc", "TABLE kept", server.URL("game")).CombinedOutput(); string(out) != "on\n" {
					t.Errorf("psql: %s, %v", out, err)
				}
			}
			for _, closed := range []string{private, server.sockets, server.DataDir()} {
				if mode := must(os.Stat(closed))(t).Mode().Perm(); mode != 0o700 {
					t.Errorf("%s has mode %v", closed, mode)
				}
			}
			if got := query(t, server, "SHOW listen_addresses"); got != "" {
				t.Errorf("it listens on %q", got)
			}
		})
	}
}

func TestStopRemovesATemporaryServer(t *testing.T) {
	server := start(t, Options{})
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Start(ctx, server.options); err == nil || !strings.Contains(err.Error(), "another PostgreSQL is using") {
		t.Errorf("a second server in one folder: %v", err)
	}
	query(t, server, "SELECT 'unharmed'")
	check(t, server.Stop())
	if _, err := os.Stat(server.options.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the folder is left: %v", err)
	}
}

func TestServerEndsWithItsParentAndStartsAgain(t *testing.T) {
	dir := t.TempDir()
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), parentVariable+"="+dir, "TMPDIR="+t.TempDir())
	parent.Stderr = os.Stderr
	output := must(parent.StdoutPipe())(t)
	check(t, parent.Start())
	var pid int
	_, err := fmt.Fscan(bufio.NewReader(output), &pid)
	check(t, errors.Join(err, parent.Process.Signal(syscall.SIGKILL)))
	_ = parent.Wait()
	for deadline := time.Now().Add(30 * time.Second); running(pid); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("PostgreSQL outlived its parent")
		}
	}

	// As after a power cut, when the old id has gone to some process of the same user.
	other := must(chooseAccount(filepath.Join(dir, "data")))(t).command("sleep")
	other.Args = append(other.Args, "600")
	sleeper := must(other.start(os.DevNull))(t)
	defer other.close()
	defer sleeper.Kill()
	for _, name := range []string{"lock", "data/postmaster.pid"} {
		check(t, os.WriteFile(filepath.Join(dir, name), fmt.Appendf(nil, "%d\n", sleeper.PID()), 0o644))
	}
	query(t, start(t, Options{Dir: dir}), "SELECT 'up'")
}

func running(pid int) bool {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	stat, err := process.Stat()
	return err == nil && stat.State != "Z"
}

func TestDataOfAnotherVersionIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	data := filepath.Join(dir, "data")
	check(t, os.Mkdir(data, 0o700))
	check(t, os.WriteFile(filepath.Join(data, "PG_VERSION"), []byte("7\n"), 0o600))
	if _, err := Start(t.Context(), Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "needs PostgreSQL 7") {
		t.Errorf("got %v", err)
	}
	if left := must(os.ReadDir(data))(t); len(left) != 1 {
		t.Errorf("the data folder now holds %v", left)
	}
}

func TestAWrongBinVariableIsNamed(t *testing.T) {
	t.Setenv(binVariable, t.TempDir())
	if _, err := Start(t.Context(), Options{}); err == nil || !strings.Contains(err.Error(), binVariable) {
		t.Errorf("got %v", err)
	}
}
