package gametest

import (
	"testing"

	"github.com/lamina-mmo/lamina/internal/testkit/clustertest"
)

// A Cluster is a center and two game servers, as processes on loopback under the real clock.
// The test fails if one of them ends unasked, panics or has a data race.
type Cluster struct {
	database
	Center  *Member
	Servers []*Member
}

// NewCluster returns a cluster that is ready, with a new, migrated database. Each setting is
// KEY=VALUE, for every member. The members are killed when the test ends.
func NewCluster(t testing.TB, settings ...string) *Cluster {
	t.Helper()
	// A Player sends no heartbeat.
	started := clustertest.Start(t, clustertest.Options{Set: append([]string{"limits.idle_timeout=5m"}, settings...)})
	c := &Cluster{database: database{t, started.Database}, Center: &Member{t, started.Center}}
	for _, m := range started.Servers {
		c.Servers = append(c.Servers, &Member{t, m})
	}
	return c
}

// A Member is a game server or the center, through all its restarts.
type Member struct {
	t       testing.TB
	process *clustertest.Member
}

// Login logs a player in on this game server, making the account if need be.
func (m *Member) Login(name string) *Player {
	m.t.Helper()
	m.mustServe()
	return newPlayer(m.t, m.process.Login(m.t, name))
}

// Resume continues p's login on this game server, whichever it was on.
func (m *Member) Resume(p *Player) {
	m.t.Helper()
	m.mustServe()
	p.resume(m.process.Resume)
}

func (m *Member) mustServe() {
	m.t.Helper()
	if m.process.Routes != "" {
		m.t.Fatal("a center has no players: use one of Cluster.Servers")
	}
}

// Kill ends the process at once, so that it saves nothing.
func (m *Member) Kill() { m.process.Kill() }

// Restart kills the process if it runs, starts it, and waits until the cluster is ready.
func (m *Member) Restart() {
	m.t.Helper()
	m.process.Restart()
}

// Eval runs Lua on the member's console, and returns what that prints, trimmed.
func (m *Member) Eval(lua string) string {
	m.t.Helper()
	return m.process.Eval(m.t, lua)
}
