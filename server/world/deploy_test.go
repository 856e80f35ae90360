package world_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	client "github.com/lamina-mmo/lamina/client/world"
	echo "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server"
)

func addVersion2(s *ct.Local) *ct.LocalServer {
	defer s.Advance(time.Second)
	return s.AddServerOf(func(game *server.Game) { game.World = version(2) })
}

func drain(t *testing.T, s *ct.LocalServer) { setActive(t, s, false) }

func setActive(t *testing.T, s *ct.LocalServer, active bool) {
	want(t, "the order's error", s.Do(func(t *user.Turn) error {
		user.Notify(t, user.Server(s.ID), &clusterpb.GSGS_STATE_NOT{Active: active})
		return nil
	}), nil)
}

func ids(entities []client.Entity) (all []uint64) {
	for _, e := range entities {
		all = append(all, e.ID)
	}
	return all
}

func TestADrainMovesAZoneWithItsEntities(t *testing.T) {
	for zone, keeps := range map[string]bool{"farm": true, "den": false} {
		t.Run(zone, func(t *testing.T) {
			s := start(t)
			s.Exec(t, `CREATE TABLE stored (server text)`)
			next := addVersion2(s)
			bob := enterOn(s, next, "Bob")
			bob.goTo(zone)
			bob.do("spawn 2 3")
			s.Advance(5 * time.Second)
			pet, wolves := bob.pets()[0], ids(bob.all("wolf"))
			ct.Call(bob.Player, &pb.CLGS_VARIABLE_REQ{Entity: pet.ID, Variable: "label", Text: "Rex"})
			slow := &echo.CLGS_ECHO_REQ{Payload: []byte("store 2")}
			seq := bob.Send(slow)
			s.Advance(100 * time.Millisecond)

			s.Stop()
			_, err := ct.Answer(bob.Player, seq, slow)
			want(t, "the request that was under way", fmt.Sprint(err, s.Int(t, `SELECT count(*) FROM stored`)), "<nil> 1")
			want(t, "the authority", bob.do("where"), next.ID)
			pets := bob.pets()
			want(t, "the pet has moved", len(pets) == 1, keeps)
			if keeps && (pets[0].ID != pet.ID || pets[0].X != 2 || pets[0].Text("label") != "Rex") {
				t.Errorf("Bob sees the pets %+v", pets)
			}
			now := ids(bob.all("wolf"))
			want(t, "wolves", len(now), 1)
			want(t, "it is the same wolf", now[0] == wolves[0], keeps)
			var ticks int
			_, _ = fmt.Sscan(bob.do("ticks"), &ticks)
			want(t, "the state has moved", ticks > 140, keeps)
		})
	}
}

func TestAZoneKeepsItsEntitiesThroughTwoDrainsInARow(t *testing.T) {
	for _, pause := range []time.Duration{0, 300 * time.Millisecond, 600 * time.Millisecond, 900 * time.Millisecond} {
		t.Run(pause.String(), func(t *testing.T) {
			s := start(t)
			second, third := addVersion2(s), addVersion2(s)
			bob := enterOn(s, third, "Bob")
			bob.goTo("farm")
			s.Advance(time.Second)
			wolves := ids(bob.all("wolf"))
			drain(t, s.LocalServer)
			s.Advance(pause)
			drain(t, second)
			s.Advance(5 * time.Second)
			want(t, "the authority", bob.do("where"), third.ID)
			want(t, "the wolves", fmt.Sprint(ids(bob.all("wolf"))), fmt.Sprint(wolves))
		})
	}
}

func TestANewAuthorityHearsTheOldOnesLastWrite(t *testing.T) {
	s := start(t)
	second, third := addVersion2(s), addVersion2(s)
	bob := enterOn(s, third, "Bob")
	bob.do("bless")
	drain(t, s.LocalServer)
	bob.do("bless 2")
	s.Advance(time.Second)
	want(t, "the authority and Bob's luck", bob.do("where")+" "+bob.do("luck"), second.ID+" 2")
}

