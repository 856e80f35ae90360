package world_test

import (
	"fmt"
	"testing"
	"time"

	echo "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

var toCave = &pb.CLGS_GATE_REQ{Gate: "cave"}

func start(t *testing.T) *ct.Local {
	t.Parallel()
	return ct.StartLocal(t, ct.Options{})
}

func TestPlayersInSightSeeEachOtherComeAndGo(t *testing.T) {
	s := start(t)
	ann, bob := enter(s, "Ann"), enter(s, "Bob")
	want(t, "a new player's place", ann.place(), "town 10 10")
	want(t, "Bob's name, as Ann sees it", ann.avatarOf(bob).Text("name"), "Bob")
	bob.do("move 50 10")
	want(t, "avatars that Ann sees once Bob is far away", len(ann.look().Entities()), 1)
	bob.do("move 25 10")
	want(t, "Bob's x once he is back in sight", ann.avatarOf(bob).X, 25)
	ct.Call(bob.Player, &pb.CLGS_WORLD_EXIT_REQ{})
	want(t, "avatars that Ann sees once Bob has left", len(ann.look().Entities()), 1)
	ct.Refused(bob.Player, "NOT_IN_WORLD", &echo.CLGS_ECHO_REQ{})
}

func TestAWalkIsSavedAndOneThatIsTooFastIsRefused(t *testing.T) {
	s := start(t)
	ann := enter(s, "Ann")
	const steps = 32 // in a unit
	ann.Send(&pb.CLGS_INPUT_NOT{View: ann.look().Zone().View, Input: 2, Path: []uint32{13 * steps, 10 * steps, 60 * steps, 10 * steps}})
	want(t, "the place after the walk", ann.place(), "town 13 10")
	ct.Call(ann.Player, &pb.CLGS_LOGOUT_REQ{})
	want(t, "the place at the next login", enter(s, "Ann").place(), "town 13 10")
}

func TestClientsSeeWhatIsSpawnedUntilItIsRemoved(t *testing.T) {
	s := start(t)
	ann, bob := enter(s, "Ann"), enter(s, "Bob")
	ann.do("spawn 12 11")
	ann.do("spawn 90 90")
	if pets := bob.pets(); len(pets) != 1 || pets[0].Owner != ann.ID || pets[0].X != 12 || pets[0].Y != 11 {
		t.Errorf("Bob sees %+v; want only Ann's pet at 12, 11", pets)
	}
	ann.do("remove")
	want(t, "pets that Bob sees afterwards", len(bob.pets()), 0)
	want(t, "pets left in the zone", ann.do("near 200"), "")
}

func TestNearFindsOneClassNearestFirst(t *testing.T) {
	ann := enter(start(t), "Ann")
	for _, command := range []string{"spawn 13 14", "spawn 40 10", "spawn 10 8"} {
		ann.do(command)
	}
	want(t, "distances within 5", ann.do("near 5"), "2 5")
	want(t, "distances within 50", ann.do("near 50"), "2 5 30")
}

// This test is not parallel, because allocations are counted for the whole process.
func TestQueriesAllocateOnlyTheirResult(t *testing.T) {
	ann := enter(ct.StartLocal(t, ct.Options{}), "Ann")
	for range 5 {
		ann.do("spawn 12 11")
	}
	want(t, "allocations of All and of Near", ann.do("allocations"), "0 1")
}

func TestAVariableReachesOnlyItsAudience(t *testing.T) {
	s := start(t)
	ann, bob := enter(s, "Ann"), enter(s, "Bob")
	ann.do("reward 7 3")
	want(t, "Ann's gold, as she sees it", ann.avatarOf(ann).Number("gold"), 7)
	want(t, "Ann's gold, as Bob sees it", bob.avatarOf(ann).Number("gold"), 0)
	want(t, "Ann's luck, as she sees it", ann.avatarOf(ann).Number("luck"), 0)
	want(t, "Ann's luck on the server", ann.do("luck"), "3")
}

func TestAClientWritesOnlyItsOwnClientVariables(t *testing.T) {
	s := start(t)
	ann, bob := enter(s, "Ann"), enter(s, "Bob")
	ann.do("spawn 12 11")
	avatar, pet := uint64(ann.ID), ann.pets()[0].ID
	ct.Call(ann.Player, &pb.CLGS_VARIABLE_REQ{Entity: avatar, Variable: "mood", Number: 2})
	ct.Call(ann.Player, &pb.CLGS_VARIABLE_REQ{Entity: pet, Variable: "label", Text: "Rex"})

	ct.Refused(ann.Player, "FORBIDDEN", &pb.CLGS_VARIABLE_REQ{Entity: avatar, Variable: "gold", Number: 99})
	ct.Refused(ann.Player, "FORBIDDEN", &pb.CLGS_VARIABLE_REQ{Entity: avatar, Variable: "name", Text: "Bob"})
	ct.Refused(ann.Player, "FORBIDDEN", &pb.CLGS_VARIABLE_REQ{Entity: avatar, Variable: "unknown"})
	ct.Refused(bob.Player, "FORBIDDEN", &pb.CLGS_VARIABLE_REQ{Entity: avatar, Variable: "mood", Number: 9})
	ct.Refused(bob.Player, "FORBIDDEN", &pb.CLGS_VARIABLE_REQ{Entity: pet, Variable: "label", Text: "Mine"})
	ct.Refused(ann.Player, packets.BadRequest, &pb.CLGS_VARIABLE_REQ{Entity: avatar, Variable: "mood", Text: "fine"})

	want(t, "Ann's mood, as Bob sees it", bob.avatarOf(ann).Number("mood"), 2)
	want(t, "the pet's label, as Bob sees it", bob.pets()[0].Text("label"), "Rex")
}

func TestOnlyTheAuthoritysVariablesOutlastAnExit(t *testing.T) {
	ann := enter(start(t), "Ann")
	ann.do("reward 7 3")
	ct.Call(ann.Player, &pb.CLGS_VARIABLE_REQ{Entity: uint64(ann.ID), Variable: "mood", Number: 2})
	ct.Call(ann.Player, &pb.CLGS_WORLD_EXIT_REQ{})
	ct.Call(ann.Player, &pb.CLGS_WORLD_ENTER_REQ{})
	want(t, "gold", ann.avatarOf(ann).Number("gold"), 7)
	want(t, "mood", ann.avatarOf(ann).Number("mood"), 0)
}

func TestAGateTakesAnAvatarThatStandsInIt(t *testing.T) {
	s := start(t)
	ann, bob := enter(s, "Ann"), enter(s, "Bob")
	bob.do("move 20 10")
	ct.Refused(bob.Player, packets.NotFound, toCave)
	ann.do("reward 7 3")
	want(t, "avatars that Bob sees before", len(bob.look().Entities()), 2)
	ct.Call(ann.Player, toCave)
	want(t, "Ann's place", ann.place(), "cave 3 4")
	want(t, "the gold that she has brought", ann.avatarOf(ann).Number("gold"), 7)
	want(t, "avatars that Bob sees afterwards", len(bob.look().Entities()), 1)
}

func TestAFullZoneRefusesEntry(t *testing.T) {
	s := start(t)
	ann, bob, cat, dan := enter(s, "Ann"), enter(s, "Bob"), enter(s, "Cat"), login(s, "Dan")
	ct.Refused(dan.Player, "ZONE_FULL", &pb.CLGS_WORLD_ENTER_REQ{})
	ct.Call(ann.Player, toCave)
	ct.Call(dan.Player, &pb.CLGS_WORLD_ENTER_REQ{})
	ct.Refused(bob.Player, "ZONE_FULL", toCave)
	want(t, "Bob's place after the refusal", bob.place(), "town 10 10")

	// Cat takes Ann's place in the cave, so Ann comes back in the first zone.
	ct.Call(ann.Player, &pb.CLGS_WORLD_EXIT_REQ{})
	ct.Call(cat.Player, toCave)
	ct.Call(ann.Player, &pb.CLGS_WORLD_ENTER_REQ{})
	want(t, "Ann's place", ann.place(), "town 10 10")
}

func TestAFormerAuthorityCannotWrite(t *testing.T) {
	for _, command := range []string{"store", "delegate"} {
		t.Run(command, func(t *testing.T) { testFormerAuthority(t, command) })
	}
}

func testFormerAuthority(t *testing.T, command string) {
	s := start(t)
	s.Exec(t, `CREATE TABLE stored (server text)`)
	ann, former, next := enter(s, "Ann"), s.LocalServer, s.AddServer()
	bob := &player{Player: next.Login("Bob")}
	ct.Call(bob.Player, &pb.CLGS_WORLD_ENTER_REQ{})
	want(t, "the first authority", bob.do("where"), former.ID)

	// Ann's server keeps her, so only the zone's fence can refuse this write.
	slow := &echo.CLGS_ECHO_REQ{Payload: []byte(command + " 1")}
	seq := ann.Send(slow)
	s.Advance(700 * time.Millisecond) // The zone confirms that it has the request, which extends the deadline.
	former.Freeze()
	s.Advance(6 * time.Second)
	bob.do(command)
	former.Thaw()
	_, _ = ct.Answer(ann.Player, seq, slow) // The outcome may be unknown to her server.
	s.Advance(time.Second)
	want(t, "the former authority's writes", s.Int(t, `SELECT count(*) FROM stored WHERE server = $1`, former.ID), 0)
	want(t, "the authority, as Ann finds it", ann.do("where"), next.ID)
}

func TestThoseWhoStayInACrowdedZoneGetSnapshotsWhenOthersLeave(t *testing.T) {
	s := start(t)
	var crowd []*player
	for i := range 40 {
		p := enter(s, fmt.Sprint("Player", i))
		p.goTo("farm")
		p.do(fmt.Sprint("move ", 49-i, " 5")) // The later ones come first in the order of places.
		crowd = append(crowd, p)
	}
	s.Advance(6 * time.Second) // The zone sorts its viewers meanwhile.
	for _, p := range crowd[:5] {
		ct.Call(p.Player, &pb.CLGS_WORLD_EXIT_REQ{})
	}
	for _, p := range crowd[5:] {
		p.look()
		p.do("move 20 3")
		want(t, p.Name+"'s place", p.place(), "farm 20 3")
	}
}
