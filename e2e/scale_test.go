package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
)

// allPlan waits until the centers and the given servers agree on the servers' states.
func allPlan(t *testing.T, c *ct.Cluster, servers []*ct.Member, states ...string) {
	t.Helper()
	const list = `for _, m in ipairs(cluster.plan()) do if m.role == "server" then print(m.state) end end`
	for _, m := range servers {
		ct.Eventually(t, fmt.Sprint(m.ID, " lists ", states), func() bool { return slices.Equal(strings.Fields(m.Eval(t, list)), states) })
	}
	for _, m := range c.Centers {
		for _, state := range []string{"active", "passive", "draining", "dead"} {
			n := strings.Count(strings.Join(states, " "), state)
			ct.Eventually(t, fmt.Sprint(m.ID, " counts ", n, " ", state), func() bool { return m.Metric("lamina_servers_"+state) == float64(n) })
		}
	}
}

func TestServersComeAndGo(t *testing.T) {
	onEitherNATS(t, ct.Options{}, func(t *testing.T, c *ct.Cluster, _ bool) {
		c.Start()
		late := c.AddServer()
		late.Set("server.start=passive")
		late.Start()
		c.WaitReady()
		allPlan(t, c, c.Servers, "active", "active", "passive")

		c.Servers[0].Kill()
		allPlan(t, c, c.Servers[1:], "dead", "active", "active") // for placement.min_active
		want(t, "exit status", c.Servers[1].Terminate(), 0)
		c.Servers[0].Restart()
		allPlan(t, c, []*ct.Member{late}, "active", "dead", "active")
	})
}

func TestRamp(t *testing.T) {
	const capacity = 4
	options := ct.Options{Servers: 4, Set: []string{fmt.Sprint("server.capacity=", capacity), "account.linger=0s", "placement.shrink_after=1500ms"}}
	onEitherNATS(t, options, func(t *testing.T, c *ct.Cluster, _ bool) {
		c.Servers[2].Set("server.start=passive")
		c.Servers[3].Set("server.start=passive")
		leader, standby := startInOrder(c)
		var scale struct {
			Wanted, Players, Waiting int
			Servers                  struct{ Active, Draining []string }
		}
		var players []*ct.Player
		settles := func(wanted, active, waiting int) {
			t.Helper()
			ct.Eventually(t, fmt.Sprint(len(players), " players have ", active, " servers, and want ", wanted), func() bool {
				return json.Unmarshal([]byte(leader.Page("/scale")), &scale) == nil && scale.Players == len(players) && scale.Waiting == waiting &&
					scale.Wanted == wanted && len(scale.Servers.Active) == active && len(scale.Servers.Draining) == 0
			})
		}
		places := map[*ct.Member]int{}
		rampTo := func(n int) {
			for _, m := range c.Servers {
				for ; slices.Contains(scale.Servers.Active, m.ID) && places[m] < capacity && len(players) < n; places[m]++ {
					players = append(players, m.Login(t, fmt.Sprint("Player", len(players))))
				}
			}
			for ; len(players) > n; players = players[1:] {
				players[0].Drop()
			}
		}

		settles(2, 2, 0)
		before := len(leader.Log()) // a server that was slow to start may have been stood in for
		for _, step := range []struct{ players, wanted int }{{4, 2}, {5, 3}, {9, 4}, {16, 5}} {
			rampTo(step.players)
			settles(step.wanted, min(step.wanted, 4), 0)
		}
		queued := c.Servers[0].Connect(t)
		queued.Send(ct.LoginRequest("Queued"))
		settles(6, 4, 1)
		want(t, "the metric", leader.Metric("lamina_servers_wanted"), 6)
		want(t, "a standby's page", standby.Page("/scale"), "")

		queued.Drop()
		rampTo(8) // three servers would do, but with no margin
		settles(4, 4, 0)
		rampTo(0)
		settles(2, 2, 0)
		want(t, "orders to activate", strings.Count(leader.Log()[before:], `"active":true`), 2)
		want(t, "orders to drain", strings.Count(leader.Log()[before:], `"active":false`), 2)
	})
}
