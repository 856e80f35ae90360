package e2e

import (
	"context"
	"fmt"
	"net"
	"testing"

	"github.com/lamina-mmo/lamina/client"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/internal/harness/cutproxy"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestResend(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	run := sharing(t)

	for i, server := range c.Servers {
		name := func(base string) string { return fmt.Sprint(base, i) }

		run("gets the first outcome on "+server.ID, func(t *testing.T) {
			p, friend := one.Login(t, name("Payer")), two.Login(t, name("Payee"))
			paid, refused := gift(friend.Name, 600), buy("sword", 1)
			ct.Call(p, paid)
			ct.Refused(p, "NOT_ENOUGH_GOLD", refused)
			ct.Call(friend, gift(p.Name, 1000)) // now either would succeed, if it ran
			p.Drop()

			p = server.Resume(p)
			want(t, "gold in the answer", answer(t, p, p.Resend(p.Seq-1, paid), paid).Gold, 400)
			want(t, "the refusal", outcome(ct.Answer(p, p.Resend(p.Seq, refused), refused)), "NOT_ENOUGH_GOLD")
			want(t, "gold", profile(p).Gold, 1400)
		})

		run("of a whisper and a join on "+server.ID, func(t *testing.T) {
			p, host := one.Login(t, name("Talker")), two.Login(t, name("Host"))
			join, hello := &pb.CLGS_PARTY_JOIN_REQ{PartyId: invite(host, p)}, whisper(host.Name, "hello")
			answer(t, p, p.Send(join, hello), hello)

			p = server.Resume(p)
			answer(t, p, p.Resend(p.Seq-1, join), join)
			answer(t, p, p.Resend(p.Seq, hello), hello)
			hears(t, host, pb.Channel_WHISPER, p.Name, "hello")
			reaches(t, p, host)
			allSee(host, host, p)
		})

		run("too late never runs on "+server.ID, func(t *testing.T) {
			p := one.Login(t, name("Late"))
			ct.Call(p, heal(1))
			old := p.Seq
			p.Seq += 2000
			ct.Call(p, heal(1))

			p = server.Resume(p)
			for _, seq := range []uint32{old, old + 1} {
				want(t, "an old seq", outcome(ct.Answer(p, p.Resend(seq, heal(1)), heal(1))), packets.StaleSeq)
			}
			want(t, "hp", profile(p).Hp, 102)
		})

		run("while the first still runs on "+server.ID, func(t *testing.T) {
			p := one.Login(t, name("Eager"))
			release := hold(t, c, fmt.Sprintf(`SELECT FROM game.profiles WHERE player_id = %d FOR UPDATE`, p.ID))
			seq := p.Send(heal(1))
			ct.Call(p, &pb.CLGS_PING_REQ{})

			again := server.Connect(t)
			again.Resend(0, &pb.CLGS_RESUME_REQ{ResumeToken: p.Token})
			again.Resend(seq, heal(1))
			ct.Call(again, &pb.CLGS_PING_REQ{})
			release()
			want(t, "hp in the answer", answer(t, again, seq, heal(1)).Hp, 101)
			again.Seq = seq
			want(t, "hp", profile(again).Hp, 101)
		})
	}

	run("under a new login is a new request", func(t *testing.T) {
		ct.Call(one.Login(t, "Anew"), heal(1))
		want(t, "hp", ct.Call(one.Login(t, "Anew"), heal(1)).Hp, 102)
	})

	run("leaves no stale state in memory", func(t *testing.T) {
		p := one.Login(t, "Stale")
		answer(t, p, p.Send(heal(10), heal(20)), heal(20))
		p = two.Resume(p)
		want(t, "hp in the answer", answer(t, p, p.Resend(p.Seq-1, heal(10)), heal(10)).Hp, 110)
		want(t, "hp in memory", ct.Call(p, heal(0)).Hp, 130)
	})

	run("by the Go client, whose connection keeps breaking", func(t *testing.T) {
		conns := make(chan net.Conn, 1000)
		turn := 0
		player := dial(t, one, "Flaky", client.Options{Dial: func(ctx context.Context, _ string) (net.Conn, error) {
			turn++
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.Servers[turn/2%2].Addr)
			if err == nil {
				conns <- conn
			}
			return conn, err
		}})
		const writes = 120
		results := make(chan string, writes)
		for range writes {
			client.Go(player, &gamepb.CLGS_UPDATE_HP_REQ{Delta: 1}, func(ack *gamepb.GSCL_UPDATE_HP_ACK, err error) {
				results <- fmt.Sprint(ack.GetHp(), err)
			})
		}
		seen := map[string]bool{}
		for i := range writes {
			seen[<-results] = true
			if i%20 == 0 && len(conns) > 0 {
				_ = (<-conns).Close()
			}
		}
		for hp := 101; hp <= 100+writes; hp++ {
			want(t, fmt.Sprint("an answer says ", hp), seen[fmt.Sprint(hp, nil)], true)
		}
		want(t, "hp", c.Int(t, `SELECT hp FROM game.profiles JOIN lamina.players ON id = player_id WHERE name = 'Flaky'`), 100+writes)
		ct.Eventually(t, "the client has reconnected", func() bool { return player.Stats().Reconnects > 0 })
	})
}

func TestCutAtCommit(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	proxy := behindProxy(t, c, one, c.Center)
	c.Start()
	cutting := func(cut cutproxy.Cut, routine string, step func()) {
		t.Helper()
		made := proxy.CutOnce(cut, routine)
		step()
		select {
		case <-made:
		default:
			t.Fatalf("no commit of %s was cut", routine)
		}
	}

	var ann *ct.Player
	bob := two.Login(t, "Bob")
	cutting(cutproxy.AfterCommit, "create_account", func() { ann = one.Login(t, "Ann") })
	cutting(cutproxy.AfterCommit, "begin_login", func() { ann = one.Login(t, "Ann") })
	cutting(cutproxy.AfterCommit, "send_gold", func() { want(t, "gold", ct.Call(ann, gift("Bob", 1)).Gold, 999) })
	cutting(cutproxy.BeforeCommit, "send_gold", func() { want(t, "gold", ct.Call(ann, gift("Bob", 10)).Gold, 989) })
	cutting(cutproxy.AfterCommit, "party_join", func() { formParty(ann, bob) })
	want(t, "the receiver's gold", profile(bob).Gold, 1011)

	// With the database gone for good, the server must not guess.
	cutting(cutproxy.AfterCommitForGood, "update_hp", func() { ct.Refused(ann, packets.OutcomeUnknown, heal(5)) })
	proxy.SetDown(false)
	c.WaitReady()
	want(t, "hp in memory", ct.Call(ann, heal(0)).Hp, 105)
}
