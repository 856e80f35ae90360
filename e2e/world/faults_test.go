package world

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/client"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/world"
)

// sides returns the authority of the hall, and the other server.
func sides(t *testing.T, c *ct.Cluster) (authority, other *ct.Member) {
	t.Helper()
	scout := enter(t, c.Servers[0], "Scout").goTo("hall", 1, 1)
	authority, other = c.Servers[0], c.Servers[1]
	if scout.flag("").Text("server") == other.ID {
		authority, other = other, authority
	}
	must(t, scout.client.Logout(t.Context()))
	return authority, other
}

func TestCrashAtGate(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"source", "authority"} {
		t.Run(victim, func(t *testing.T) {
			t.Parallel()
			c := ct.Start(t, ct.Options{Set: []string{"user.write_behind=1h"}})
			for _, when := range []string{"before", "during", "after"} {
				t.Log("killed", when, "the commit")
				crashAtGate(t, c, victim == "source", when)
			}
		})
	}
}

func crashAtGate(t *testing.T, c *ct.Cluster, killSource bool, when string) {
	victim, source := sides(t, c)
	survivor := source
	if killSource {
		victim, survivor = source, victim
	}
	p := enter(t, source, "Gater"+when, survivor.Addr).goTo("yard", 2, 2)
	behind, ahead := enter(t, survivor, "Behind").goTo("yard", 1, 1), enter(t, survivor, "Ahead").goTo("hall", 1, 1)
	behind.sees(p.id, "in the gate", at(2, 2))

	passed := make(chan error, 1)
	pass := func() { passed <- p.Gate(t.Context(), "hall") }
	switch when {
	case "before":
		victim.Freeze()
		go pass()
		victim.Kill()
	case "during":
		lock := c.DB(t)
		_, err := lock.Exec(t.Context(), fmt.Sprintf(`BEGIN; SELECT FROM lamina.avatars WHERE player_id = %d FOR UPDATE`, p.id))
		must(t, err)
		go pass()
		ct.Eventually(t, "the commit waits", func() bool {
			return c.Int(t, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`) > 0
		})
		victim.Kill()
		must(t, lock.Close(t.Context()))
	default:
		pass()
		victim.Kill()
	}

	err := <-passed
	ct.Eventually(t, "the player walks, and exactly one avatar shows it", func() bool {
		here, there := behind, ahead
		if p.Zone().Zone == "hall" {
			here, there = ahead, behind
		}
		p.Walk(3, 3)
		e, found := here.Entity(p.id)
		return found && at(3, 3)(e) && !there.has(p.id)
	})
	zone := p.Zone().Zone
	want(t, "stored in "+zone, c.Int(t, `SELECT count(*) FROM lamina.avatars WHERE player_id = $1 AND zone = $2`, p.id, zone), 1)
	// Only a source that dies in mid-commit leaves the player not knowing.
	if unsure := killSource && when == "during"; !unsure || err == nil {
		want(t, fmt.Sprintf("in the hall, after the answer %v", err), zone == "hall", err == nil)
	}
	if when != "after" {
		victim.Restart()
	}
}

func TestZoneStartsElsewhere(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	watch := func(server *ct.Member, name string) *player { return enter(t, server, name).goTo("hall", 1, 1) }
	zonesRunOnce := func() {
		t.Helper()
		ct.Eventually(t, "each zone runs once", func() bool {
			return c.Servers[0].Metric("lamina_world_zones")+c.Servers[1].Metric("lamina_world_zones") == 6
		})
	}
	first, second := sides(t, c)

	t.Log("frozen and thawed")
	stayer, sleeper := watch(second, "Stayer"), watch(first, "Sleeper")
	first.Freeze()
	flag := stayer.flag(first.ID)
	first.Thaw()
	want(t, "the flag on the thawed server", sleeper.flag(first.ID).ID, flag.ID)
	zonesRunOnce()
	stayer.sees(sleeper.id, "again", anywhere)
	want(t, "the flag", stayer.flag("").ID, flag.ID)

	t.Log("killed")
	second.Kill()
	sleeper.flag(second.ID)
	sleeper.sees(sleeper.makeCrate(), "at all", anywhere)
	second.Restart()

	t.Log("drained")
	second.Eval(t, fmt.Sprintf("cluster.activate(%q)", second.ID))
	first.Eval(t, fmt.Sprintf("cluster.drain(%q)", first.ID))
	sleeper.flag(first.ID)
	zonesRunOnce()
}

func TestWhatAFormerAuthoritySpawnedDoesNotComeBack(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	first, second := sides(t, c)
	stayer, sleeper := enter(t, second, "Stayer").goTo("hall", 1, 1), enter(t, first, "Sleeper").goTo("hall", 1, 1)
	go try(sleeper, new(stallReq))
	ct.Eventually(t, "the zone is held up", func() bool { return len(stayer.all("crate")) > 0 })

	first.Freeze()
	stayer.flag(first.ID)
	stayer.loses(sleeper.id)
	first.Thaw()
	stayer.sees(sleeper.id, "again", anywhere)
	sleeper.walk(2, 2)
	stayer.sees(sleeper.id, "walk", at(2, 2))
	sleeper.flag(first.ID)
	sleeper.walk(3, 3)
	for _, p := range []*player{stayer, sleeper} {
		want(t, p.name+"'s flags and crates", [2]int{len(p.all("flag")), len(p.all("crate"))}, [2]int{1, 0})
	}

	// The former authority is still held up, so it has not resigned yet.
	sleeper.sees(stayer.id, "again", anywhere)
	stayer.makeCrate()
	sleeper.sees(stayer.id, "with what the new authority has set", with("supplier", second.ID))
	reserve := new(reserveReq)
	reserve.To = "hall"
	want(t, "asking it for a place", try(enter(t, first, "Latecomer"), reserve), packets.Unavailable)
}

func TestARequestThatAFormerAuthorityHasBegunDoesNotRunAgain(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	first, second := sides(t, c)
	asker, watcher := enter(t, second, "Asker").goTo("hall", 1, 1), enter(t, second, "Watcher").goTo("hall", 1, 1)
	req, answer := new(stallReq), make(chan error, 1)
	req.Text = "give up"
	go func() {
		_, err := client.Call(t.Context(), asker.client, req)
		answer <- err
	}()
	ct.Eventually(t, "the zone is held up", func() bool { return len(watcher.all("crate")) > 0 })

	first.Eval(t, fmt.Sprintf("cluster.drain(%q)", first.ID))
	want(t, "the answer", fmt.Sprint(<-answer), "UNAVAILABLE: no more crates")
	watcher.flag(first.ID)
	want(t, "crates", len(watcher.all("crate")), 1)
}

func TestCenterRestartMovesNothing(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	both := pair(t, c, "Calm")
	ct.Eventually(t, "every zone is placed", func() bool { return strings.Count(c.Center.Log(), "zone is placed") >= 6 })
	flag, placed := both[0].flag(""), strings.Count(c.Center.Log(), "zone is placed")

	c.Center.Restart()
	both[0].walk(3, 3)
	both[1].sees(both[0].id, "move", at(3, 3))
	want(t, "the flag", both[1].flag("").ID, flag.ID)

	// A move on the new center's orders shows that it has had its say.
	drained := c.Servers[0]
	if flag.Text("server") == drained.ID {
		drained = c.Servers[1]
	}
	running := int(drained.Metric("lamina_world_zones"))
	drained.Eval(t, fmt.Sprintf("cluster.drain(%q)", drained.ID))
	ct.Eventually(t, "the drained server runs no zone", func() bool { return drained.Metric("lamina_world_zones") == 0 })
	want(t, "zones moved", strings.Count(c.Center.Log(), "zone is placed")-placed, running)
	want(t, "the flag", both[0].flag("").ID, flag.ID)
}

// mistakes are maps, by what the log must say of them.
var mistakes = map[string]world.Map{
	"must be above zero":       {Name: "bad", Width: 10},
	"spawn point is in a wall": {Name: "bad", Width: 10, Height: 10, Walls: []world.Rect{{Width: 1, Height: 1}}},
	"which is no zone":         {Name: "bad", Width: 10, Height: 10, Gates: []world.Gate{{To: "moon"}}},
	"arrives in a wall or out": {Name: "bad", Width: 10, Height: 10, Gates: []world.Gate{{To: "hall", Arrival: world.Point{X: 13}}}},
	"it has two gates named":   {Name: "bad", Width: 10, Height: 10, Gates: []world.Gate{{To: "hall"}, {To: "hall"}}},
	"steps of its precision":   {Name: "bad", Width: 1e9, Height: 10},
}

func TestMapMistakes(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{Servers: len(mistakes)})
	c.Center.Start()
	servers := c.Servers
	for message := range mistakes {
		server := servers[0]
		servers = servers[1:]
		server.Wrapper = []string{"env", mistakeVariable + "=" + message}
		server.Start()
		want(t, "exit status", server.Wait(), 1)
		if log := server.Log(); !strings.Contains(log, message) || !strings.Contains(log, "bad") {
			t.Errorf("the log does not name the zone and say %q:\n%s", message, log)
		}
	}
}
