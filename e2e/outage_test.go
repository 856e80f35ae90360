package e2e

import (
	"testing"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestDatabaseDown(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{Set: []string{"user.write_behind=100ms"}})
	one, two := c.Servers[0], c.Servers[1]
	proxy := behindProxy(t, c, one, two, c.Center)
	c.Start()
	ann, bob, cat := one.Login(t, "Ann"), two.Login(t, "Bob"), one.Login(t, "Cat")
	formParty(ann, bob)

	proxy.SetDown(true)
	ct.Eventually(t, "no member is ready", func() bool { return !one.Ready() && !two.Ready() && !c.Center.Ready() })
	// Were each to wait for a timeout, these would outlast the test's patience.
	burst := make([]packets.Packet, 200)
	for i := range burst {
		burst[i] = heal(1)
	}
	want(t, "the last of many writes", outcome(ct.Answer(ann, ann.Send(burst...), heal(1))), packets.Unavailable)
	ct.Refused(ann, packets.Unavailable, &gamepb.CLGS_PROFILE_REQ{})
	ct.Refused(ann, packets.Unavailable, &pb.CLGS_PARTY_LEAVE_REQ{})
	ct.Refused(two.Connect(t), packets.Unavailable, ct.LoginRequest("Ann"))

	move(ann, 3, 4)
	ann = one.Resume(ann)
	want(t, "position", position(ann), [2]int32{3, 4})
	reaches(t, ann, bob)
	for _, channel := range []pb.Channel{pb.Channel_WORLD, pb.Channel_PARTY} {
		ct.Call(bob, &pb.CLGS_CHAT_REQ{Channel: channel, Text: "still here"})
		hears(t, ann, channel, "Bob", "still here")
	}
	two.Eval(t, `players.kick("Cat", "out")`)
	cat.Closed(packets.Kicked)

	proxy.SetDown(false)
	c.WaitReady()
	tokenIsDead(t, c, cat)
	want(t, "hp", ct.Call(ann, heal(1)).Hp, 101)
	ct.Call(ann, &pb.CLGS_PARTY_LEAVE_REQ{})
	ct.Eventually(t, "the position is saved", func() bool { return c.Int(t, `SELECT max(x) FROM game.profiles`) == 3 })
	two.Resume(ann)
}

func TestDatabaseFrozen(t *testing.T) {
	t.Parallel()
	database := pgtest.Private(t)
	c := ct.Start(t, ct.Options{DatabaseURL: database.URL()})
	ann, bob, cat := c.Servers[0].Login(t, "Ann"), c.Servers[0].Login(t, "Bob"), c.Servers[1].Login(t, "Cat")
	profile(bob) // so that no call of his is under way
	profile(cat)

	database.Freeze()
	seq := ann.Send(heal(1))
	ct.Call(ann, &pb.CLGS_PING_REQ{})
	reaches(t, bob, cat)
	reaches(t, cat, ann)
	want(t, "a write", outcome(ct.Answer(ann, seq, heal(1))), packets.Unavailable)

	database.Thaw()
	c.WaitReady()
	want(t, "hp", ct.Call(ann, heal(10)).Hp, 110)
}

func TestLivePortDeadPeer(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	ann, bob, cat := one.Login(t, "Ann"), one.Login(t, "Bob"), two.Login(t, "Cat")
	formParty(ann, cat)

	c.Center.Freeze()
	leave, call := &pb.CLGS_PARTY_LEAVE_REQ{}, whisper("Ann", "given up on")
	ann.Send(leave)
	cat.Send(call)
	want(t, "hp", ct.Call(bob, heal(1)).Hp, 101)
	reaches(t, bob, ann)
	want(t, "a call to the center", outcome(ct.Answer(ann, ann.Seq, leave)), packets.OutcomeUnknown)
	want(t, "a whisper to the other server", outcome(ct.Answer(cat, cat.Seq, call)), packets.OutcomeUnknown)
	moved := two.Login(t, "Bob")
	want(t, "hp on the other server", ct.Call(moved, heal(1)).Hp, 102)

	c.Center.Thaw()
	c.WaitReady()
	bob.Closed(packets.Replaced)
	// What was refused has not happened late.
	reaches(t, cat, ann)
	ct.Call(ann, leave)
	allSee(cat, cat)
}
