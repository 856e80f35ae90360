package world

import (
	"flag"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/game/robots"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/loadtest"
)

// This test is not parallel, because its robots keep the cores busy.
func TestRollingUpgradeToOneMoreVariable(t *testing.T) {
	c := ct.Start(t, ct.Options{})
	keeper := enter(t, c.Servers[0], "Keeper", c.Servers[1].Addr).goTo("hall", 1, 1)
	crate := keeper.makeCrate()
	reports := make(chan *loadtest.Report, 1)
	go func() {
		report, err := loadtest.Run(t.Context(), loadtest.Options{
			Scenario: robots.World(loadtest.WorldOptions{DatabaseURL: c.DatabaseURL}), Addrs: []string{c.Servers[0].Addr, c.Servers[1].Addr},
			Robots: *upgradeRobots, Duration: *upgradeTime,
		})
		if err != nil {
			t.Error(err)
		}
		reports <- report
	}()
	avatars := func(server *ct.Member) float64 { return server.Metric("lamina_world_avatars") }
	ct.Eventually(t, "the robots play", func() bool { return int(avatars(c.Servers[0])+avatars(c.Servers[1])) > *upgradeRobots })

	began := time.Now()
	for i, server := range c.Servers {
		want(t, "exit status", server.Terminate(), 0)
		want(t, "zones that have not moved with their entities", c.Servers[1-i].Metric("lamina_world_failed_zone_moves_total"), 0)
		server.Wrapper = []string{"env", versionVariable + "=1"}
		server.Start()
		c.WaitReady()
	}
	t.Log("the upgrade took", time.Since(began))
	want(t, "zones that have come to the first server", c.Servers[0].Metric("lamina_world_moved_zones_total"), 6)
	keeper.sees(crate, "after the upgrade", anywhere)
	if report := <-reports; report != nil {
		t.Log(report.Summary())
		must(t, report.Err())
	}
}

var (
	upgradeRobots = flag.Int("upgrade-robots", 20, "how many robots play through the rolling upgrade")
	upgradeTime   = flag.Duration("upgrade-time", 10*time.Second, "for how long they do")
)
