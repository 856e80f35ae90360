package world_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	echo "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// startTwo returns a cluster with a second server. The first runs every zone.
func startTwo(t *testing.T, settings ...string) (*ct.Local, *ct.LocalServer) {
	t.Parallel()
	s := ct.StartLocal(t, ct.Options{Set: settings})
	s.Exec(t, `CREATE TABLE notes (note text)`)
	second := s.AddServer()
	s.Advance(time.Second)
	return s, second
}

func noted(t *testing.T, s *ct.Local, note string) int64 {
	return s.Int(t, `SELECT count(*) FROM notes WHERE note = $1`, note)
}

func formParty(leader, other *player) {
	ct.Call(leader.Player, &pb.CLGS_PARTY_INVITE_REQ{Name: other.Name})
	ct.Call(other.Player, &pb.CLGS_PARTY_JOIN_REQ{PartyId: ct.Push[pb.GSCL_PARTY_INVITE_NOT](other.Player).PartyId})
	leader.server.Advance(100 * time.Millisecond)
}

func TestAPartySharesAnInstanceThatNobodyElseCanEnter(t *testing.T) {
	s, second := startTwo(t)
	ann, bob, cat := enter(s, "Ann"), enterOn(s, second, "Bob"), enter(s, "Cat")
	formParty(ann, bob)
	crypt := ann.goTo("crypt")
	want(t, "Bob's instance", bob.goTo("crypt"), crypt)
	s.Advance(200 * time.Millisecond)
	want(t, "Ann, as Bob sees her", bob.avatarOf(ann).Text("name"), "Ann")
	want(t, "the zone that Bob's client is told of", bob.feed.Zone().Zone+" "+bob.feed.Zone().Instance, "crypt "+crypt)

	want(t, "Cat, by its id", cat.goTo(crypt), "FORBIDDEN")
	own := cat.goTo("crypt")
	want(t, "Cat has an instance of her own", strings.HasPrefix(own, "crypt#") && own != crypt, true)
	ct.Call(cat.Player, &pb.CLGS_LOGOUT_REQ{})
	s.Exec(t, `UPDATE lamina.avatars SET zone = $1 WHERE player_id = $2`, crypt, cat.ID)
	want(t, "Cat, by a saved position", enter(s, "Cat").place(), "den 7 7")

	ct.Call(bob.Player, &pb.CLGS_LOGOUT_REQ{})
	bob = enterOn(s, second, "Bob")
	want(t, "Bob, by his saved position", bob.do("id"), crypt)
	ann.do(fmt.Sprint("expel ", bob.ID))
	s.Advance(time.Second)
	want(t, "Bob's place once he is expelled", bob.place(), "den 7 7")
	want(t, "his next try", bob.goTo("crypt"), "FORBIDDEN")
}

func TestAnInstanceForAListOfPlayers(t *testing.T) {
	s, second := startTwo(t)
	ann, bob, cat := enter(s, "Ann"), enterOn(s, second, "Bob"), enter(s, "Cat")
	want(t, "an instance whose start fails", ann.say("open broken", bob.ID), "BROKEN")
	want(t, "opening", ann.say("open hard", bob.ID), "")
	crypt := ann.do("id")
	want(t, "Bob and Cat", bob.goTo(crypt)+" "+cat.goTo(crypt), crypt+" FORBIDDEN")
	want(t, "the arguments", bob.do("args"), "hard")

	ann.do("close 1")
	s.Advance(2 * time.Second)
	want(t, "their places", ann.place()+", "+bob.place(), "den 7 7, den 7 7")
	want(t, "closings", noted(t, s, "game"), 1)
	want(t, "going back", bob.goTo(crypt), packets.NotFound)
}

func TestAnEmptyInstanceCloses(t *testing.T) {
	s, _ := startTwo(t)
	ann := enter(s, "Ann")
	crypt := ann.goTo("crypt")
	ann.goTo("town")
	s.Advance(50 * time.Second)
	want(t, "the instance before its time", ann.goTo("crypt"), crypt)
	var ticks int
	_, _ = fmt.Sscan(ann.do("ticks"), &ticks)
	want(t, "it has stood still meanwhile", ticks < 20, true)

	ct.Call(ann.Player, &pb.CLGS_LOGOUT_REQ{})
	s.Advance(59 * time.Second)
	want(t, "closings before its time", noted(t, s, "empty"), 0)
	s.Advance(2 * time.Second)
	want(t, "closings", noted(t, s, "empty"), 1)
	ann = enter(s, "Ann")
	want(t, "Ann's place", ann.place(), "den 7 7")
	want(t, "her next instance is new", ann.goTo("crypt") != crypt, true)
}

