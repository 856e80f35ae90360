package world_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	echo "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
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
	s.Exec(t, `CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE '53100'; END $$`)
	s.Exec(t, `CREATE TRIGGER full_disk BEFORE UPDATE ON lamina.claims FOR EACH ROW WHEN (NEW.key = 'farm') EXECUTE FUNCTION full_disk()`)
	if err := s.TryStop(); !strings.Contains(fmt.Sprint(err), "the entities of 1 zones") {
		t.Errorf("the stop has ended with %v", err)
	}
}

func TestAStopStoresAZoneUpToItsLimit(t *testing.T) {
	for megabytes, fits := range map[int]bool{8: true, 9: false} {
		t.Run(fmt.Sprint(megabytes), func(t *testing.T) {
			t.Parallel()
			var state string
			var restored bool
			change := func(game *server.Game) {
				game.World = func(w *world.World, _ *user.Registry) {
					w.Zone(world.Map{Name: "archive", Width: 10, Height: 10}, func(z *world.Zone, t *user.Turn) (func(*user.Turn) error, error) {
						restored = z.Keep(t, &state)
						return nil, nil
					})
				}
			}
			s := ct.StartLocal(t, ct.Options{})
			first := s.AddServerOf(change)
			s.Advance(2 * time.Second)
			state = strings.Repeat("x", megabytes*1e6)
			want(t, "the stop has succeeded", first.TryStop() == nil, fits)
			state = ""
			s.AddServerOf(change)
			s.Advance(2 * time.Second)
			want(t, "the state has come back", restored && len(state) == megabytes*1e6, fits)
			state = ""
		})
	}
}
