package e2e

import (
	"fmt"
	"strings"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestShardsMakeOneServer(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 1, Set: []string{"user.shards=3", "server.capacity=6", "server.login_queue=0"}})
	server := c.Servers[0]

	// Requests that follow a LOGIN in writes of their own are in flight while the guest changes shards.
	var players []*ct.Player
	for i := range 6 {
		p := server.Connect(t)
		p.Name = fmt.Sprint("Player", i)
		login := p.Send(ct.LoginRequest(p.Name))
		for range 40 {
			p.Send(heal(1))
		}
		ack := answer(t, p, login, ct.LoginRequest(p.Name))
		p.ID, p.Token = ack.PlayerId, ack.ResumeToken
		for n := range uint32(40) {
			want(t, "hit points", answer(t, p, login+1+n, heal(1)).Hp, int32(101+n))
		}
		players = append(players, p)
	}
	ct.Refused(server.Connect(t), packets.ServerFull, ct.LoginRequest("Seventh"))
	want(t, "online", server.Eval(t, "print(server.stats().online, #players.list())"), "6\t6")
	ct.Eventually(t, "each shard runs a zone", func() bool {
		log := c.Center.Log()
		return strings.Contains(log, "server-1/0") && strings.Contains(log, "server-1/1") && strings.Contains(log, "server-1/2")
	})

	// Shards reach one another without the link.
	c.Center.Kill()
	ct.Eventually(t, "the link is down", func() bool { return server.Metric("lamina_link_up") == 0 })
	for i, p := range players {
		reaches(t, p, players[(i+1)%len(players)])
	}
	ct.Refused(players[0], packets.Unavailable, whisper("Nobody", "hello"))
	ct.Call(players[0], &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WORLD, Text: "all here"})
	for _, p := range players {
		hears(t, p, pb.Channel_WORLD, players[0].Name, "all here")
		p.Drop()
		want(t, "a resume finds the player's shard", server.Resume(p).Complete, true)
	}
}
