package party_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/gametest"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server"
	"github.com/lamina-mmo/lamina/server/party"
)

// The game's filter replaces the text "party?" by what the package says of the speaker's party.
func TestMain(m *testing.M) {
	gametest.Main(m, server.Game{Name: "party", FilterChat: func(t *user.Turn, req *pb.CLGS_CHAT_REQ) (string, error) {
		if req.Text == "party?" {
			return "", packets.Errorf("PARTY", "%d %d %d", party.ID(t), party.Leader(t), party.Members(t))
		}
		return req.Text, nil
	}})
}

func start(t *testing.T, settings ...string) *ct.Local {
	t.Parallel()
	return ct.StartLocal(t, ct.Options{Set: settings})
}

// expectParty checks what the game sees in each member's turn. The first member is the longest-standing.
func expectParty(t *testing.T, id int64, leader *ct.Player, members ...*ct.Player) {
	t.Helper()
	var ids []int64
	for _, p := range members {
		ids = append(ids, p.ID)
	}
	for _, p := range members {
		if got, want := partyOf(p), fmt.Sprint(id, leader.ID, ids); got != want {
			t.Errorf("%s has the party %s, want %s", p.Name, got, want)
		}
	}
}

func expectNoParty(t *testing.T, p *ct.Player) {
	t.Helper()
	if got := partyOf(p); got != "0 0 []" {
		t.Errorf("%s has the party %s, want none", p.Name, got)
	}
}

func partyOf(p *ct.Player) string {
	_, err := ct.Try(p, &pb.CLGS_CHAT_REQ{Text: "party?"})
	return packets.RefusalOf(err).Message
}

func invite(from, to *ct.Player) (id int64) {
	ct.Call(from, &pb.CLGS_PARTY_INVITE_REQ{Name: to.Name})
	return ct.Push[pb.GSCL_PARTY_INVITE_NOT](to).PartyId
}

func form(leader *ct.Player, others ...*ct.Player) (id int64) {
	for _, p := range others {
		id = invite(leader, p)
		ct.Call(p, &pb.CLGS_PARTY_JOIN_REQ{PartyId: id})
	}
	return id
}

func TestOnlyAnOpenInvitationLetsAPlayerIn(t *testing.T) {
	s := start(t)
	host, guest, stranger := s.Login("Host"), s.Login("Guest"), s.Login("Stranger")
	expectNoParty(t, host)
	ct.Refused(host, packets.NotFound, &pb.CLGS_PARTY_INVITE_REQ{Name: "Nobody"})
	ct.Refused(host, packets.BadRequest, &pb.CLGS_PARTY_INVITE_REQ{Name: host.Name})
	ct.Refused(host, "NOT_IN_PARTY", &pb.CLGS_PARTY_LEAVE_REQ{})
	id := invite(host, guest)
	expectParty(t, id, host, host)
	ct.Refused(stranger, packets.NotFound, &pb.CLGS_PARTY_JOIN_REQ{PartyId: id})
	ct.Refused(stranger, packets.NotFound, &pb.CLGS_PARTY_DECLINE_REQ{PartyId: id})

	ct.Call(guest, &pb.CLGS_PARTY_DECLINE_REQ{PartyId: id})
	if name := ct.Push[pb.GSCL_PARTY_DECLINE_NOT](host).Name; name != guest.Name {
		t.Errorf("the host is told that %s has declined", name)
	}
	ct.Refused(guest, packets.NotFound, &pb.CLGS_PARTY_JOIN_REQ{PartyId: id})

	other := invite(stranger, guest)
	form(host, guest)
	expectParty(t, id, host, host, guest)
	ct.Refused(guest, "ALREADY_IN_PARTY", &pb.CLGS_PARTY_JOIN_REQ{PartyId: other})
	ct.Refused(stranger, "ALREADY_IN_PARTY", &pb.CLGS_PARTY_INVITE_REQ{Name: guest.Name})
}

func TestAnInvitationExpires(t *testing.T) {
	s := start(t, "party.invite_ttl=200ms")
	guest := s.Login("Guest")
	id := invite(s.Login("Host"), guest)
	// The database's clock decides, and that one is real.
	ct.Eventually(t, "the invitation is old", func() bool {
		return s.Int(t, `SELECT count(*) FROM lamina.party_invites WHERE expires > now()`) == 0
	})
	ct.Refused(guest, packets.NotFound, &pb.CLGS_PARTY_JOIN_REQ{PartyId: id})
}

