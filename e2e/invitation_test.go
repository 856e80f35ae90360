package e2e

import (
	"fmt"
	"testing"
	"time"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestInvitationsOverASlowLink(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{})
	far, near := c.Servers[0], c.Servers[1]
	wire := ct.NewWire(t, c.NATS[0])
	wire.Delay(20 * time.Millisecond)
	far.Set("cluster.urls=" + wire.Addr)
	c.Start()
	run := sharing(t)

	run("party chat may follow an invitation at once, after a login on another server", func(t *testing.T) {
		near.Login(t, "Guest")
		invitation, line := &pb.CLGS_PARTY_INVITE_REQ{Name: "Guest"}, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_PARTY, Text: "welcome"}
		for i := range 3 {
			// The center then looks for the player on the far server first.
			before := far.Login(t, fmt.Sprint("Host", i))
			ct.Call(before, invitation)
			ct.Call(before, &pb.CLGS_PARTY_LEAVE_REQ{})
			seesNoParty(before)

			host := near.Login(t, before.Name)
			answer(t, host, host.Send(invitation, line), line)
		}
	})

	// This subtest runs alone, because waitForCall would take a call of another one for its own.
	t.Run("an invitee who logs out during the write finds the invitation later", func(t *testing.T) {
		ann, bob := near.Login(t, "Ann"), far.Login(t, "Bob")
		release := hold(t, c, `LOCK lamina.party_invites IN EXCLUSIVE MODE`)
		invitation := &pb.CLGS_PARTY_INVITE_REQ{Name: "Bob"}
		seq := ann.Send(invitation)
		waitForCall(t, c, "relation")
		ct.Call(bob, &pb.CLGS_LOGOUT_REQ{})
		bob.Closed(packets.LoggedOut)
		release()
		answer(t, ann, seq, invitation)
		want(t, "the inviter", ct.Push[pb.GSCL_PARTY_INVITE_NOT](far.Login(t, "Bob")).From, "Ann")
	})

	run("a move that misses no push does not repeat an invitation", func(t *testing.T) {
		eve, fay := near.Login(t, "Eve"), near.Login(t, "Fay")
		invite(eve, fay)
		fay = far.Resume(fay)
		want(t, "complete", fay.Complete, true)
		ct.Call(fay, &pb.CLGS_FRIEND_LIST_REQ{}) // It runs after the features have greeted the player.
		want(t, "repeats", len(ct.Pushed[pb.GSCL_PARTY_INVITE_NOT](fay)), 0)
	})

	run("two who accept each other at once end in one party", func(t *testing.T) {
		cat, dan := near.Login(t, "Cat"), near.Login(t, "Dan")
		joinCat, joinDan := &pb.CLGS_PARTY_JOIN_REQ{PartyId: invite(cat, dan)}, &pb.CLGS_PARTY_JOIN_REQ{PartyId: invite(dan, cat)}
		cat.Send(joinDan)
		dan.Send(joinCat)
		both := func(roster *pb.GSCL_PARTY_NOT) bool { return len(roster.Members) == 2 }
		want(t, "their party", ct.PushWhere(cat, both).PartyId, ct.PushWhere(dan, both).PartyId)
	})
}
