package world

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/world"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// findMonster goes along a zone's road until one is in sight.
func (p *player) findMonster(zone string) (found world.Entity) {
	p.t.Helper()
	x := 0.0
	ct.Eventually(p.t, p.name+" finds a monster", func() bool {
		x = math.Mod(x+16, 96)
		p.goTo(zone, x, 48).sees(p.id, "at all", anywhere)
		for _, found = range p.all("monster") {
			return true
		}
		return false
	})
	return found
}

// atOnce returns the outcomes of one step by each player, in order of their text.
func atOnce(both [2]*player, step func(*player) string) string {
	outcomes := make([]string, len(both))
	var group sync.WaitGroup
	for i, p := range both {
		group.Go(func() { outcomes[i] = step(p) })
	}
	group.Wait()
	slices.Sort(outcomes)
	return fmt.Sprintf("%q", outcomes)
}

func testRace(t *testing.T, c *ct.Cluster) {
	both := pair(t, c, "Racer")
	slime := both[0].findMonster("meadow")
	both[1].goTo("meadow", 95*math.Round(1-slime.X/96), 48)
	want(t, "from afar", try(both[1], &gamepb.CLGS_ATTACK_REQ{Target: slime.ID}), "TOO_FAR")
	var blows, kills, pushedGold atomic.Int64
	ct.Eventually(t, "the slime is dead", func() bool {
		if now, seen := both[0].Entity(slime.ID); seen {
			slime = now
		}
		for _, p := range both {
			if x, y := p.Position(); p.Zone().Zone != "meadow" || math.Hypot(x-slime.X, y-slime.Y) > 2 {
				p.goTo("meadow", slime.X, slime.Y)
			}
		}
		atOnce(both, func(p *player) string {
			ack, err := client.Call(t.Context(), p.client, &gamepb.CLGS_ATTACK_REQ{Target: slime.ID})
			if err == nil {
				blows.Add(1)
			}
			if ack.GetKilled() {
				kills.Add(1)
			}
			return ""
		})
		return kills.Load() > 0
	})
	want(t, "blows and kills", [2]int64{blows.Load(), kills.Load()}, [2]int64{3, 1})

	ct.Eventually(t, "there is loot", func() bool { return len(both[0].all("loot")) == 1 })
	loot := both[0].all("loot")[0]
	pickUp := func(p *player) string { return try(p, &gamepb.CLGS_PICKUP_REQ{Loot: loot.ID}) }
	for _, p := range both {
		client.On(p.client, func(push *gamepb.GSCL_INVENTORY_NOT) { pushedGold.Add(push.Goods.Gold) })
		p.goTo("meadow", loot.X, loot.Y)
	}
	both[0].sees(both[1].id, "on the loot", at(loot.X, loot.Y))
	both[1].sees(both[0].id, "on the loot", at(loot.X, loot.Y))
	want(t, "outcomes", atOnce(both, pickUp), `["" "NOT_FOUND"]`)
	ct.Eventually(t, "the winner is pushed its inventory", func() bool { return pushedGold.Load() == 1010 })
	both[1].loses(loot.ID)

	_, err := c.DB(t).Exec(t.Context(), `SELECT game.take_loot($1, $2, 'gold', 10)`, both[0].id, loot.ID)
	want(t, "a second authority is refused", err != nil, true)
	want(t, "paid", c.Int(t, `SELECT sum(count) FROM game.ledger WHERE reason = 'loot'`), 10)
	want(t, "faults in the audit", c.Int(t, `SELECT count(*) FROM game.audit()`), 0)
}

func testDeath(t *testing.T, c *ct.Cluster) {
	p := enter(t, c.Servers[1], "Victim")
	troll := p.findMonster("cave")
	want(t, "the loot that a monster is not", try(p, &gamepb.CLGS_PICKUP_REQ{Loot: troll.ID}), packets.NotFound)
	wounded := false
	ct.Eventually(t, "the avatar has been killed", func() bool {
		own, seen := p.Entity(p.id)
		wounded = wounded || seen && own.Number("health") < 100
		if now, seen := p.Entity(troll.ID); seen && !wounded && math.Hypot(own.X-now.X, own.Y-now.Y) > 2 {
			p.goTo("cave", now.X, now.Y)
		}
		return p.corrections.Load() > 0
	})
	want(t, "wounded first, and then", fmt.Sprint(wounded, " ", p.place()), "true cave 48 48")
	p.sees(p.id, "healed", func(e world.Entity) bool { return e.Number("health") > 50 })
}

func testSay(t *testing.T, c *ct.Cluster) {
	one, two := c.Servers[0], c.Servers[1]
	talker, polite := enter(t, one, "Talker").goTo("forest", 48, 48), enter(t, one, "Polite").goTo("forest", 48, 48)
	near, blocker := enter(t, two, "Near").goTo("forest", 50, 48), enter(t, two, "Blocker").goTo("forest", 50, 48)
	far := enter(t, two, "Far").goTo("forest", 90, 48)
	call(blocker, &pb.CLGS_BLOCK_REQ{Name: talker.name})
	heard := map[*player]chan string{}
	for _, p := range []*player{talker, near, blocker, far} {
		said := make(chan string, 10)
		heard[p] = said
		client.On(p.client, func(push *gamepb.GSCL_SAY_NOT) { said <- push.From + ": " + push.Text })
	}
	hears := func(p *player, text string) {
		t.Helper()
		ct.Eventually(t, p.name+" hears something", func() bool { return len(heard[p]) > 0 })
		want(t, p.name+" hears", <-heard[p], text)
	}
	say := func(p *player, text string) string { return try(p, &gamepb.CLGS_SAY_REQ{Text: text}) }
	talker.sees(near.id, "at all", anywhere)
	talker.sees(blocker.id, "at all", anywhere)

	want(t, "nothing", say(talker, " "), packets.BadRequest)
	want(t, "a remark", say(talker, "darn wolves"), "")
	hears(talker, "Talker: **** wolves")
	hears(near, "Talker: **** wolves")
	want(t, "others", say(polite, "hello")+say(far, "anybody?"), "")
	hears(blocker, "Polite: hello")
	hears(far, "Far: anybody?")

	one.Eval(t, `players.mute("Talker", "1h", "language")`)
	ct.Eventually(t, "the talker is muted", func() bool { return say(talker, "again") == "MUTED" })
	must(t, far.Exit(t.Context()))
	want(t, "from outside", say(far, "hello"), "NOT_IN_WORLD")
}

func testRename(t *testing.T, c *ct.Cluster) {
	both := pair(t, c, "Old")
	p := both[0]
	call(p, &pb.CLGS_RENAME_REQ{Name: "New"})
	must(t, p.Exit(t.Context()))
	old := p.Zone().View
	p.enter()
	want(t, "a late snapshot would pass for one of the new view", p.Zone().View == old, false)
	both[1].sees(p.id, "renamed", with("name", "New"))
}
