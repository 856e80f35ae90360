//go:build linux

package dev_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lamina-mmo/lamina/internal/base/child"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	"github.com/lamina-mmo/lamina/internal/harness/scrape"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
)

func TestCtrlCAndKillLeaveOnlyTheData(t *testing.T) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("a long name ", 12))
	cluster, output := start(t, devcluster.Options{Dir: dir})
	if len(cluster.Servers) != 2 || len(cluster.Centers) != 1 {
		t.Fatalf("the cluster is %+v", cluster.Cluster)
	}
	for _, node := range append(cluster.Centers, cluster.Servers...) {
		if !ready(node) {
			t.Errorf("%s is not ready", node.ID)
		}
	}
	for _, server := range cluster.Servers {
		check(t, must(net.Dial("tcp", server.Addr))(t).Close())
		check(t, must(net.Dial("unix", server.Console))(t).Close())
	}
	execute(t, cluster.DatabaseURL, "CREATE TABLE kept AS SELECT 1 WHERE current_setting('fsync')::bool")
	refused(t, "already running", "--dir", dir, "--port", "0")
	must(devcluster.Read(dir))(t)

	family := descendants(t, cluster.PID)
	check(t, cluster.Stop())
	if left := living(family); len(left) > 0 {
		t.Errorf("Ctrl-C left %v", left)
	}
	for _, path := range []string{devcluster.Path(dir), filepath.Dir(cluster.Servers[0].Console)} {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s is left: %v", path, err)
		}
	}
	if text := output.String(); !strings.Contains(text, cluster.Servers[1].Addr) || strings.Contains(text, `"level":"error"`) {
		t.Errorf("it printed:\n%s", text)
	}

	cluster, _ = start(t, devcluster.Options{Dir: dir, Flags: []string{"--servers", "1"}})
	if got := execute(t, cluster.DatabaseURL, "TABLE kept"); got != 1 {
		t.Errorf("%d rows were kept with fsync on", got)
	}
	kill(t, cluster)
	cluster, _ = start(t, devcluster.Options{Dir: dir, Flags: []string{"--servers", "1"}})
	execute(t, cluster.DatabaseURL, "TABLE kept")
}

func TestADeadNodeIsReportedAndItsCommandRestartsIt(t *testing.T) {
	t.Setenv("LAMINA_SERVER_CAPACITY", "77")
	t.Setenv("LAMINA_SERVER_ID", "overruled")
	dir := t.TempDir()
	cluster, output := start(t, devcluster.Options{Dir: dir, Flags: []string{
		"--servers", "1", "--database-url", pgtest.URL(t), "--set", "chat.max_length=9",
	}})
	if _, err := os.Stat(filepath.Join(dir, "postgres")); err == nil {
		t.Error("a private PostgreSQL was started too")
	}
	for _, node := range append(cluster.Centers, cluster.Servers...) {
		config := node.Command[len(node.Command)-1]
		s := must(settings.Load(config, nil, nil))(t)
		if mode := must(os.Stat(config))(t).Mode(); mode != 0o600 || s.Server.Capacity != 77 || s.Chat.MaxLength != 9 {
			t.Errorf("%s has mode %v and holds %+v", config, mode, s)
		}
		check(t, syscall.Kill(node.PID, syscall.SIGKILL))
		eventually(t, "the death is reported", func() bool { return strings.Contains(output.String(), node.ID+" died") })

		again := exec.Command(node.Command[0], node.Command[1:]...)
		again.Dir, again.Env = "/", []string{}
		t.Cleanup(must(child.Start(again, syscall.SIGKILL))(t).Kill)
		eventually(t, node.ID+" is back", func() bool { return ready(node) })
		if strings.Contains(output.String()+fmt.Sprint(node.Command), s.Cluster.Secret) {
			t.Error("the secret is shown")
		}
	}
}

