package pgtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lamina-mmo/lamina/internal/harness/launcher"
	"github.com/lamina-mmo/lamina/internal/harness/wire"
)

// Pooler starts PgBouncer in front of a database, in the given pool_mode, and returns the connection
// string that leads through it. If PgBouncer is not installed it skips the test, unless CI=true.
func Pooler(t testing.TB, url, mode string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	check(t, err)
	config, err := pgconn.ParseConfig(url)
	check(t, err)
	// PgBouncer does not run as root, and another user cannot reach the database's socket.
	_, socket := pgconn.NetworkAddress(config.Host, config.Port)
	w, err := wire.Start("127.0.0.1:0", socket)
	check(t, err)
	t.Cleanup(w.Close)
	addr, err := launcher.FreeAddr()
	check(t, err)
	_, behind, _ := net.SplitHostPort(w.Addr)
	_, port, _ := net.SplitHostPort(addr)

	file := filepath.Join(t.TempDir(), "pgbouncer.ini")
	check(t, os.WriteFile(file, fmt.Appendf(nil, "[databases]\n%s = host=127.0.0.1 port=%s user=%s\n"+
		"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %s\nunix_socket_dir =\nauth_type = any\npool_mode = %s\n",
		config.Database, behind, config.User, port, mode), 0o600))
	command := []string{program, file}
	if os.Geteuid() == 0 {
		command = append(command, "--user=nobody")
	}
	pooler := launcher.Program{ID: "PgBouncer", LogFile: file + ".log"}
	check(t, pooler.Run(command...))
	t.Cleanup(pooler.Kill)
	check(t, pooler.AwaitListening(t.Context(), time.Minute, addr))
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", config.User, addr, config.Database)
}