func TestAnOldAuthorityHearsTheNewOnesFirstWrite(t *testing.T) {
	s, second := startTwo(t)
	enter(s, "Ann")
	bob := enterOn(s, second, "Bob")
	drain(t, s.LocalServer)
	bob.do("bless 2")
	want(t, "the authority after the drain", bob.do("where"), second.ID)
	bob.do("bless")
	s.Advance(time.Second)

	setActive(t, s.LocalServer, true)
	drain(t, second)
	s.Advance(2 * time.Second)
	want(t, "the authority and Bob's luck", bob.do("where")+" "+bob.do("luck"), s.ID+" 2")
}

func TestAStopFailsIfAZonesEntitiesAreLost(t *testing.T) {
	s, second := startTwo(t)
	bob := enterOn(s, second, "Bob")
	bob.goTo("farm")
	bob.Send(&echo.CLGS_ECHO_REQ{Payload: []byte("ticks 17")}) // The zone's handover waits only 15 seconds for this request.
	s.Advance(100 * time.Millisecond)
	if err := s.TryStop(); !strings.Contains(fmt.Sprint(err), "1 zones did not reach another server") {
		t.Errorf("the stop has ended with %v", err)
	}
}

func TestAPlayerWhoChangesServersFollowsItsOverflowCopy(t *testing.T) {
	s, second := startTwo(t)
	ann := enter(s, "Ann")
	ann.goTo("market")
	enter(s, "Bob").goTo("market")
	cat, dan := enterOn(s, second, "Cat"), enterOn(s, second, "Dan")
	before := cat.goTo("market")
	want(t, "Dan's copy", dan.goTo("market"), before)
	ann.goTo("den")
	s.Advance(5 * time.Second) // The center learns that the market itself has room again.

	dan.Send(&echo.CLGS_ECHO_REQ{Payload: []byte("ticks 1")}) // The copy cannot finish its move during this request.
	drain(t, second)
	s.Advance(500 * time.Millisecond)
	cat.Player = s.Resume(cat.Player)
	s.Advance(2 * time.Second)
	after := dan.do("id")
	want(t, "the copy has moved", strings.HasPrefix(after, "market#") && after != before, true)
	want(t, "Cat's copy", cat.do("id"), after)
}

func TestADrainMovesAnOverflowCopy(t *testing.T) {
	s, second := startTwo(t, "server.move_timeout=1s")
	enter(s, "Ann").goTo("market")
	enter(s, "Bob").goTo("market")
	before := enterOn(s, second, "Cat").goTo("market")
	dan := enter(s, "Dan")
	want(t, "Dan's copy", dan.goTo("market"), before)
	dan.do("spawn 2 3")
	s.Advance(200 * time.Millisecond)
	pets := ids(dan.pets())

	second.Stop()
	after := dan.do("id")
	want(t, "the copy has moved", strings.HasPrefix(after, "market#") && strings.HasSuffix(after, "@"+s.ID), true)
	want(t, "the pets", fmt.Sprint(ids(dan.pets())), fmt.Sprint(pets))
	want(t, "Dan's place", dan.place(), "market 1 1")
}

func TestAPlayerWhoComesBackDoesNotOverfillACopyThatHasMoved(t *testing.T) {
	s, second := startTwo(t, "server.move_timeout=1s")
	enter(s, "Ann").goTo("market")
	enter(s, "Bob").goTo("market")
	cat := enterOn(s, second, "Cat")
	cat.goTo("market")
	cat.Player = s.Resume(cat.Player) // Cat moves to the first server, so she stays online when the copy's home stops.
	cat.enter()
	dan := enter(s, "Dan")
	before := dan.goTo("market")
	ct.Call(dan.Player, &pb.CLGS_WORLD_EXIT_REQ{})
	s.Advance(15 * time.Second) // The center learns that the copy has room again.
	eve := enter(s, "Eve")
	want(t, "Eve's copy", eve.goTo("market"), before)

	second.Stop()
	s.Advance(2 * time.Second)
	if full := eve.do("id"); cat.do("id") != full || dan.enter().do("id") == full || dan.do("id") == "market" {
		t.Errorf("Eve is in %s, Cat in %s, and Dan in %s", full, cat.do("id"), dan.do("id"))
	}
}

