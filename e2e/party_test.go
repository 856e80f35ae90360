package e2e

import (
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

var shortGrace = []string{"party.leader_grace=500ms", "account.linger=0s"}

func seesNoParty(p *ct.Player) {
	ct.PushWhere(p, func(roster *pb.GSCL_PARTY_NOT) bool { return roster.PartyId == 0 })
}

func TestParty(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: append([]string{"party.max_size=3"}, shortGrace...)})
	one, two := c.Servers[0], c.Servers[1]
	run := sharing(t)
	trio := func(t *testing.T, name string) (_, _, _ *ct.Player) {
		return one.Login(t, name+"1"), two.Login(t, name+"2"), one.Login(t, name+"3")
	}

	run("invitations", func(t *testing.T) {
		host, guest, stranger := trio(t, "Invite")
		ct.Refused(host, packets.NotFound, &pb.CLGS_PARTY_INVITE_REQ{Name: "Nobody"})
		ct.Refused(host, packets.BadRequest, &pb.CLGS_PARTY_INVITE_REQ{Name: host.Name})
		ct.Refused(host, "NOT_IN_PARTY", &pb.CLGS_PARTY_LEAVE_REQ{})
		id := invite(host, guest)
		sees(host, host, host)
		ct.Refused(stranger, packets.NotFound, &pb.CLGS_PARTY_JOIN_REQ{PartyId: id})
		ct.Refused(stranger, packets.NotFound, &pb.CLGS_PARTY_DECLINE_REQ{PartyId: id})

		ct.Call(guest, &pb.CLGS_PARTY_DECLINE_REQ{PartyId: id})
		want(t, "who declined", ct.Push[pb.GSCL_PARTY_DECLINE_NOT](host).Name, guest.Name)
		ct.Refused(guest, packets.NotFound, &pb.CLGS_PARTY_JOIN_REQ{PartyId: id})

		other := invite(stranger, guest)
		want(t, "party", formParty(host, guest), id)
		ct.Refused(guest, "ALREADY_IN_PARTY", &pb.CLGS_PARTY_JOIN_REQ{PartyId: other})
		ct.Refused(stranger, "ALREADY_IN_PARTY", &pb.CLGS_PARTY_INVITE_REQ{Name: guest.Name})
	})

	run("one of two gets the last place", func(t *testing.T) {
		host, member, late := trio(t, "Full")
		later := two.Login(t, "Full4")
		join := &pb.CLGS_PARTY_JOIN_REQ{PartyId: formParty(host, member)}
		invite(host, late)
		invite(member, later)
		late.Send(join)
		later.Send(join)
		want(t, "refusals", outcome(ct.Answer(late, late.Seq, join))+outcome(ct.Answer(later, later.Seq, join)), "PARTY_FULL")
		ct.Refused(host, "PARTY_FULL", &pb.CLGS_PARTY_INVITE_REQ{Name: one.Login(t, "Full5").Name})
	})

	run("kick and promote", func(t *testing.T) {
		first, second, third := trio(t, "Kick")
		id := formParty(first, second, third)
		ct.Refused(second, "NOT_LEADER", &pb.CLGS_PARTY_KICK_REQ{Name: third.Name})
		ct.Refused(second, "NOT_LEADER", &pb.CLGS_PARTY_PROMOTE_REQ{Name: second.Name})
		ct.Refused(first, packets.BadRequest, &pb.CLGS_PARTY_KICK_REQ{Name: first.Name})
		ct.Refused(first, packets.NotFound, &pb.CLGS_PARTY_KICK_REQ{Name: "Nobody"})
		ct.Refused(first, packets.NotFound, &pb.CLGS_PARTY_PROMOTE_REQ{Name: "nul\x00"})

		ct.Call(first, &pb.CLGS_PARTY_PROMOTE_REQ{Name: "KICK2"})
		allSee(second, first, second, third)
		ct.Call(second, &pb.CLGS_PARTY_KICK_REQ{Name: first.Name})
		allSee(second, second, third)
		seesNoParty(first)
		ct.Refused(first, "NOT_IN_PARTY", &pb.CLGS_PARTY_KICK_REQ{Name: third.Name})
		ct.Refused(first, packets.NotFound, &pb.CLGS_PARTY_JOIN_REQ{PartyId: id})
	})

	run("the leader leaves", func(t *testing.T) {
		first, second, third := trio(t, "Leave")
		id := formParty(first, second, third)
		ct.Call(first, &pb.CLGS_PARTY_LEAVE_REQ{})
		seesNoParty(first)
		allSee(second, second, third)
		ct.Call(second, &pb.CLGS_PARTY_LEAVE_REQ{})
		ct.Call(third, &pb.CLGS_PARTY_LEAVE_REQ{})
		want(t, "empty parties kept", c.Int(t, `SELECT count(*) FROM lamina.parties WHERE id = $1`, id), 0)
	})

	run("the leader stays offline", func(t *testing.T) {
		first, second, third := trio(t, "Away")
		formParty(first, second, third)
		second.Drop()
		first.Drop()
		sees(third, third, first, second, third)
		sees(two.Login(t, first.Name), third, first, second, third)
	})

	run("changes that race end in one roster", func(t *testing.T) {
		first, second, third := trio(t, "Race")
		for range 10 {
			formParty(first, second, third)
			leave := &pb.CLGS_PARTY_LEAVE_REQ{}
			first.Send(&pb.CLGS_PARTY_PROMOTE_REQ{Name: second.Name}, leave)
			second.Send(leave)
			answer(t, first, first.Seq, leave)
			answer(t, second, second.Seq, leave)
			seesNoParty(first)
			seesNoParty(second)
			allSee(third, third)
			ct.Call(third, leave)
		}
	})

	run("chat that follows a join reaches the party", func(t *testing.T) {
		host, guest, _ := trio(t, "Quick")
		hello := &pb.CLGS_CHAT_REQ{Channel: pb.Channel_PARTY, Text: "hello"}
		answer(t, guest, guest.Send(&pb.CLGS_PARTY_JOIN_REQ{PartyId: invite(host, guest)}, hello), hello)
		hears(t, host, pb.Channel_PARTY, guest.Name, "hello")
		seq := guest.Send(&pb.CLGS_PARTY_LEAVE_REQ{}, hello)
		want(t, "chat that follows a leave", outcome(ct.Answer(guest, seq, hello)), "NOT_IN_PARTY")
	})
}