func TestPlayersLeaveAnInstanceWhoseServerHasDied(t *testing.T) {
	s, second := startTwo(t)
	ann, bob := enter(s, "Ann"), enterOn(s, second, "Bob")
	formParty(ann, bob)
	crypt := bob.goTo("crypt")
	want(t, "Ann's instance", ann.goTo("crypt"), crypt)
	second.Kill()
	s.Advance(5 * time.Second)
	want(t, "Ann's place", ann.place(), "den 7 7")
	want(t, "her next instance", strings.HasSuffix(ann.goTo("crypt"), "@"+s.ID), true)
}

func TestAStopWaitsForInstancesAndThenCutsThemShort(t *testing.T) {
	for closeAfter, why := range map[int]string{5: "game", 100: "cut short"} {
		t.Run(why, func(t *testing.T) {
			s, second := startTwo(t, "server.drain_timeout=10s", "server.move_timeout=1s")
			ann, bob := enter(s, "Ann"), enterOn(s, second, "Bob")
			formParty(ann, bob)
			want(t, "Ann's instance", bob.goTo("crypt"), ann.goTo("crypt"))
			ann.do(fmt.Sprint("close ", closeAfter))
			want(t, "the stop has failed", second.TryStop() != nil, why == "cut short")
			want(t, "closings", noted(t, s, why), 1)
			s.Advance(time.Second)
			want(t, "Ann's place", ann.place(), "den 7 7")
		})
	}
}

func TestAShardHasALimitedNumberOfInstances(t *testing.T) {
	s, _ := startTwo(t, "world.instances_per_shard=1")
	ann, bob, cat := enter(s, "Ann"), enter(s, "Bob"), enter(s, "Cat")
	_, first, _ := strings.Cut(ann.goTo("crypt"), "@")
	_, next, _ := strings.Cut(bob.goTo("crypt"), "@")
	want(t, "the homes", first+" "+next, "server-1 server-2")
	want(t, "a third", cat.goTo("crypt"), packets.Busy)
}

func TestAPlayerOpensInstancesAtALimitedRate(t *testing.T) {
	s, _ := startTwo(t)
	ann := enter(s, "Ann")
	opened := 0
	for ; opened < 20 && strings.HasPrefix(ann.goTo("crypt"), "crypt#"); opened++ {
		s.Advance(500 * time.Millisecond)
		ann.do("close 0")
		s.Advance(300 * time.Millisecond)
	}
	want(t, "instances that have opened, of which one was earned meanwhile", opened, 11)
	want(t, "a second try, for which the center has an id already", ann.goTo("crypt"), packets.RateLimited)
	s.Advance(5 * time.Second)
	want(t, "a later try succeeds", strings.HasPrefix(ann.goTo("crypt"), "crypt#"), true)
}

func TestARepeatedOpeningStartsNoInstanceAgain(t *testing.T) {
	s, _ := startTwo(t)
	ann := enter(s, "Ann")
	want(t, "opening", ann.say("open hard", ann.ID), "")
	crypt := ann.do("id")
	repeat := func(t *user.Turn) error {
		_, err := user.Ask(t, user.Server(s.ID), &clusterpb.GSGS_OPEN_COPY_REQ{Copy: &clusterpb.ZoneCopy{Id: crypt}, Args: "easy"})
		return err
	}
	want(t, "a repeat while it is open", s.Do(repeat), nil)
	want(t, "the arguments", ann.do("args"), "hard")
	ann.do("close 0")
	s.Advance(10 * time.Second)
	want(t, "a repeat once it has closed", packets.CodeOf(s.Do(repeat)), packets.NotFound)
}

func TestAnOverflowCopyThatHasClosedMakesRoomForAnother(t *testing.T) {
	s, _ := startTwo(t)
	var players []*player
	for i := range 6 {
		players = append(players, enter(s, fmt.Sprint("Player", i)))
		players[i].goTo("market")
	}
	closed := players[5].do("id")
	players[4].goTo("den")
	players[5].goTo("den")
	s.Advance(65 * time.Second)
	next := players[5].goTo("market")
	want(t, "the next copy is new", strings.HasPrefix(next, "market#") && next != closed, true)
}

