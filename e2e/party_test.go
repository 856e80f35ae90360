package e2e

import (
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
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
