package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func logOut(p *ct.Player) {
	ct.Call(p, &pb.CLGS_LOGOUT_REQ{})
	p.Closed(packets.LoggedOut)
}

func whispersFor(t *testing.T, c *ct.Cluster, p *ct.Player) int64 {
	return c.Int(t, `SELECT count(*) FROM lamina.whispers WHERE receiver_id = $1`, p.ID)
}

// dropAndWait drops p, and waits until its server has noticed.
func dropAndWait(t *testing.T, server *ct.Member, p *ct.Player) {
	p.Drop()
	ct.Eventually(t, p.Name+" lingers", func() bool {
		return server.Eval(t, fmt.Sprintf(`for _, p in ipairs(players.list()) do if p.name == %q then print(p.connected) end end`, p.Name)) == "false"
	})
}

func TestKeptWhispers(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"chat.inbox=60", "chat.inbox_per_sender=50"}})
	one, two := c.Servers[0], c.Servers[1]
	run := sharing(t)

	run("come once, in order, with their time", func(t *testing.T) {
		ann, bob, start := one.Login(t, "Ann"), two.Login(t, "Bob"), time.Now().UnixMilli()
		logOut(bob)
		var ids []int64
		for i := range 5 {
			ack := ct.Call(ann, whisper("BOB", fmt.Sprint(i)))
			want(t, "kept", ack.Kept, true)
			ids = append(ids, ack.Id)
		}
		end := time.Now().UnixMilli()
		bob = two.Login(t, "Bob")
		for i, id := range ids {
			got := ct.Push[pb.GSCL_CHAT_NOT](bob)
			if got.Text != fmt.Sprint(i) || got.From != "Ann" || got.Id != id || !got.Kept || got.SentMs < start-1000 || got.SentMs > end+1000 {
				t.Errorf("whisper %d: %v", i, got)
			}
		}
		ct.Call(bob, &pb.CLGS_PING_REQ{}) // so the server has seen its acknowledgements
		bob = one.Login(t, "Bob")
		want(t, "kept while online", ct.Call(ann, whisper("Bob", "new")).Kept, false)
		hears(t, bob, pb.Channel_WHISPER, "Ann", "new")
	})

	run("are bounded, and come in batches", func(t *testing.T) {
		first, second, away := one.Login(t, "First"), one.Login(t, "Second"), two.Login(t, "Away")
		logOut(away)
		senders := func(i int) *ct.Player { return []*ct.Player{first, second}[i/50] }
		text := func(i int) string { return fmt.Sprint(i, strings.Repeat("x", 990)) }
		for i := range 60 {
			if i == 50 {
				ct.Refused(first, "INBOX_FULL", whisper("Away", "one too many"))
			}
			ct.Call(senders(i), whisper("Away", text(i)))
		}
		ct.Refused(second, "INBOX_FULL", whisper("Away", "one too many"))
		away = two.Login(t, "Away")
		for i := range 60 {
			hears(t, away, pb.Channel_WHISPER, senders(i).Name, text(i))
		}
		ct.Eventually(t, "the rows are gone", func() bool { return whispersFor(t, c, away) == 0 })
	})

	run("expire", func(t *testing.T) {
		caller, late := one.Login(t, "Caller"), two.Login(t, "Late")
		logOut(late)
		ct.Call(caller, whisper("Late", "stale"))
		c.Exec(t, `UPDATE lamina.whispers SET expires = now() WHERE receiver_id = $1`, late.ID)
		reaches(t, caller, two.Login(t, "Late"))
		c.Exec(t, `SELECT lamina.prune_chat(100)`)
		want(t, "rows", c.Int(t, `SELECT count(*) FROM lamina.whispers WHERE text = 'stale'`), 0)
	})

	// This subtest runs alone, because waitForCall would take a call of another one for its own.
	t.Run("reach a player who logs in while they are stored", func(t *testing.T) {
		caller, p := one.Login(t, "Slow"), two.Login(t, "Quick")
		logOut(p)
		release := hold(t, c, `SELECT FROM lamina.players WHERE name = 'Slow' FOR UPDATE`)
		req := whisper("Quick", "in between")
		seq := caller.Send(req)
		waitForCall(t, c, "transactionid")
		p = two.Login(t, "Quick")
		release()
		want(t, "kept", answer(t, caller, seq, req).Kept, true)
		hears(t, p, pb.Channel_WHISPER, "Slow", "in between")
	})

	for name, back := range map[string]func(*testing.T, *ct.Player) *ct.Player{
		"Afresh": func(t *testing.T, p *ct.Player) *ct.Player { return one.Login(t, p.Name) },
		"Moved":  func(_ *testing.T, p *ct.Player) *ct.Player { return one.Resume(p) },
	} {
		run("a dropped player gets them once: "+name, func(t *testing.T) {
			caller, p := one.Login(t, "To"+name), two.Login(t, name)
			dropAndWait(t, two, p)
			ct.Call(caller, whisper(name, "missed"))
			p = back(t, p)
			hears(t, p, pb.Channel_WHISPER, caller.Name, "missed")
			reaches(t, caller, p)
		})
	}
}

func TestWhispersOutliveAServer(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	ann, bob, cat := one.Login(t, "Ann"), two.Login(t, "Bob"), two.Login(t, "Cat")
	reaches(t, ann, bob)
	logOut(cat)
	ct.Call(ann, whisper("Cat", "under way"))
	release := hold(t, c, `SELECT FROM lamina.whispers FOR UPDATE`) // the server dies before it deletes the row
	two.Login(t, "Cat")

	two.Kill()
	release()
	want(t, "kept", ct.Call(ann, whisper("Bob", "still there?")).Kept, true)
	hears(t, one.Resume(bob), pb.Channel_WHISPER, "Ann", "still there?")
	hears(t, one.Login(t, "Cat"), pb.Channel_WHISPER, "Ann", "under way")
}
