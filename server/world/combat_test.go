package world_test

import (
	"fmt"
	"testing"
	"time"

	echo "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
)

func (p *player) heard() (texts string) {
	p.server.Advance(200 * time.Millisecond)
	for _, said := range ct.Pushed[echo.GSCL_SAY_NOT](p.Player) {
		texts += said.Text
	}
	return texts
}

func TestARequestIsPreparedByThePlayerAndDecidedByTheZone(t *testing.T) {
	s, second := startTwo(t)
	ann, bob := enter(s, "Ann"), enterOn(s, second, "Bob")
	formParty(ann, bob)
	bob.say("prepare")
	want(t, "the answer", bob.heard(), "a party of 2\n")
	bob.do("push")
	want(t, "the push", bob.heard(), "psst")
	bob.do("banish 2 3")
	s.Advance(200 * time.Millisecond)
	want(t, "Bob's place", bob.place(), "cave 2 3")
	ct.Refused(ann.Player, packets.Internal, &echo.CLGS_ECHO_REQ{Payload: []byte("travel 1 1")})
}

func TestAnEventReachesThoseWhoSeeIt(t *testing.T) {
	s, second := startTwo(t)
	ann, bob, cat := enter(s, "Ann"), enterOn(s, second, "Bob"), enterOn(s, second, "Cat")
	cat.do("move 90 90")
	s.Advance(200 * time.Millisecond)
	ann.do("show 12 12")
	want(t, "what they get", ann.heard()+","+bob.heard()+","+cat.heard(), "boom,boom,")
}

func TestTicksGoOnWhileAHandlerWaits(t *testing.T) {
	ann := enter(start(t), "Ann")
	ann.goTo("farm")
	var before, after int
	_, _ = fmt.Sscan(ann.do("ticks 2"), &before, &after)
	want(t, "ticks in two seconds", after-before, 40)
}

func TestAnEchoFromAnAvatarsServerUndoesNoLaterWrite(t *testing.T) {
	s := start(t)
	s.Advance(25 * time.Millisecond) // The second server then ticks between the first one's ticks, so its echo is late.
	bob := enterOn(s, addVersion2(s), "Bob")
	for range 20 {
		bob.do("bless")
		s.Advance(10 * time.Millisecond)
	}
	want(t, "Bob's luck", bob.do("luck"), "20")
}

func TestARewardIsPaidOnce(t *testing.T) {
	s, _ := startTwo(t)
	ann := enter(s, "Ann")
	const offline = 99
	for _, zone := range []string{"den", "crypt"} {
		ann.goTo(zone)
		ann.do("prize 1 99")
	}
	ann.do("prize 2 99")
	s.Advance(2 * time.Second)
	want(t, "payments", [2]int64{noted(t, s, fmt.Sprint(ann.ID, ":5")), noted(t, s, fmt.Sprint(offline, ":5"))}, [2]int64{2, 2})
}

func TestARefusalDoesNotDenyARewardThatWasGiven(t *testing.T) {
	s, _ := startTwo(t)
	ann := enter(s, "Ann")
	ct.Refused(ann.Player, packets.OutcomeUnknown, &echo.CLGS_ECHO_REQ{Payload: []byte("regret 1")})
	s.Advance(2 * time.Second)
	want(t, "payments", noted(t, s, fmt.Sprint(ann.ID, ":5")), 1)
}

func TestARewardOutlastsAFailureOfTheDatabase(t *testing.T) {
	s, _ := startTwo(t)
	ann := enter(s, "Ann")
	ann.goTo("crypt")
	s.Exec(t, `CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE '53100'; END $$`)
	s.Exec(t, `CREATE TRIGGER full_disk BEFORE INSERT ON lamina.rewards EXECUTE FUNCTION full_disk()`)
	ct.Refused(ann.Player, packets.OutcomeUnknown, &echo.CLGS_ECHO_REQ{Payload: []byte("prize 1 99")})
	ann.do("close 0")
	s.Advance(20 * time.Second)
	want(t, "Ann's place", ann.place(), "den 7 7")
	s.Exec(t, `DROP TRIGGER full_disk ON lamina.rewards`)
	s.Advance(3 * time.Second)
	want(t, "payments", noted(t, s, fmt.Sprint(ann.ID, ":5")), 1)
}
