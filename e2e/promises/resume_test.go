package promises

import (
	"fmt"
	"testing"
	"time"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

var guildLine = &pb.CLGS_CHAT_REQ{Channel: pb.Channel_NAMED, To: "guild", Text: "raid at eight"}

func joinGuild(players ...*ct.Player) {
	for _, p := range players {
		ct.Call(p, &pb.CLGS_CHANNEL_JOIN_REQ{Name: "guild"})
	}
}

func TestAResumeThatMayHaveMissedChannelLinesIsNotComplete(t *testing.T) {
	s, ann := local(t)
	bob := s.Login("Bob")
	joinGuild(ann, bob)
	ct.Call(ann, guildLine)
	bob = s.Resume(bob)
	want(t, "complete after a line into a silent link", bob.Complete, false)
	bob = s.Resume(bob)
	want(t, "complete with no further line", bob.Complete, true)

	ct.Call(ann, guildLine)
	s.Advance(10 * time.Second)
	ct.Call(bob, &pb.CLGS_PING_REQ{})
	want(t, "complete after a line that the link has outlived", s.Resume(bob).Complete, true)
}

func TestAnAbandonedResumeDoesNotHideThatChannelLinesWereMissed(t *testing.T) {
	s, ann := local(t)
	first := s.Login("Bob")
	joinGuild(ann, first)
	playing := s.Resume(first)
	ct.Call(ann, guildLine)
	s.Resume(first).Drop()
	bob := s.Resume(playing)
	want(t, "complete after the abandoned resume", bob.Complete, false)

	// This answer carries a token that an earlier one has carried too.
	bob = s.Resume(playing)
	ct.Call(bob, &pb.CLGS_SERVERS_REQ{})
	want(t, "complete after the client has read an answer", s.Resume(bob).Complete, true)
}

func TestAMoveRightAfterAChannelLineNeedsTheOldConnectionsGoodbye(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	from, to := c.Servers[0], c.Servers[1]
	bob := from.Login(t, "Bob")
	joinGuild(bob)
	ct.Call(bob, guildLine)
	from.Eval(t, fmt.Sprintf("players.move('Bob', %q)", to.ID))
	ct.Push[pb.GSCL_REDIRECT_NOT](bob)

	moved := to.Resume(bob)
	want(t, "complete, and needs a goodbye", [2]bool{moved.Complete, moved.NeedsGoodbye}, [2]bool{true, true})
	want(t, "complete if that answer was lost", to.Resume(bob).Complete, false)
}

// beginIncompleteMove redirects Bob from the first server to the second, at a time when his next resume cannot be complete.
func beginIncompleteMove(t *testing.T) (bob *ct.Player, from, to *ct.Member) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	from, to = c.Servers[0], c.Servers[1]
	first := from.Login(t, "Bob")
	joinGuild(first)
	ct.Call(first, guildLine)
	heard(first)
	from.Resume(first).Drop()
	bob = from.Resume(first) // The server cannot tell whether this incomplete answer has arrived.

	from.Eval(t, fmt.Sprintf("players.move('Bob', %q)", to.ID))
	ct.Push[pb.GSCL_REDIRECT_NOT](bob)
	return bob, from, to
}

// finishIncompleteMove checks that the push "during" comes once on each connection, under the same number.
// The old connection might have been dead, so the new one must bring the push too.
func finishIncompleteMove(t *testing.T, bob *ct.Player, to *ct.Member) {
	moved := to.Resume(bob)
	want(t, "complete", moved.Complete, false)
	want(t, "replayed", moved.Replayed, true)
	run(moved, "push after")

	want(t, "on the new connection", heard(moved), "during")
	want(t, "on the old connection", heard(bob), "during")
	want(t, "its number", moved.LastPush, bob.LastPush)
	want(t, "the next push", heard(moved), "after")
}

func TestAnIncompleteMoveReplaysPushesUnderTheirOldNumbers(t *testing.T) {
	bob, _, to := beginIncompleteMove(t)
	run(bob, "push during")
	finishIncompleteMove(t, bob, to)
}

func TestNoPushIsLostWithTheAnswerToAnIncompleteMove(t *testing.T) {
	bob, _, to := beginIncompleteMove(t)
	run(bob, "push during")
	abandoned := to.Resume(bob)
	run(abandoned, "push later")
	abandoned.Drop()
	want(t, "on the old connection", heard(bob), "during")

	again := to.Resume(bob)
	want(t, "replayed", again.Replayed, true)
	want(t, "on the last connection", heard(again), "later")
}

func TestAnIncompleteMoveDoesNotRepeatAWhisper(t *testing.T) {
	bob, from, to := beginIncompleteMove(t)
	ct.Call(from.Login(t, "Ann"), whisper("Bob", "during"))
	finishIncompleteMove(t, bob, to)
}

func TestAnIncompleteMovePushesOpenInvitationsAfresh(t *testing.T) {
	bob, from, to := beginIncompleteMove(t)
	ct.Call(from.Login(t, "Ann"), &pb.CLGS_PARTY_INVITE_REQ{Name: "Bob"})
	ct.Push[pb.GSCL_PARTY_INVITE_NOT](bob)
	want(t, "the inviter", ct.Push[pb.GSCL_PARTY_INVITE_NOT](to.Resume(bob)).From, "Ann")
}
