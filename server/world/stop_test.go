package world_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	echo "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server"
	"github.com/lamina-mmo/lamina/server/world"
)

// stockFarm has a new player put a pet on the farm. It returns that player, and what is then to be seen there.
func stockFarm(s *ct.Local) (*player, string) {
	ann := enter(s, "Ann")
	ann.goTo("farm")
	ann.do("spawn 2 3")
	return ann, ann.livestock()
}

func (p *player) livestock() string { return fmt.Sprint(ids(p.all("wolf")), ids(p.pets())) }

// visitFarm returns what a new player sees on the farm.
func visitFarm(s *ct.Local, on *ct.LocalServer, name string) string {
	s.Advance(5 * time.Second)
	p := enterOn(s, on, name)
	p.goTo("farm")
	return p.livestock()
}

func TestAZoneOutlastsAStopOfTheLastServer(t *testing.T) {
	s := start(t)
	_, before := stockFarm(s)
	s.Stop()
	next := addVersion2(s)
	want(t, "the farm after the stop", visitFarm(s, next, "Bob"), before)

	// Players may have taken the entities since, so they must not come back a second time.
	next.Kill()
	if after := visitFarm(s, s.AddServer(), "Cat"); after == before || !strings.HasSuffix(after, "] []") {
		t.Errorf("after a crash, the farm has %s, and it had %s", after, before)
	}
}

func TestAZoneOutlastsTwoServersThatStopAlmostTogether(t *testing.T) {
	for pause := time.Duration(0); pause <= 1500*time.Millisecond; pause += 250 * time.Millisecond {
		t.Run(pause.String(), func(t *testing.T) {
			s, second := startTwo(t)
			_, before := stockFarm(s)
			drain(t, s.LocalServer)
			s.Advance(pause)
			began := s.Now()
			second.Stop()
			s.Advance(time.Second)
			s.Stop()
			if took := s.Now().Sub(began); took > 10*time.Second {
				t.Errorf("the stops took %v", took)
			}
			want(t, "the farm", visitFarm(s, s.AddServer(), "Bob"), before)
		})
	}
}

// loseNextServer drains the first server, and kills the second while that is waiting for the farm.
func loseNextServer(t *testing.T, s *ct.Local, ann *player, second *ct.LocalServer) {
	ann.Send(&echo.CLGS_ECHO_REQ{Payload: []byte("ticks 4")}) // The zone cannot be packed during this request.
	drain(t, s.LocalServer)
	s.Advance(1500 * time.Millisecond)
	second.Kill()
}

func TestAServerTakesAZoneBackIfTheNextOneDies(t *testing.T) {
	s, second := startTwo(t)
	ann, before := stockFarm(s)
	loseNextServer(t, s, ann, second)
	setActive(t, s.LocalServer, true)
	want(t, "the farm", visitFarm(s, s.LocalServer, "Bob"), before)
	s.Stop()
}

func TestAZoneGoesToAThirdServerIfTheNextOneDies(t *testing.T) {
	s, second := startTwo(t)
	ann, before := stockFarm(s)
	loseNextServer(t, s, ann, second)
	want(t, "the farm", visitFarm(s, s.AddServer(), "Bob"), before)
	s.Stop()
}

func TestAStopFailsIfAZoneCannotBeStored(t *testing.T) {
	s := start(t)
	stockFarm(s)
	failWrites(t, s, "UPDATE", "farm")
	if err := s.TryStop(); !strings.Contains(fmt.Sprint(err), "the entities of 1 zones") {
		t.Errorf("the stop has ended with %v", err)
	}
}

func TestAStopRidesOutAShortOutage(t *testing.T) {
	s := start(t)
	_, before := stockFarm(s)
	s.Exec(t, `CREATE SEQUENCE tries`)
	s.Exec(t, `CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		IF nextval('public.tries') < 4 THEN RAISE SQLSTATE '53100'; END IF; RETURN NEW; END $$`)
	s.Exec(t, `CREATE TRIGGER full_disk BEFORE UPDATE ON lamina.claims FOR EACH ROW WHEN (NEW.key = 'farm') EXECUTE FUNCTION full_disk()`)
	s.Stop()
	want(t, "the farm", visitFarm(s, s.AddServer(), "Bob"), before)
}

func TestAStopStoresZonesWhileItWaitsForAReward(t *testing.T) {
	s := start(t)
	ann, before := stockFarm(s)
	s.Exec(t, `CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE '53100'; END $$`)
	s.Exec(t, `CREATE TRIGGER full_disk BEFORE INSERT ON lamina.rewards EXECUTE FUNCTION full_disk()`)
	ct.Refused(ann.Player, packets.OutcomeUnknown, &echo.CLGS_ECHO_REQ{Payload: []byte("prize 1 99")})
	want(t, "the stop's error", fmt.Sprint(s.TryStop()), "stopped with 1 rewards that the database has not confirmed")
	want(t, "the farm", visitFarm(s, s.AddServer(), "Bob"), before)
}

func TestAStopStoresNothingIfSoSet(t *testing.T) {
	t.Parallel()
	s := ct.StartLocal(t, ct.Options{Set: []string{"world.store_zones=false"}})
	stockFarm(s)
	s.Stop()
	want(t, "the farm has no pet", strings.HasSuffix(visitFarm(s, s.AddServer(), "Bob"), "] []"), true)
}