func TestStandbyCentersAndPassiveServers(t *testing.T) {
	cluster, _ := start(t, devcluster.Options{Dir: t.TempDir(), Flags: []string{
		"--centers", "2", "--servers", "4", "--passive", "1", "--database-url", pgtest.URL(t), "--set", "placement.shrink_after=100ms",
	}})
	first := cluster.Centers[0]
	check(t, syscall.Kill(first.PID, syscall.SIGKILL))
	eventually(t, "the second center wants the servers that started active", func() bool {
		return strings.Contains(page(cluster.Centers[1], "/scale"), `"wanted":3,`)
	})
	t.Cleanup(must(child.Start(exec.Command(first.Command[0], first.Command[1:]...), syscall.SIGKILL))(t).Kill)
	eventually(t, "the first has rejoined", func() bool {
		metrics := page(first, "/metrics")
		return strings.Contains(metrics, "lamina_servers_active 3") && strings.Contains(metrics, "lamina_servers_passive 1")
	})
}

// page returns one of a node's admin pages, or "".
func page(node devcluster.Node, path string) string {
	text, _ := scrape.Page(context.Background(), node.Admin, "", path)
	return text
}

func TestAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("every other test already runs as one")
	}
	const nobody = 65534
	home := shortDir(t, 0o700)
	check(t, os.Chown(home, nobody, nobody))
	cluster, _ := start(t, devcluster.Options{Dir: home, Flags: []string{"--servers", "1"}, Prepare: func(cmd *exec.Cmd) {
		cmd.Dir = home
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}})
	kill(t, cluster)
}

func TestAFailedStartGivesItsCauseOnOneLine(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { _ = listener.Close() }()
	taken := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	for want, flags := range map[string][]string{
		taken + ": bind: address already in use": {"--port", taken},
		"cannot reach the database":              {"--database-url", "postgres://u:hunter2@/x?host=" + t.TempDir()},
		"not a valid connection string":          {"--database-url", "postgres://u:hunter2@["},
		"the nearest is server.capacity":         {"--set", "server.capacty=1"},
		"server.listen follows from --port":      {"--set", "server.listen=127.0.0.1:1"},
		"--centers must be from 1 to 5":          {"--centers", "6"},
		"--passive must be from 0 to 1":          {"--passive", "2"},
		"--robots must be from 0 to 200":         {"--robots", "201"},
		"--servers must be from 1":               {"--servers", "0"},
		"--port must be from 0":                  {"--port", "65535"},
		"unknown flag --severs":                  {"--severs", "1"},
	} {
		refused(t, want, append([]string{"--dir", t.TempDir(), "--port", "0"}, flags...)...)
	}
}

func TestAFolderOfTheUsersIsNotTakenForSockets(t *testing.T) {
	dir := shortDir(t, 0o700)
	mine := filepath.Join(dir, "sockets", "mine")
	check(t, os.MkdirAll(mine, 0o755))
	refused(t, "cannot reach", "--dir", dir, "--port", "0", "--database-url", "host="+dir)
	must(os.Stat(mine))(t)
}

func refused(t *testing.T, want string, flags ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary(t), append([]string{"dev"}, flags...)...)
	out, _ := cmd.CombinedOutput()
	text := string(out)
	if cmd.ProcessState.ExitCode() != 1 || !strings.HasPrefix(text, "lamina: ") || strings.Count(text, "\n") != 1 ||
		!strings.Contains(text, want) || strings.Contains(text, "hunter2") {
		t.Errorf("%v ended with %v and %q, want %q", flags, cmd.ProcessState, text, want)
	}
}

func kill(t *testing.T, cluster *running) {
	t.Helper()
	family := descendants(t, cluster.PID)
	cluster.Kill()
	cluster.killed = true
	eventually(t, "no process is left", func() bool { return len(living(family)) == 0 })
}

func ready(node devcluster.Node) bool {
	_, err := scrape.Page(context.Background(), node.Admin, "", "/readyz")
	return err == nil
}