func TestInvitationExpires(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 1, Set: []string{"party.invite_ttl=200ms"}})
	guest := c.Servers[0].Login(t, "Guest")
	id := invite(c.Servers[0].Login(t, "Host"), guest)
	ct.Eventually(t, "the invitation is old", func() bool {
		return c.Int(t, `SELECT count(*) FROM lamina.party_invites WHERE expires > now()`) == 0
	})
	ct.Refused(guest, packets.NotFound, &pb.CLGS_PARTY_JOIN_REQ{PartyId: id})
}

func TestSplitParty(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: shortGrace})
	one, two := c.Servers[0], c.Servers[1]
	ann, bob, cat, dan := one.Login(t, "Ann"), two.Login(t, "Bob"), one.Login(t, "Cat"), two.Login(t, "Dan")
	id := formParty(ann, bob, cat)
	invite(ann, dan)

	ann.Drop()
	c.Center.Restart()
	sees(bob, bob, ann, bob, cat)
	sees(cat, bob, ann, bob, cat)
	ann = two.Login(t, "Ann")
	sees(ann, bob, ann, bob, cat)

	ct.Call(dan, &pb.CLGS_PARTY_JOIN_REQ{PartyId: id}) // the invitation has outlived the center too
	allSee(bob, ann, bob, cat, dan)
}
