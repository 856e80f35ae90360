//go:build unix

package promises

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
)

func TestAServerSavesItsPlayersWhenItsTerminalHasGone(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"SIGTERM": syscall.SIGTERM, "SIGHUP": syscall.SIGHUP} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := ct.New(t, ct.Options{Servers: 1, Set: []string{"user.write_behind=1h"}})
			server, pidFile := c.Servers[0], filepath.Join(t.TempDir(), "pid")
			// The log goes to a pipe whose reader ends after the first line.
			server.Wrapper = []string{"bash", "-c", fmt.Sprintf(`echo $$ >%q; exec "$@" 2> >(head -n 1 >/dev/null)`, pidFile), "wrapper"}
			c.Start()
			run(server.Login(t, "Ann"), "later saved")

			text, _ := os.ReadFile(pidFile)
			pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
			if err != nil || syscall.Kill(pid, signal) != nil {
				t.Fatalf("cannot signal process %q", text)
			}
			want(t, "exit status", server.Wait(), 0)
			want(t, "stored", journal(t, c.Database), "saved")
		})
	}
}

func TestASecondServerWithATakenIDStops(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 1})
	first, twin := c.Servers[0], c.AddServer()
	ann := first.Login(t, "Ann")
	twin.Set("server.id=" + first.ID)
	twin.Start()
	want(t, "exit status", twin.Wait(), 1)
	want(t, "it says why", strings.Contains(twin.Log(), "has the id server-1"), true)
	c.WaitReady()
	want(t, "the first plays on", run(ann, "count"), "1")
}
