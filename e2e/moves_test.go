package e2e

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/lamina-mmo/lamina/client"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A mover is a Go client that has a position which is not saved yet.
type mover struct {
	*client.Client
	resumes chan bool
}

func newMover(t *testing.T, server *ct.Member, name string) mover {
	t.Helper()
	m := mover{resumes: make(chan bool, 100)}
	m.Client = dial(t, server, name, client.Options{KeepRepeatedWhispers: true, OnResume: func(complete bool) { m.resumes <- complete }})
	want(t, "a step", m.Send(stepTo(3, 4)), nil)
	want(t, "a look", outcome(client.Call(t.Context(), m.Client, new(positionReq))), "")
	return m
}

func (m mover) arrives(t *testing.T, server *ct.Member, complete bool) {
	t.Helper()
	ct.Eventually(t, "the client has moved", func() bool { return len(m.resumes) > 0 })
	want(t, "complete", <-m.resumes, complete)
	at, err := client.Call(t.Context(), m.Client, new(positionReq))
	want(t, "server and position", fmt.Sprint(m.ServerID(), " ", at.GetX(), at.GetY(), err), server.ID+" 3 4 <nil>")
	want(t, "drops", m.Stats().Reconnects, 0)
}

func order(t *testing.T, at *ct.Member, name string, to *ct.Member, hard bool) {
	t.Helper()
	at.Eval(t, fmt.Sprintf("players.move(%q, %q, %v)", name, to.ID, hard))
}

func TestMoves(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"user.write_behind=1h", "limits.requests_per_second=0"}})
	one, two := c.Servers[0], c.Servers[1]
	run := sharing(t)

	run("a soft move keeps state, party and pushes", func(t *testing.T) {
		old, friend := one.Login(t, "Soft"), two.Login(t, "Friend")
		formParty(old, friend)
		move(old, 7, 8)
		order(t, one, "Soft", two, false)
		redirectedTo(t, old, two)
		ct.Call(friend, whisper("Soft", "unread at the old server"))

		p := two.Resume(old)
		old.Closed(packets.Replaced)
		want(t, "complete", p.Complete, true)
		hears(t, p, pb.Channel_WHISPER, "Friend", "unread at the old server")
		sees(p, p, p, friend)
		want(t, "position", position(p), [2]int32{7, 8})
	})

	run("writes and pushes under way arrive once and in order", func(t *testing.T) {
		m, talker := newMover(t, one, "Busy"), one.Login(t, "Talker")
		const rounds, each = 6, 20
		heard, hp := make(chan string, rounds*each), make(chan string, rounds*each)
		client.On(m.Client, func(push *pb.GSCL_CHAT_NOT) { heard <- push.Text })
		for round := range rounds {
			to := c.Servers[(round+1)%2]
			order(t, one, "Busy", to, false)
			for i := range each {
				client.Go(m.Client, &gamepb.CLGS_UPDATE_HP_REQ{Delta: 1}, func(ack *gamepb.GSCL_UPDATE_HP_ACK, err error) {
					hp <- fmt.Sprint(ack.GetHp(), err)
				})
				ct.Call(talker, whisper("Busy", strconv.Itoa(round*each+i)))
			}
			m.arrives(t, to, true)
		}
		ct.Eventually(t, "all has come", func() bool { return len(heard)+len(hp) == 2*rounds*each })
		for i := range rounds * each {
			want(t, "whisper and HP", <-heard+" "+<-hp, fmt.Sprint(i, 101+i, nil))
		}
	})

	run("a hard move logs in afresh, also after a rename", func(t *testing.T) {
		m := newMover(t, one, "Hard")
		want(t, "rename", outcome(client.Call(t.Context(), m.Client, &pb.CLGS_RENAME_REQ{Name: "Harder"})), "")
		order(t, one, "Harder", two, true)
		m.arrives(t, two, false)
		ack, err := client.Call(t.Context(), m.Client, &gamepb.CLGS_UPDATE_HP_REQ{Delta: 1})
		want(t, "a write in the new login", fmt.Sprint(ack.GetHp(), err), "101 <nil>")
	})
}

func TestDrainAndStopMovePlayers(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"user.write_behind=1h", "server.move_timeout=3s"}})
	one, two := c.Servers[0], c.Servers[1]
	m, deaf := newMover(t, one, "Ann"), one.Login(t, "Deaf")
	move(deaf, 5, 6)

	two.Eval(t, `cluster.drain("server-1")`)
	redirectedTo(t, deaf, two)
	want(t, "position, after the order has returned", position(deaf), [2]int32{5, 6})
	m.arrives(t, two, true)
	deaf.Closed(packets.ShuttingDown)
	ct.Eventually(t, "it is passive", func() bool { return c.Center.Metric("lamina_servers_passive") == 1 })
	want(t, "players left", c.Int(t, `SELECT count(*) FROM lamina.logins WHERE server_id = $1`, one.ID), 0)
	want(t, "positions saved", c.Int(t, `SELECT count(*) FROM game.profiles WHERE x = 5`), 1)

	two.Eval(t, `cluster.activate("server-1")`)
	listed(t, two, one, true)
	want(t, "exit status", two.Terminate(), 0)
	m.arrives(t, one, true)
}

func TestWithNoRoomElsewherePlayersStayOrAreSaved(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"server.capacity=1", "user.write_behind=1h", "server.move_timeout=10ms", "server.stop_timeout=10m"}})
	one, two := c.Servers[0], c.Servers[1]
	p := one.Login(t, "Ann")
	two.Login(t, "Bob")
	one.Eval(t, `cluster.drain("server-1")`)
	listed(t, two, one, false)
	ct.Eventually(t, "the center sees it drain", func() bool { return c.Center.Metric("lamina_servers_draining") == 1 })
	move(p, 1, 2)
	want(t, "position", position(p), [2]int32{1, 2})

	want(t, "exit status", one.Terminate(), 0)
	p.Closed(packets.ShuttingDown)
	want(t, "positions saved", c.Int(t, `SELECT count(*) FROM game.profiles WHERE y = 2`), 1)
}
