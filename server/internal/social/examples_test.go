package social_test

import (
	"slices"
	"testing"
	"time"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func start(t *testing.T, settings ...string) *ct.Local {
	t.Parallel()
	return ct.StartLocal(t, ct.Options{Set: settings})
}

// invite returns the id of the party.
func invite(from, to *ct.Player) int64 {
	ct.Call(from, &pb.CLGS_PARTY_INVITE_REQ{Name: to.Name})
	return ct.Push[pb.GSCL_PARTY_INVITE_NOT](to).PartyId
}

func join(p *ct.Player, party int64) { ct.Call(p, &pb.CLGS_PARTY_JOIN_REQ{PartyId: party}) }

func TestFriendsSeeANewNameAndTheOldOneIsHeld(t *testing.T) {
	s := start(t)
	ann, bob, eve := s.Login("Ann"), s.Login("Bob"), s.Login("Eve")
	ct.Call(ann, &pb.CLGS_FRIEND_ADD_REQ{Name: "Bob"})
	ct.Call(bob, &pb.CLGS_FRIEND_ACCEPT_REQ{Name: "Ann"})
	ct.Call(ann, &pb.CLGS_RENAME_REQ{Name: "Anna"})
	ct.PushWhere(bob, func(push *pb.GSCL_FRIENDS_NOT) bool { return push.Friends[0].Name == "Anna" })

	ct.Refused(eve, "NAME_TAKEN", &pb.CLGS_RENAME_REQ{Name: "ANN"})
	ct.Refused(s.Connect(), "NAME_TAKEN", ct.LoginRequest("Ann"))
	ct.Refused(bob, packets.NotFound, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WHISPER, To: "Ann", Text: "a secret"})

	s.Exec(t, `UPDATE lamina.held_names SET expires = now()`)
	s.Advance(11 * time.Minute)
	if n := s.Int(t, `SELECT count(*) FROM lamina.held_names`); n != 0 {
		t.Errorf("%d expired holds are left", n)
	}
	ct.Call(eve, &pb.CLGS_RENAME_REQ{Name: "Ann"})
}

func TestABlockEndsRequestsAndFriendship(t *testing.T) {
	s := start(t)
	ann, bob, cat := s.Login("Ann"), s.Login("Bob"), s.Login("Cat")
	ct.Call(ann, &pb.CLGS_FRIEND_ADD_REQ{Name: "Bob"})
	ct.Call(ann, &pb.CLGS_FRIEND_ADD_REQ{Name: "Cat"})
	ct.Call(cat, &pb.CLGS_FRIEND_ACCEPT_REQ{Name: "Ann"})
	for _, blocked := range []*ct.Player{bob, cat} {
		ct.Call(ann, &pb.CLGS_BLOCK_REQ{Name: blocked.Name})
		ct.Refused(blocked, packets.NotFound, &pb.CLGS_FRIEND_ACCEPT_REQ{Name: "Ann"})
		if friends := ct.Call(blocked, &pb.CLGS_FRIEND_LIST_REQ{}).Friends; len(friends) > 0 {
			t.Errorf("%s has %v", blocked.Name, friends)
		}
	}
}

func TestAPlayerAloneInAPartyCanBeInvited(t *testing.T) {
	s := start(t)
	ann, bob, cat, dan := s.Login("Ann"), s.Login("Bob"), s.Login("Cat"), s.Login("Dan")
	ct.Call(bob, &pb.CLGS_PARTY_DECLINE_REQ{PartyId: invite(ann, bob)})
	join(ann, invite(bob, ann))

	// Two who invite each other end in one party.
	cats, dans := invite(cat, dan), invite(dan, cat)
	join(cat, dans)
	ct.Refused(dan, "ALREADY_IN_PARTY", &pb.CLGS_PARTY_JOIN_REQ{PartyId: cats})
	ct.PushWhere(dan, func(roster *pb.GSCL_PARTY_NOT) bool { return slices.Equal(roster.Members, []string{"Dan", "Cat"}) })
	if n := s.Int(t, `SELECT count(*) FROM lamina.parties`); n != 2 {
		t.Errorf("there are %d parties, want 2", n)
	}
}

func TestAKickWithdrawsTheMembersInvitations(t *testing.T) {
	s := start(t)
	ann, bob, cat := s.Login("Ann"), s.Login("Bob"), s.Login("Cat")
	join(bob, invite(ann, bob))
	party := invite(bob, cat)
	ct.Call(ann, &pb.CLGS_PARTY_KICK_REQ{Name: "Bob"})
	ct.Refused(cat, packets.NotFound, &pb.CLGS_PARTY_JOIN_REQ{PartyId: party})
	ct.PushWhere(cat, func(push *pb.GSCL_PARTY_WITHDRAWN_NOT) bool { return push.PartyId == party })
}

func TestAnOpenInvitationIsShownAtLoginUntilItExpires(t *testing.T) {
	s := start(t)
	party := invite(s.Login("Ann"), s.Login("Bob"))
	if shown := ct.Push[pb.GSCL_PARTY_INVITE_NOT](s.Login("Bob")); shown.PartyId != party || shown.From != "Ann" {
		t.Errorf("Bob was shown {%v}", shown)
	}
	s.Exec(t, `UPDATE lamina.party_invites SET expires = now()`)
	if shown := ct.Pushed[pb.GSCL_PARTY_INVITE_NOT](s.Login("Bob")); len(shown) > 0 {
		t.Errorf("Bob was shown %v", shown)
	}
	s.Advance(time.Minute)
	if n := s.Int(t, `SELECT count(*) FROM lamina.party_invites`); n != 0 {
		t.Errorf("%d expired invitations are left", n)
	}
}

func TestLimitsOutlastALogin(t *testing.T) {
	s := start(t, "chat.per_second=1", "chat.burst=3")
	ann := s.Login("Ann")
	s.Login("Bob")
	line, invitation := &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WORLD, Text: "hello"}, &pb.CLGS_PARTY_INVITE_REQ{Name: "Bob"}
	for range 3 {
		ct.Call(ann, line)
	}
	for range 60 {
		ct.Call(ann, invitation)
	}
	ann = s.Login("Ann")
	ct.Refused(ann, packets.RateLimited, line)
	ct.Refused(ann, packets.RateLimited, invitation)
	s.Advance(time.Second)
	ct.Call(ann, line)
	ct.Call(ann, invitation)
}
