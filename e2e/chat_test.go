package e2e

import (
	"fmt"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestChat(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	run := sharing(t)

	run("world", func(t *testing.T) {
		players := []*ct.Player{one.Login(t, "Crier"), one.Login(t, "Near"), two.Login(t, "Far")}
		ct.Call(players[0], &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WORLD, Text: "héllo 世界"})
		for _, p := range players {
			hears(t, p, pb.Channel_WORLD, "Crier", "héllo 世界")
		}
	})

	run("whispers arrive once and in order", func(t *testing.T) {
		ann, bob, eve := one.Login(t, "Ann"), two.Login(t, "Bob"), two.Login(t, "Eve")
		for i := range 50 {
			ann.Send(whisper("BOB", fmt.Sprint(i)))
		}
		for i := range 50 {
			hears(t, bob, pb.Channel_WHISPER, "Ann", fmt.Sprint(i))
		}
		reaches(t, eve, bob)
		reaches(t, bob, eve) // it is the first that she hears
	})

	run("party", func(t *testing.T) {
		members := []*ct.Player{one.Login(t, "Athos"), two.Login(t, "Porthos"), one.Login(t, "Aramis")}
		formParty(members...)
		outsider := two.Login(t, "Milady")
		ct.Refused(outsider, "NOT_IN_PARTY", &pb.CLGS_CHAT_REQ{Channel: pb.Channel_PARTY, Text: "psst"})
		ct.Call(members[1], &pb.CLGS_CHAT_REQ{Channel: pb.Channel_PARTY, Text: "all for one"})
		for _, p := range members {
			hears(t, p, pb.Channel_PARTY, "Porthos", "all for one")
		}
		ct.Call(members[1], whisper("Milady", "nothing"))
		first := ct.PushWhere(outsider, func(said *pb.GSCL_CHAT_NOT) bool { return said.Channel != pb.Channel_WORLD })
		want(t, "the first that an outsider hears", first.Text, "nothing")
	})

	run("a dropped player gets its whispers when it resumes", func(t *testing.T) {
		caller, p := two.Login(t, "Caller"), one.Login(t, "Tunnel")
		reaches(t, caller, p)
		p.Drop()
		ct.Call(caller, whisper("Tunnel", "missed"))
		p = one.Resume(p)
		want(t, "complete", p.Complete, true)
		hears(t, p, pb.Channel_WHISPER, "Caller", "missed")
	})
}