func TestAFullZoneGetsCopiesThatKeepAPartyTogether(t *testing.T) {
	s, _ := startTwo(t)
	var players []*player
	var zones []string
	for i := range 7 {
		players = append(players, enter(s, fmt.Sprint("Player", i)))
		zones = append(zones, players[i].goTo("market"))
	}
	first, next := zones[2], zones[4]
	want(t, "the zones", fmt.Sprint(zones), fmt.Sprint([]string{"market", "market", first, first, next, next, "ZONE_FULL"}))
	want(t, "the copies differ", strings.HasPrefix(first, "market#") && first != next, true)
	formParty(players[2], players[6])
	want(t, "the zone of a member of a party", players[6].goTo("market"), first)
}

func TestAResentRequestOpensNoSecondInstance(t *testing.T) {
	for name, c := range map[string]struct {
		pause  time.Duration
		closes bool
	}{
		"at once":                           {time.Second, false},
		"minutes later":                     {40 * time.Second, false},
		"minutes later, when it has closed": {40 * time.Second, true},
	} {
		t.Run(name, func(t *testing.T) {
			s, second := startTwo(t, "limits.idle_timeout=10m")
			third := s.AddServer()
			s.Advance(time.Second)
			ann, bob := enterOn(s, second, "Ann"), enter(s, "Bob")
			drain(t, second) // so that the instance opens on another server
			req := &echo.CLGS_SAY_REQ{Text: fmt.Sprint("open hard ", bob.ID)}
			seq := ann.Send(req)
			opened := ct.Push[echo.GSCL_SAY_NOT](ann.Player).Text
			want(t, "Bob's instance", bob.goTo(opened), opened) // He keeps it open.
			second.Kill()
			for range 4 {
				s.Advance(c.pause)
			}
			if c.closes {
				bob.do("close 0")
				s.Advance(15 * time.Second)
			}

			elsewhere := third // The center would put a new instance on the asker's server.
			if strings.HasSuffix(opened, third.ID) {
				elsewhere = s.LocalServer
			}
			if c.closes {
				opened = packets.NotFound
			}
			ann.Player = elsewhere.Resume(ann.Player)
			ann.Resend(seq, req)
			want(t, "what Open returns", ct.Push[echo.GSCL_SAY_NOT](ann.Player).Text, opened)
			// The first run has stored Ann's arrival. The second cannot reach that write, because a resume leaves her outside the world.
			_, err := ct.Answer(ann.Player, seq, req)
			want(t, "the answer", packets.CodeOf(err), packets.OutcomeUnknown)
			ct.Call(ann.Player, &pb.CLGS_WORLD_ENTER_REQ{})
			if c.closes {
				opened = "den"
			}
			want(t, "Ann's zone once she has entered again", ann.do("id"), opened)
		})
	}
}

func TestARepeatedOpeningTriesAFailedStartAgain(t *testing.T) {
	for _, args := range []string{"failing", "panicking"} {
		t.Run(args, func(t *testing.T) {
			s := start(t)
			s.Panics = true
			s.Exec(t, `CREATE TABLE notes (note text)`)
			enter(s, "Ann").say("job", args)
			for range 100 {
				s.Advance(50 * time.Millisecond)
			}
			want(t, "instances that the job has opened", noted(t, s, "opened"), 1)
		})
	}
}

func TestAnInstanceAdmitsEachPlayerOnceUpToItsLimit(t *testing.T) {
	s, _ := startTwo(t)
	ann := enter(s, "Ann")
	ann.goTo("crypt")
	want(t, "a full list, with every player named twice", ann.do("admit 5000"), "")
	want(t, "the same players again", ann.do("admit 5000"), "")
	want(t, "one more", ann.do("admit 5001"), packets.Busy)
}

func TestAPlayerWhoLeavesAndReturnsAtOnceIsCounted(t *testing.T) {
	s, second := startTwo(t)
	ann, bob := enterOn(s, second, "Ann"), enter(s, "Bob")
	want(t, "Ann's zone", ann.goTo("cave"), "cave")
	// The authority still sees Ann when she asks to return. It hears that she has left before it hears that she is back.
	ann.say("go", "den")
	s.Exec(t, `CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE '53100'; END $$`)
	s.Exec(t, `CREATE TRIGGER full_disk BEFORE INSERT ON lamina.avatars EXECUTE FUNCTION full_disk()`)
	ann.say("go", "cave") // This gets no further than one whose write is still under way.
	s.Exec(t, `DROP TRIGGER full_disk ON lamina.avatars`)
	s.Advance(200 * time.Millisecond)
	want(t, "Bob's refusal", bob.goTo("cave"), "ZONE_FULL")
	want(t, "Ann's zone in the end", ann.goTo("cave"), "cave")
}