func TestOnlyTheLeaderKicksAndPromotes(t *testing.T) {
	s := start(t)
	ann, bob, cat := s.Login("Ann"), s.Login("Bob"), s.Login("Cat")
	id := form(ann, bob, cat)
	ct.Refused(bob, "NOT_LEADER", &pb.CLGS_PARTY_KICK_REQ{Name: "Cat"})
	ct.Refused(bob, "NOT_LEADER", &pb.CLGS_PARTY_PROMOTE_REQ{Name: "Bob"})
	ct.Refused(ann, packets.BadRequest, &pb.CLGS_PARTY_KICK_REQ{Name: "Ann"})
	ct.Refused(ann, packets.NotFound, &pb.CLGS_PARTY_KICK_REQ{Name: "Nobody"})
	ct.Refused(ann, packets.NotFound, &pb.CLGS_PARTY_PROMOTE_REQ{Name: "nul\x00"})

	ct.Call(ann, &pb.CLGS_PARTY_PROMOTE_REQ{Name: "BOB"})
	expectParty(t, id, bob, ann, bob, cat)
	ct.Call(bob, &pb.CLGS_PARTY_KICK_REQ{Name: "Ann"})
	expectParty(t, id, bob, bob, cat)
	expectNoParty(t, ann)
	ct.PushWhere(ann, func(shown *pb.GSCL_PARTY_NOT) bool { return shown.PartyId == 0 })
	ct.Refused(ann, "NOT_IN_PARTY", &pb.CLGS_PARTY_KICK_REQ{Name: "Cat"})
	ct.Refused(ann, packets.NotFound, &pb.CLGS_PARTY_JOIN_REQ{PartyId: id})
}

func TestALeaderWhoLeavesIsSucceededAndAnEmptyPartyIsDeleted(t *testing.T) {
	s := start(t)
	ann, bob, cat := s.Login("Ann"), s.Login("Bob"), s.Login("Cat")
	id := form(ann, bob, cat)
	ct.Call(ann, &pb.CLGS_PARTY_LEAVE_REQ{})
	expectNoParty(t, ann)
	expectParty(t, id, bob, bob, cat)
	ct.Call(bob, &pb.CLGS_PARTY_LEAVE_REQ{})
	ct.Call(cat, &pb.CLGS_PARTY_LEAVE_REQ{})
	if n := s.Int(t, `SELECT count(*) FROM lamina.parties`); n != 0 {
		t.Errorf("%d parties are left", n)
	}
}

func TestALeaderIsReplacedOnlyAfterItHasLingeredAndTheGraceHasPassed(t *testing.T) {
	s := start(t, "account.linger=10s", "party.leader_grace=5s")
	ann, bob := s.Login("Ann"), s.Login("Bob")
	id := form(ann, bob)
	s.Advance(time.Second)
	ann.Drop()
	for _, step := range []struct {
		wait   time.Duration
		leader *ct.Player
	}{{14 * time.Second, ann}, {3 * time.Second, bob}} {
		s.Advance(step.wait)
		if got, want := partyOf(bob), fmt.Sprint(id, step.leader.ID, []int64{ann.ID, bob.ID}); got != want {
			t.Errorf("after %v more, the party is %s, want %s", step.wait, got, want)
		}
	}
}

func TestARosterThatChangedUnheardIsFoundWithinHalfAMinute(t *testing.T) {
	s := start(t)
	ann, bob := s.Login("Ann"), s.Login("Bob")
	ct.Call(ann, &pb.CLGS_PARTY_INVITE_REQ{Name: "Bob"})
	id := ct.Push[pb.GSCL_PARTY_INVITE_NOT](bob).PartyId
	ct.Call(bob, &pb.CLGS_PARTY_JOIN_REQ{PartyId: id})
	s.Advance(time.Second)
	expectParty(t, id, ann, ann, bob)

	s.Exec(t, `SELECT lamina.party_leave($1)`, bob.ID) // No center announces this.
	s.Advance(30 * time.Second)
	expectNoParty(t, bob)
}
