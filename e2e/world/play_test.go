package world

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/lamina-mmo/lamina/client/world"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// TestPlay has one cluster for all that breaks nothing.
func TestPlay(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"user.write_behind=1h"}})
	for name, test := range map[string]func(*testing.T, *ct.Cluster){
		"moves and variables": testReplication, "permissions": testPermissions, "cheats": testCheats,
		"blind bystander": testBystander, "gates": testGates, "a rush": testRush, "position": testPosition,
		"one kill and one loot": testRace, "death": testDeath, "nearby chat": testSay, "rename": testRename,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

// pair returns players in the yard, one on each server. So one is not on the authority.
func pair(t *testing.T, c *ct.Cluster, name string) [2]*player {
	t.Helper()
	return [2]*player{enter(t, c.Servers[0], name+"1").goTo("yard", 2, 2), enter(t, c.Servers[1], name+"2").goTo("yard", 2, 2)}
}

func (p *player) makeCrate() uint64 { return call(p, new(crateReq)).Entity }

func (p *player) removeCrate(id uint64) {
	req := new(crateReq)
	req.Entity = id
	call(p, req)
}

func testReplication(t *testing.T, c *ct.Cluster) {
	both := pair(t, c, "Seen")
	for i, p := range both {
		other := both[1-i]
		p.walk(3.5, 2.25)
		other.sees(p.id, "move", at(3.5, 2.25))
		want(t, "writes", p.set(p.id, "secret", 7.4, "")+p.set(p.id, "hidden", 0, "psst")+p.set(p.id, "emote", 0, "wave"), "")

		own, seen := p.sees(p.id, "wave", with("emote", "wave")), other.sees(p.id, "wave", with("emote", "wave"))
		show := func(e world.Entity) string {
			return fmt.Sprintf("%s %v %v %q", e.Text("name"), e.Number("health"), e.Number("secret"), e.Text("hidden"))
		}
		want(t, "the owner sees", show(own), p.name+` 100 7.5 ""`)
		want(t, "another sees", show(seen), p.name+` 100 0 ""`)
		ct.Eventually(t, "the authority has the hidden variable", func() bool {
			return p.sees(p.makeCrate(), "at all", anywhere).Text("label") == "psst"
		})
	}
	must(t, both[0].Exit(t.Context()))
	both[1].loses(both[0].id)
}

func testPermissions(t *testing.T, c *ct.Cluster) {
	both := pair(t, c, "Writer")
	for i, p := range both {
		other, crate := both[1-i], p.makeCrate()
		p.sees(crate, "at all", anywhere)
		want(t, "the authority's variable", p.set(p.id, "health", 999, ""), "FORBIDDEN")
		want(t, "the server's variable", p.set(p.id, "name", 0, "Admin"), "FORBIDDEN")
		want(t, "another's variable", p.set(other.id, "emote", 0, "cry"), "FORBIDDEN")
		want(t, "no variable", p.set(p.id, "wings", 2, ""), "FORBIDDEN")
		want(t, "a number for text", p.set(p.id, "emote", 1, ""), packets.BadRequest)
		want(t, "counted", c.Servers[i].Metric("lamina_world_refused_writes_total"), 4)

		want(t, "its own crate", p.set(crate, "label", 0, "mine"), "")
		other.sees(crate, "labelled", with("label", "mine"))
		e := other.sees(p.id, "at all", anywhere)
		want(t, "the avatar", fmt.Sprint(e.Text("name"), e.Number("health"), e.Text("emote")), p.name+"100")
	}
}

func testCheats(t *testing.T, c *ct.Cluster) {
	p := enter(t, c.Servers[0], "Cheat")
	forge := func(x, y float64) {
		zone := p.Zone()
		if _, ok := p.Walk(x, y); ok {
			t.Errorf("the client walks to %v %v", x, y)
		}
		must(t, p.client.Send(&pb.CLGS_INPUT_NOT{View: zone.View, Input: 1, Path: []uint32{uint32(x / zone.Precision), uint32(y / zone.Precision)}}))
	}
	for i, cheat := range []func(){
		func() { forge(9.5, 11.5) }, // through the wall
		func() { forge(7.5, 12.5) }, // out of bounds
		func() { p.Walk(1, 1) },     // too far at once
	} {
		p.goTo("yard", 7.5, 11.5)
		cheat()
		ct.Eventually(t, "the cheat is corrected", func() bool { return p.corrections.Load() == int32(i+1) })
		want(t, "the prediction", p.place(), "yard 7.5 11.5")
		p.sees(p.id, "where it was", at(7.5, 11.5))
	}
	want(t, "counted", c.Servers[0].Metric("lamina_world_refused_moves_total"), 3)
	p.walk(7, 11.5)
}

func testBystander(t *testing.T, c *ct.Cluster) {
	both := pair(t, c, "Still")
	maker := enter(t, c.Servers[0], "Maker").goTo("yard", 6, 6)
	left := map[uint64]bool{}
	for i := range 60 {
		crate := maker.makeCrate()
		if i%5 == 0 {
			both[i%2].sees(crate, "at all", anywhere)
		}
		if left[crate] = true; i%3 != 0 {
			maker.removeCrate(crate)
			delete(left, crate)
		}
	}
	for _, p := range both {
		ct.Eventually(t, p.name+" sees exactly the crates that are left", func() bool {
			seen := map[uint64]bool{}
			for _, e := range p.all("crate") {
				if e.Owner == int64(maker.id) {
					seen[e.ID] = true
				}
			}
			return maps.Equal(seen, left)
		})
	}
}

func testGates(t *testing.T, c *ct.Cluster) {
	both := pair(t, c, "Gater")
	p, behind, ahead := both[0], both[1], enter(t, c.Servers[1], "Ahead").goTo("hall", 1, 1)
	want(t, "writes", p.set(p.id, "emote", 0, "bow")+p.set(p.id, "secret", 3, ""), "")
	behind.sees(p.id, "bow", with("emote", "bow"))
	want(t, "no such gate", outcome(p.Gate(t.Context(), "cave")), packets.NotFound)
	want(t, "from afar", outcome(p.goTo("yard", 7, 7).Gate(t.Context(), "hall")), packets.NotFound)

	must(t, p.goTo("yard", 2, 2).Gate(t.Context(), "hall"))
	want(t, "place", p.place(), "hall 5 6")
	want(t, "its secret", p.sees(p.id, "arrive", at(5, 6)).Number("secret"), 3)
	want(t, "its emote", ahead.sees(p.id, "arrive", at(5, 6)).Text("emote"), "bow")
	behind.loses(p.id)
}

func testRush(t *testing.T, c *ct.Cluster) {
	var crowd []*player
	for i := range 4 {
		both := pair(t, c, fmt.Sprint("Rush", i))
		crowd = append(crowd, both[:]...)
	}
	crowd[0].goTo("closet", 1, 1).goTo("yard", 2, 2).goTo("closet", 1, 1) // it keeps one place throughout
	outcomes := make([]string, len(crowd))
	var rush sync.WaitGroup
	for i, p := range crowd[1:] {
		rush.Go(func() { outcomes[i+1] = outcome(p.Gate(t.Context(), "closet")) })
	}
	rush.Wait()
	inside := 0
	for i, p := range crowd {
		if outcomes[i] == "" {
			inside++
			want(t, "one that got in", p.Zone().Zone, "closet")
		} else {
			want(t, "one that did not", outcomes[i]+" "+p.place(), "ZONE_FULL yard 2 2")
			p.walk(3, 3)
		}
	}
	want(t, "inside", inside, closetCapacity)

	must(t, crowd[0].Exit(t.Context()))
	next := crowd[slices.Index(outcomes, "ZONE_FULL")]
	ct.Eventually(t, "there is room again", func() bool { return next.Gate(t.Context(), "closet") == nil })
}

func testPosition(t *testing.T, c *ct.Cluster) {
	one, two := c.Servers[0], c.Servers[1]
	p, watcher := enter(t, one, "Sleeper"), enter(t, one, "Watcher").goTo("hall", 1, 1)
	want(t, "a new player", p.place(), "meadow 48 48")
	p.goTo("hall", 2, 2).walk(3, 4)
	must(t, p.client.Logout(t.Context()))
	p = enter(t, two, "Sleeper")
	want(t, "after a logout", p.place(), "hall 3 4")

	p.walk(4, 5)
	want(t, "a write", p.set(p.id, "emote", 0, "yawn"), "")
	two.Eval(t, fmt.Sprintf("players.move(%q, %q, false)", p.name, one.ID))
	ct.Eventually(t, "the view has started afresh", func() bool { return p.views.Load() == 2 })
	want(t, "after a soft move", p.client.ServerID()+" "+p.place(), one.ID+" hall 4 5")
	p.walk(5, 5)
	want(t, "its emote", watcher.sees(p.id, "walk on", at(5, 5)).Text("emote"), "yawn")
}
