package e2e

import (
	"fmt"
	"strings"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func inChannel(name, text string) *pb.CLGS_CHAT_REQ {
	return &pb.CLGS_CHAT_REQ{Channel: pb.Channel_NAMED, To: name, Text: text}
}

func joinChannel(name string, players ...*ct.Player) {
	for _, p := range players {
		ct.Call(p, &pb.CLGS_CHANNEL_JOIN_REQ{Name: name})
	}
}

// history returns a channel's texts, newest first, with a bar after each page.
func history(p *ct.Player, name string, limit uint32) (texts string) {
	for req := (&pb.CLGS_CHANNEL_HISTORY_REQ{Name: name, Limit: limit}); ; {
		page := ct.Call(p, req)
		for _, m := range page.Messages {
			texts += m.Text
		}
		if texts, req.Cursor = texts+"|", page.Cursor; page.Cursor == 0 {
			return texts
		}
	}
}

// nextChat returns the text of the next message in any channel.
func nextChat(p *ct.Player) string { return ct.Push[pb.GSCL_CHAT_NOT](p).Text }

func TestSocial(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	run := sharing(t)

	run("channels outlast moves and logins", func(t *testing.T) {
		ann, bob := one.Login(t, "Ann"), two.Login(t, "Bob")
		ct.Refused(ann, "NOT_IN_CHANNEL", inChannel("trade", "hello"))
		joinChannel("Trade", ann, bob)
		bob = one.Resume(bob)
		ack := ct.Call(ann, inChannel("TRADE", "moved"))
		got := ct.Push[pb.GSCL_CHAT_NOT](bob)
		want(t, "message", fmt.Sprint(got.Channel, got.To, got.Text, got.Id, ack.Kept), fmt.Sprint(pb.Channel_NAMED, "trade", "moved", ack.Id, true))
		want(t, "id in history", ct.Call(bob, &pb.CLGS_CHANNEL_HISTORY_REQ{Name: "trade"}).Messages[0].Id, ack.Id)

		bob = two.Login(t, "Bob")
		want(t, "list", fmt.Sprint(ct.Call(bob, &pb.CLGS_CHANNEL_LIST_REQ{}).Names), "[trade]")
		ct.Call(ann, inChannel("trade", "again"))
		want(t, "after a login", nextChat(bob), "again")
		ct.Call(bob, &pb.CLGS_CHANNEL_LEAVE_REQ{Name: "trade"})
		ct.Call(ann, inChannel("trade", "gone"))
		ct.Call(ann, whisper("Bob", "only this"))
		want(t, "after leaving", nextChat(bob), "only this")
	})

	run("mute", func(t *testing.T) {
		p := two.Login(t, "Loud")
		one.Eval(t, `players.mute("loud", "1h", "shouting")`)
		ct.Refused(p, "MUTED", whisper("Loud", "hey"))
		p = one.Login(t, "Loud")
		if _, err := ct.Try(p, whisper("Loud", "hey")); packets.CodeOf(err) != "MUTED" || !strings.Contains(err.Error(), "shouting") {
			t.Errorf("after a login: %v", err)
		}
		two.Eval(t, `players.unmute("Loud")`)
		reaches(t, p, p)
		two.Eval(t, `players.mute("Loud", "200ms")`)
		ct.Eventually(t, "the mute ends", func() bool { return outcome(ct.Try(p, whisper("Loud", "hey"))) != "MUTED" })
		if _, err := one.TryEval(`players.mute("Nobody", "1h")`); err == nil {
			t.Error("an unknown name was muted")
		}
	})
}

func TestBlock(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	pest, ann, bob := one.Login(t, "Pest"), two.Login(t, "Ann"), one.Login(t, "Bob")
	formParty(pest, ann)
	joinChannel("inn", pest, ann)
	ct.Refused(ann, packets.NotFound, &pb.CLGS_BLOCK_REQ{Name: "Nobody"})
	ct.Refused(ann, packets.BadRequest, &pb.CLGS_BLOCK_REQ{Name: "Ann"})
	ct.Call(ann, &pb.CLGS_BLOCK_REQ{Name: "pest"})
	logOut(ann)
	want(t, "kept, for all that the sender knows", ct.Call(pest, whisper("Ann", "x")).Kept, true)

	ann = two.Login(t, "Ann")
	want(t, "list", fmt.Sprint(ct.Call(ann, &pb.CLGS_BLOCK_LIST_REQ{}).Names), "[Pest]")
	for _, req := range []*pb.CLGS_CHAT_REQ{
		{Channel: pb.Channel_WORLD, Text: "x"}, {Channel: pb.Channel_PARTY, Text: "x"}, inChannel("inn", "x"), whisper("Ann", "x"),
	} {
		ct.Call(pest, req)
	}
	ct.Call(pest, &pb.CLGS_FRIEND_ADD_REQ{Name: "Ann"})
	ct.Call(ann, &pb.CLGS_PARTY_LEAVE_REQ{})
	ct.Call(pest, &pb.CLGS_PARTY_INVITE_REQ{Name: "Ann"})
	ct.Call(bob, &pb.CLGS_PARTY_INVITE_REQ{Name: "Ann"})
	want(t, "the first invitation", ct.Push[pb.GSCL_PARTY_INVITE_NOT](ann).From, "Bob")
	ct.Call(bob, whisper("Ann", "from Bob"))
	want(t, "the first message", nextChat(ann), "from Bob")
	want(t, "history", history(ann, "inn", 0), "|")
	want(t, "friends", friendList(ann), "")

	ct.Call(ann, &pb.CLGS_UNBLOCK_REQ{Name: "Pest"})
	reaches(t, pest, ann)
	want(t, "history after unblocking", history(ann, "inn", 0), "x|")
}

func TestChatRateLimits(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"chat.per_second=1", "chat.burst=3", "chat.world_pause=1h"}})
	ann, bob := c.Servers[0].Login(t, "Ann"), c.Servers[1].Login(t, "Bob")
	world := &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WORLD, Text: "hello"}
	ct.Call(ann, world)
	ct.Refused(ann, packets.RateLimited, world)
	reaches(t, ann, bob)
	limited := func() bool { return outcome(ct.Try(ann, whisper("Bob", "more"))) == packets.RateLimited }
	ct.Eventually(t, "Ann is limited", limited)
	reaches(t, bob, ann)
	ct.Eventually(t, "Ann may speak again", func() bool { return !limited() })
}

func TestChatWithoutTheDatabase(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	one.HandlersMayPanic, two.HandlersMayPanic = true, true
	proxy := behindProxy(t, c, one, two)
	c.Start()
	ann, bob, loud := one.Login(t, "Ann"), two.Login(t, "Bob"), two.Login(t, "Loud")
	joinChannel("inn", ann, bob)
	one.Eval(t, `players.mute("Loud")`)
	ct.Refused(loud, "MUTED", whisper("Ann", "hey"))

	proxy.SetDown(true)
	ct.Eventually(t, "no server is ready", func() bool { return !one.Ready() && !two.Ready() })
	for _, p := range []*ct.Player{ann, bob, loud} {
		ct.Refused(p, packets.Internal, &crashReq{})
	}
	reaches(t, ann, bob)
	want(t, "kept", ct.Call(ann, inChannel("inn", "unrecorded")).Kept, false)
	want(t, "in the channel", nextChat(bob), "unrecorded")
	ct.Refused(loud, "MUTED", whisper("Ann", "hey"))
	ct.Refused(ann, packets.Unavailable, whisper("Offline", "hello"))
}
