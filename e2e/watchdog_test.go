//go:build unix

package e2e

import (
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// blockLoop returns once p's handler has the loop. release lets go, and answered waits for the answer.
func blockLoop(t *testing.T, p *ct.Player) (release, answered func()) {
	req := new(blockReq)
	req.Text = filepath.Join(t.TempDir(), "blocking")
	seq := p.Send(req)
	ct.Eventually(t, "the handler runs", func() bool { return exists(req.Text) })
	return func() { want(t, "releasing", os.Remove(req.Text), nil) }, func() {
		_, err := ct.Answer(p, seq, req)
		want(t, "the answer", err, nil)
	}
}

func TestWatchdog(t *testing.T) {
	t.Parallel()
	const limit, report = 2 * time.Second, "the user loop is blocked"
	server := ct.Start(t, ct.Options{Servers: 1, Set: []string{"user.watchdog=" + limit.String()}}).Servers[0]
	ann, bob := server.Login(t, "Ann"), server.Login(t, "Bob")

	// A pause of the process, in the middle of a handler.
	release, answered := blockLoop(t, bob)
	server.Freeze()
	time.Sleep(limit + limit/4) // the fault itself
	server.Thaw()
	ct.Eventually(t, "the process runs", func() bool {
		status, _ := get(t, server, "/debug/pprof/", "")
		return status == http.StatusForbidden
	})
	release()
	answered()
	want(t, "stalls after a pause", server.Metric("lamina_user_stalls_total"), 0)

	release, answered = blockLoop(t, ann)
	ann.Send(&pb.CLGS_PING_REQ{})
	ct.Eventually(t, "the stall is logged", func() bool { return strings.Contains(server.Log(), report) })
	_, line, _ := strings.Cut(server.Log(), `"limit":"2s"`)
	contains(t, "the report", line, `"turn":"CLGS_BLOCK_REQ"`, `"name":"Ann"`, "(*vitals).block", "blocking_test.go")

	status, _ := get(t, server, "/healthz", "")
	want(t, "/healthz", status, http.StatusServiceUnavailable)
	want(t, "the loop is up", server.Metric("lamina_user_loop_up"), 0)
	want(t, "the loop's figures are left out", math.IsNaN(server.Metric("lamina_players_online")), true)
	want(t, "the ping waits", server.Metric(`lamina_queue_oldest_seconds{queue="arrivals"}`) > 0, true)
	want(t, "the console sees it too", server.Eval(t, `print(server.queues()[1].queue, server.queues()[1].depth)`), "arrivals\t1")
	fails(t, server, `server.parked()`, "blocked")

	release()
	answered()
	ct.Eventually(t, "the server is ready again", server.Ready)
	want(t, "stalls", server.Metric("lamina_user_stalls_total"), 1)
	want(t, "reports", strings.Count(server.Log(), `"message":"`+report+`"`), 1)
	// The ping that waited behind it may be the slower of the two.
	contains(t, "the slowest", server.Eval(t, `for _, s in ipairs(server.slowest(2)) do print(s.name, s.count, s.loop_max_ms >= 2000) end`), "CLGS_BLOCK_REQ\t2\ttrue")
}
