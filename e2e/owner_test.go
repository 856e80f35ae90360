package e2e

import (
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestLoadOvertakesSave(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"user.write_behind=1h"}})
	one := c.Servers[0]
	ann := one.Login(t, "Ann")
	one.Login(t, "Bob")
	slowDown(t, c, "game.holdings", 0.2)
	slowDown(t, c, "game.profiles", 0.4)

	for i, server := range c.Servers {
		step := int32(i + 1)
		move(ann, step, -step)
		old, seq := ann, ann.Send(gift("Bob", 100))
		waitForCall(t, c, "PgSleep")
		ann = server.Login(t, "Ann")
		want(t, "position", position(ann), [2]int32{step, -step})
		want(t, "gold", profile(ann).Gold, 1000-100*int64(step))
		answer(t, old, seq, gift("Bob", 100))
		old.Closed(packets.Replaced)
	}
}

func TestGhostAfterCrash(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"user.write_behind=100ms"}})
	one, two := c.Servers[0], c.Servers[1]
	ann, bob, cat := one.Login(t, "Ann"), one.Login(t, "Bob"), two.Login(t, "Cat")
	reaches(t, cat, ann)
	move(ann, 7, 8)
	ct.Eventually(t, "the position is saved behind", func() bool { return c.Int(t, `SELECT max(x) FROM game.profiles`) == 7 })
	ct.Eventually(t, "the center counts three", func() bool { return c.Center.Metric("lamina_cluster_players") == 3 })
	ct.Call(bob, heal(5))

	one.Kill()
	bob = two.Resume(bob)
	want(t, "hp in the first outcome", answer(t, bob, bob.Resend(bob.Seq, heal(5)), heal(5)).Hp, 105)
	ct.Eventually(t, "Ann shows offline", func() bool { return outcome(ct.Try(cat, &pb.CLGS_PARTY_INVITE_REQ{Name: "Ann"})) == packets.NotFound })
	ct.Eventually(t, "the center counts two", func() bool { return c.Center.Metric("lamina_cluster_players") == 2 })

	one.Restart()
	ct.Refused(cat, packets.NotFound, &pb.CLGS_PARTY_INVITE_REQ{Name: "Ann"})
	ann = two.Login(t, "Ann")
	want(t, "position", position(ann), [2]int32{7, 8})
	reaches(t, cat, ann)
}

func TestFrozenOwnerCannotWrite(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"user.write_behind=1h"}})
	one, two := c.Servers[0], c.Servers[1]
	old, friend := one.Login(t, "Ann"), one.Login(t, "Bob")
	move(old, 1, 1)

	one.Freeze()
	ann := two.Login(t, "Ann")
	seq := old.Send(gift("Bob", 1000))
	one.Thaw()
	if _, err := ct.Answer(old, seq, gift("Bob", 1000)); err == nil {
		t.Error("the old owner acknowledged a write")
	}
	old.Closed(packets.Replaced)
	c.WaitReady()
	reaches(t, friend, ann)

	want(t, "exit status", one.Terminate(), 0) // so it has tried every save
	want(t, "gold", profile(ann).Gold, 1000)
	want(t, "the stored position", c.Int(t, `SELECT x FROM game.profiles WHERE player_id = $1`, ann.ID), 0)
	want(t, "players of the new owner", c.Int(t, `SELECT count(*) FROM lamina.logins WHERE server_id = $1`, two.ID), 1)
}

func TestFrozenLockHolder(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	ann, bob := one.Login(t, "Ann"), two.Login(t, "Bob")

	// The gift has locked both purses by the time that it waits for the ledger.
	release := hold(t, c, `LOCK game.ledger`)
	seq := ann.Send(gift("Bob", 100))
	ct.Eventually(t, "the gift holds its locks and waits", func() bool {
		return c.Int(t, `SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock' AND query_start < now() - interval '500 ms'`) > 0
	})
	one.Freeze()
	release()
	want(t, "purses that are free", c.Int(t, `SELECT count(*) FROM (SELECT FROM game.holdings FOR UPDATE SKIP LOCKED) free`), 0)
	ct.Eventually(t, "Bob can spend his gold", func() bool { return outcome(ct.Try(bob, gift("Ann", 1))) == "" })

	one.Thaw()
	_, err := ct.Answer(ann, seq, gift("Bob", 100))
	if gold := profile(ann).Gold; err == nil {
		want(t, "gold after an acknowledged gift", gold, 901)
	} else {
		want(t, "the refusal", packets.CodeOf(err), packets.Unavailable)
		want(t, "gold after a refused gift", gold, 1001)
	}
}

func TestAResumeThatArrivesLateDoesNotEndTheLogin(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	ann := one.Login(t, "Ann")
	for _, late := range []*ct.Member{one, two} {
		// The client has given up on one attempt, and has succeeded with the next.
		playing := two.Resume(ann)
		abandoned := late.Resume(ann)
		playing.Closed(packets.Unavailable)
		ann = two.Resume(playing)
		abandoned.Closed(packets.Replaced)
	}
	want(t, "hp", ct.Call(ann, heal(1)).Hp, 101)
}