func TestNobodyGetsIntoAFullCopyWhileItMoves(t *testing.T) {
	s, second := startTwo(t)
	enter(s, "Ann").goTo("market")
	enter(s, "Bob").goTo("market")
	cat, dan := enterOn(s, second, "Cat"), enterOn(s, second, "Dan")
	before := cat.goTo("market")
	want(t, "Dan's copy", dan.goTo("market"), before)
	eve := enter(s, "Eve")

	dan.Send(&echo.CLGS_ECHO_REQ{Payload: []byte("ticks 2")}) // The copy cannot finish its move during this request.
	drain(t, second)
	s.Advance(1200 * time.Millisecond)
	other := eve.goTo("market")
	s.Advance(2 * time.Second)
	after := dan.do("id")
	want(t, "the copy has moved", strings.HasPrefix(after, "market#") && after != before, true)
	want(t, "Cat's copy", cat.do("id"), after)
	if !strings.HasPrefix(other, "market#") || eve.do("id") == after {
		t.Errorf("Eve has gone to %s and is in %s, while the full copy is %s", other, eve.do("id"), after)
	}
}

func TestAPlayerWhoComesBackToAFullCopyDoesNotOverfillTheZone(t *testing.T) {
	s, _ := startTwo(t)
	for _, name := range []string{"Ann", "Bob", "Cat"} {
		enter(s, name).goTo("market")
	}
	dan := enter(s, "Dan")
	first := dan.goTo("market")
	ct.Call(dan.Player, &pb.CLGS_WORLD_EXIT_REQ{})
	s.Advance(15 * time.Second) // The center learns that the copy has room again.
	want(t, "Eve's copy", enter(s, "Eve").goTo("market"), first)
	enter(s, "Fay").goTo("market")
	enter(s, "Gus").goTo("market")
	want(t, "Dan's zone, when the market and its copies are full", dan.enter().do("id"), "town")
}

func TestVersionsWithDifferentVariablesPlayTogether(t *testing.T) {
	s := start(t)
	next := addVersion2(s)
	ann, bob := enter(s, "Ann"), enterOn(s, next, "Bob")
	bob.do("reward 7 3") // The authority has version 1.
	s.Advance(300 * time.Millisecond)
	want(t, "Bob, as Ann sees him", ann.avatarOf(bob).Text("name"), "Bob")
	want(t, "Ann, as Bob sees her", bob.avatarOf(ann).Text("name"), "Ann")
	want(t, "Bob's gold", bob.avatarOf(bob).Number("gold"), 7)

	formParty(bob, ann)
	want(t, "Ann's instance", bob.goTo("crypt"), ann.goTo("crypt")) // Its authority has version 2.
	ann.do("reward 4 3")
	ann.do("mana 9")
	s.Advance(300 * time.Millisecond)
	want(t, "Ann's gold", ann.avatarOf(ann).Number("gold"), 4)
	want(t, "her mana, as Bob sees it", bob.avatarOf(ann).Number("mana"), 9)

	ann.Player = next.Resume(ann.Player)
	ann.enter()
	own := ann.avatarOf(ann)
	want(t, "her variables on the new version", fmt.Sprint(own.Number("gold"), own.Number("mana"), ann.feed.Zone().Zone), "4 9crypt")
}

func TestAfterACrashAnAvatarWalksOnFromWhereItWasSeen(t *testing.T) {
	for seen, place := range map[float64]string{25: "town 25 10", 95: "town 10 10"} {
		t.Run(place, func(t *testing.T) {
			s, second := startTwo(t)
			ann := enterOn(s, second, "Ann")
			s.Advance(6 * time.Second)
			second.Kill()
			s.Advance(4 * time.Second)
			ann.Player = s.Resume(ann.Player)
			ct.Call(ann.Player, &pb.CLGS_WORLD_ENTER_REQ{LastSeen: &pb.LastSeen{Zone: "town", X: seen, Y: 10}})
			want(t, "the place", ann.place(), place)

			ct.Call(ann.Player, &pb.CLGS_LOGOUT_REQ{})
			ann = login(s, "Ann")
			ct.Call(ann.Player, &pb.CLGS_WORLD_ENTER_REQ{LastSeen: &pb.LastSeen{Zone: "town", X: 20, Y: 20}})
			want(t, "the place after an ordinary login", ann.place(), place)
		})
	}
}
