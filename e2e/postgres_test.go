package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/internal/harness/cutproxy"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestMembersWaitForTheirDatabase(t *testing.T) {
	t.Parallel()
	database := pgtest.Private(t)
	database.Halt()
	c := ct.New(t, ct.Options{Servers: 1, DatabaseURL: database.URL() + "&pool_max_conns=5&password=hunter2"})
	for _, m := range []*ct.Member{c.Center, c.Servers[0]} {
		m.Start()
		waitForLog(t, m, "waiting for the database")
		want(t, "/readyz", m.Readiness(), "starting: the database is out of reach")
		want(t, "/healthz", m.Page("/healthz"), "ok\n")
		want(t, "lamina_db_up", m.Metric("lamina_db_up"), 0)
		want(t, "the log holds the password", strings.Contains(m.Log(), "hunter2"), false)
	}
	database.Restart()
	c.WaitReady()
	want(t, "hp", ct.Call(c.Servers[0].Login(t, "Ann"), heal(1)).Hp, 101)
}

func TestALossyFailoverEndsEverySession(t *testing.T) {
	t.Parallel()
	primary := pgtest.Private(t)
	standby := primary.Standby()
	c := ct.Start(t, ct.Options{DatabaseURL: pgtest.Hosts(t, primary.URL(), standby.URL())})
	one, two := c.Servers[0], c.Servers[1]
	ann, idle := one.Login(t, "Ann"), one.Login(t, "Idle")
	ct.Eventually(t, "the standby has both logins", func() bool {
		replica := ct.Database{DatabaseURL: standby.URL()}
		return replica.Int(t, "SELECT count(to_regclass('lamina.logins'))") == 1 &&
			replica.Int(t, "SELECT count(token_hash) FROM lamina.logins") == 2
	})
	standby.Halt()
	lost := one.Login(t, "Lost")
	ct.Call(ann, heal(5))

	primary.Kill()
	ct.Eventually(t, "no server is ready", func() bool { return !one.Ready() && !two.Ready() })
	standby.Restart()
	standby.Promote()
	c.WaitReady()

	stranger := two.Login(t, "Stranger")
	want(t, "the stranger has the lost account's id", stranger.ID == lost.ID, false)
	for _, p := range []*ct.Player{ann, idle, lost} {
		ct.Refused(two.Connect(t), packets.BadCredentials, &pb.CLGS_RESUME_REQ{ResumeToken: p.Token})
		p.Closed(packets.Replaced)
	}
	ann = one.Login(t, "Ann")
	want(t, "hp", ct.Call(ann, heal(1)).Hp, 101)
	want(t, "hp after a resume", ct.Call(two.Resume(ann), heal(1)).Hp, 102)
}

func TestAServerWaitsForADatabaseThatFailsDuringItsFirstReads(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{})
	server := c.Servers[0]
	proxy := behindProxy(t, c, server)
	c.Start()
	server.Eval(t, `packets.disable("CLGS_HEAL_REQ")`)
	server.Kill()
	for range 500 { // Each cut fails one attempt. The server makes at most 40 a second, so 500 last until Disarm.
		proxy.CutOnce(cutproxy.BeforeCommit, "")
	}
	server.Start()
	waitForLog(t, server, "DB_ALL_FLAGS_REQ") // The warning about a broken connection names the call that was cut.
	waitForLog(t, server, "waiting for the database")
	contains(t, "/readyz", server.Readiness(), "starting: ")
	_, err := client.Dial(t.Context(), server.Addr, client.Options{})
	want(t, "a client is refused", errors.Is(err, syscall.ECONNREFUSED), true)

	proxy.Disarm()
	c.WaitReady()
	ct.Refused(server.Login(t, "Ann"), packets.Disabled, heal(1))
}

func TestAServerWhoseStartFailsIsNeverReady(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	server := c.Servers[0]
	server.Kill()
	server.Set("console.socket=" + filepath.Join(os.DevNull, "console")) // No socket can be made there, so the start fails at its last step.
	server.Start()
	for deadline := time.Now().Add(time.Minute); !server.Ended() && time.Now().Before(deadline); {
		if server.Ready() {
			t.Fatal("a server whose start fails is ready")
		}
	}
	want(t, "the exit status", server.Wait(), 1)
	contains(t, "the log", server.Log(), "lamina: starting: ")
}