// An archive is a server whose only zone keeps a text as its state.
type archive struct {
	*ct.LocalServer
	state   *string // of the zone's latest start
	failure error   // of its start function
}

func addArchive(s *ct.Local, failure error) *archive {
	a := &archive{state: new(string), failure: failure}
	a.LocalServer = s.AddServerOf(func(game *server.Game) {
		game.World = func(w *world.World, _ *user.Registry) {
			w.Zone(world.Map{Name: "archive", Width: 10, Height: 10}, func(z *world.Zone, t *user.Turn) (func(*user.Turn) error, error) {
				a.state = new(string)
				z.Keep(t, a.state)
				return nil, a.failure
			})
		}
	})
	s.Advance(3100 * time.Millisecond) // This also keeps the servers' reports out of step.
	return a
}

const treasure = "treasure"

var errBroken = packets.Errorf("BROKEN", "on purpose")

func addFullArchive(s *ct.Local) *archive {
	a := addArchive(s, nil)
	*a.state = treasure
	return a
}

// failWrites makes one sort of write to a zone's claim fail, as it does while the database is away.
func failWrites(t *testing.T, s *ct.Local, sort, zone string) (mend func()) {
	s.Exec(t, `CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE '53100'; END $$`)
	s.Exec(t, `CREATE TRIGGER full_disk BEFORE `+sort+` ON lamina.claims FOR EACH ROW WHEN (NEW.key = '`+zone+`') EXECUTE FUNCTION full_disk()`)
	return func() { s.Exec(t, `DROP TRIGGER full_disk ON lamina.claims`) }
}

func TestAStopStoresAZoneUpToItsLimit(t *testing.T) {
	for megabytes, fits := range map[int]bool{8: true, 9: false} {
		t.Run(fmt.Sprint(megabytes), func(t *testing.T) {
			s, state := start(t), strings.Repeat("x", megabytes*1e6)
			first := addArchive(s, nil)
			*first.state = state
			want(t, "the stop has succeeded", first.TryStop() == nil, fits)
			second := addArchive(s, nil)
			want(t, "the state has come back", *second.state == state, fits)
			*second.state = "" // The last stop then has little to store.
		})
	}
}

func TestAZoneOutlastsABuildThatCannotStartIt(t *testing.T) {
	for name, overlaps := range map[string]bool{"restart": false, "rolling upgrade": true} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			old := addFullArchive(s)
			if !overlaps {
				old.Stop()
			}
			broken := addArchive(s, errBroken)
			if overlaps {
				old.Stop()
			}
			s.Advance(3 * time.Second)
			broken.Stop()
			want(t, "the state after the rollback", *addArchive(s, nil).state, treasure)
		})
	}
}

func TestAStoredZoneComesBackOnceWhenItsStartMeetsAnOutage(t *testing.T) {
	for name, c := range map[string]struct {
		writes         string
		before, during error // what the start function returns, if it runs before the outage, and during it
	}{
		"the claim fails":                {writes: "INSERT"},
		"the erasure fails":              {writes: "UPDATE"},
		"the start function fails too":   {writes: "INSERT", during: errBroken},
		"an earlier start has stored it": {writes: "INSERT", before: errBroken},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t)
			addFullArchive(s).Stop()
			var next *archive
			if c.before != nil {
				next = addArchive(s, c.before)
			}
			mend := failWrites(t, s, c.writes, "archive")
			if next == nil {
				next = addArchive(s, c.during)
			}
			next.failure = c.during
			s.Advance(12 * time.Second)
			mend()
			next.failure = nil
			s.Advance(10 * time.Second)
			want(t, "the state after the outage", *next.state, treasure)

			next.Kill()
			last := addArchive(s, nil)
			s.Advance(5 * time.Second)
			want(t, "the state after a crash", *last.state, "")
		})
	}
}

// The center may move a zone twice between two reports of the server that has it, when a third server reports in between.
func TestAServerTakesAZoneBackThatItNeverKnewToBeLeaving(t *testing.T) {
	for pause := time.Duration(0); pause < 500*time.Millisecond; pause += 100 * time.Millisecond {
		t.Run(pause.String(), func(t *testing.T) {
			s := start(t)
			first, third := addFullArchive(s), addArchive(s, nil)
			s.Advance(200 * time.Millisecond)
			second := addArchive(s, nil)
			drain(t, third.LocalServer)
			s.Advance(2*time.Second + pause)
			drain(t, first.LocalServer)
			s.Advance(150 * time.Millisecond)
			second.Stop()
			s.Advance(3 * time.Second)
			third.Stop()
			first.Stop()
			want(t, "the state", *addArchive(s, nil).state, treasure)
		})
	}
}

func TestAStopStoresZonesWhileAPlayerCannotBeSaved(t *testing.T) {
	s := start(t)
	ann, before := stockFarm(s)
	s.Exec(t, `CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE '53100'; END $$`)
	s.Exec(t, `CREATE TRIGGER full_disk BEFORE INSERT ON lamina.avatars EXECUTE FUNCTION full_disk()`)
	if err := fmt.Sprint(s.TryStop()); !strings.Contains(err, ann.Name) || strings.Contains(err, "zones") {
		t.Errorf("the stop has ended with %v", err)
	}
	s.Exec(t, `DROP TRIGGER full_disk ON lamina.avatars`)
	want(t, "the farm", visitFarm(s, s.AddServer(), "Bob"), before)
}
