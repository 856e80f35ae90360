package promises

import (
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/cutproxy"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// pushAnswersOut makes so many large answers, with and without writes, that the server keeps none of the earlier ones.
func pushAnswersOut(p *ct.Player) {
	for range 4 {
		run(p, "pad 40000")
		run(p, "pad 40000; write refused")
		run(p, "ask server-1: pad 40000")
	}
}

func TestADifferentRequestUnderAUsedSeqIsRefused(t *testing.T) {
	s, ann := local(t)
	run(ann, "write pay 1")
	seq := ann.Seq
	want(t, "while the answer is kept", resend(ann, seq, "write pay 1000000000; write prize"), "SEQ_REUSED")
	want(t, "the request itself", resend(ann, seq, "write pay 1"), "pay 1")

	pushAnswersOut(ann)
	want(t, "once the answer is gone", resend(ann, seq, "write pay 1000000000; write prize"), packets.StaleSeq)

	ann.Drop()
	s.Advance(time.Minute) // the server forgets the player, so only the receipts are left
	ann = s.Resume(ann)
	want(t, "from the receipts", resend(ann, seq, "write pay 1000000000; write prize"), "SEQ_REUSED")
	want(t, "one that would write nothing", resend(ann, seq, "count"), "SEQ_REUSED")
	want(t, "the count, as none of those has run", run(ann, "count"), "1")
	want(t, "the request itself, from the receipts", resend(ann, seq, "write pay 1"), "pay 1")
	want(t, "stored", journal(t, s.Database), "pay 1")
}

func TestARequestNeverRunsTwiceOnOneServer(t *testing.T) {
	_, ann := local(t)
	run(ann, "count")
	seq := ann.Seq
	pushAnswersOut(ann)
	want(t, "the resend", resend(ann, seq, "count"), packets.StaleSeq)
	want(t, "the count", run(ann, "count"), "2")
}

func TestDeferredWritesAreAllMadeInOrderWithTheirValuesAtTheCall(t *testing.T) {
	s, ann := local(t)
	run(ann, "later item 1; later item 2")
	run(ann, "write awaited; later item 3")
	run(ann, "ask server-1: write asked")
	run(ann, "later item 4")
	s.Advance(6 * time.Second)
	want(t, "stored", journal(t, s.Database), "item 1, item 2, awaited, item 3, asked, item 4")
}

func TestADeferredWriteOfAResentRequestIsMadeOnce(t *testing.T) {
	s, ann := local(t)
	run(ann, "later add 1; count")
	ann.Drop()
	s.Advance(time.Minute)
	ann = s.Resume(ann)
	want(t, "the resend", resend(ann, ann.Seq, "later add 1; count"), "1")
	s.Advance(6 * time.Second)
	want(t, "stored", journal(t, s.Database), "add 1")
}

func TestAPlainRefusalMeansThatNothingWasStored(t *testing.T) {
	s, ann := local(t)
	for text, code := range map[string]string{
		"fail":                        "FAILED",
		"write refused":               "REFUSED",
		"burn 1; fail":                "FAILED",
		"ask server-1: write refused": "REFUSED",

		"write x; fail":               packets.OutcomeUnknown,
		"later x; write refused":      packets.OutcomeUnknown,
		"write x; write refused":      packets.OutcomeUnknown,
		"ask server-1: write x; fail": packets.OutcomeUnknown,
		"ask server-1; fail: write x": packets.OutcomeUnknown,
	} {
		before := journal(t, s.Database)
		want(t, text, run(ann, text), code)
		want(t, text+" has stored something", journal(t, s.Database) != before, code == packets.OutcomeUnknown)
	}
}

func TestRetryMakesEachWriteOnce(t *testing.T) {
	s, ann := local(t)
	run(ann, "twice: write player")
	run(ann, "tell server-1: twice: write nobody")
	s.Advance(time.Second)
	run(ann, "tell server-1: twice: ask server-1: write asked")
	s.Advance(time.Second)
	run(ann, "twice: later put off; later put off")
	run(ann, "twice: write first; write ?")
	want(t, "a different write in the place of a stored one", run(ann, "twice: write was ?"), packets.OutcomeUnknown)
	want(t, "stored", journal(t, s.Database), "player, nobody, asked, put off, put off, first, accepted, was refused")
}

func TestWritesAtAnyNumberOfHopsHaveTheirOwnKeys(t *testing.T) {
	s, ann := local(t)
	// Each hop asks twice, so the writes of the last differ only in the path that led there.
	run(ann, strings.Repeat("ask server-1; ask server-1: ", 5)+"write leaf")
	want(t, "writes", s.Int(t, `SELECT count(*) FROM game.journal`), 32)
}

func TestAnAnswerThatIsTooLargeForTheClusterFailsOnOneServerToo(t *testing.T) {
	_, ann := local(t)
	_, err := ct.Try(ann, script("ask server-1: pad 1100000"))
	if packets.CodeOf(err) != packets.Internal || !strings.Contains(err.Error(), "larger than") {
		t.Errorf("got %v", err)
	}
}

func TestAResendAfterACrashDrawsTheSameNumbers(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	ann := c.Servers[0].Login(t, "Ann")
	first, second := run(ann, "roll"), run(ann, "roll")
	c.Servers[0].Kill()
	ann = c.Servers[1].Resume(ann)
	want(t, "the answer to the resend", resend(ann, ann.Seq, "roll"), second)
	want(t, "two requests roll alike", first == second, false)
	want(t, "stored", journal(t, c.Database), first+", "+second)
}

func TestALiveOwnerGetsTimeToSave(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"server.stop_timeout=5s"}})
	one, two := c.Servers[0], c.Servers[1]
	run(one.Login(t, "Ann"), "leave: sleep 3000; write saved")
	ann := two.Login(t, "Ann")
	want(t, "stored before the next login", journal(t, c.Database), "saved")

	run(ann, "leave: sleep 6000; write too late")
	one.Login(t, "Ann")
	ct.Eventually(t, "the lost save is counted", func() bool { return two.Metric("lamina_lost_saves_total") == 1 })
	log := two.Log()
	want(t, "the log names the player and the feature", strings.Contains(log, `"name":"Ann"`) && strings.Contains(log, "promises.actor"), true)
}

func TestEachDeferredWriteThatANewOwnerCutsOffIsCounted(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"server.stop_timeout=2s"}})
	one, two := c.Servers[0], c.Servers[1]
	run(one.Login(t, "Ann"), "leave: sleep 4000; later first; later second; later third")
	two.Login(t, "Ann")
	ct.Eventually(t, "the lost saves are counted", func() bool { return one.Metric("lamina_lost_saves_total") == 3 })
}

func TestNoWriteOvertakesADeferredOneThatTheDatabaseHasMissed(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{Servers: 2})
	proxy := behindProxy(t, c, c.Servers[0])
	c.Start()
	ann := c.Servers[0].Login(t, "Ann")

	proxy.SetDown(true)
	ct.Eventually(t, "the server finds the database away", func() bool { return c.Servers[0].Metric("lamina_db_up") == 0 })
	run(ann, "later first")
	want(t, "a write on a server that has the database", run(ann, "ask server-2: write overtaking"), packets.Unavailable)
	want(t, "a request that needs no database", run(ann, "ask server-2: count"), "1")

	proxy.SetDown(false)
	c.WaitReady()
	ct.Eventually(t, "writes work again", func() bool { return run(ann, "ask server-2: write second") == "second" })
	want(t, "stored", journal(t, c.Database), "first, second")
}

func TestAnOutageDoesNotMakeOnLeaveRunAgain(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{Servers: 1, Set: []string{"account.linger=0s"}})
	proxy := behindProxy(t, c, c.Servers[0])
	c.Start()
	ann := c.Servers[0].Login(t, "Ann")
	run(ann, "leave: count; write first; write second; record")

	cut := proxy.CutOnce(cutproxy.AfterCommitForGood, "second")
	ann.Drop()
	<-cut
	ct.Eventually(t, "the write has ended in doubt", func() bool {
		return c.Servers[0].Metric(`lamina_db_calls_total{outcome="OUTCOME_UNKNOWN",packet="DB_NOTE_ACK"}`) > 0
	})
	proxy.SetDown(false)
	ct.Eventually(t, "the player has left", func() bool { return c.Int(t, `SELECT count(server_id) FROM lamina.logins`) == 0 })
	want(t, "stored", journal(t, c.Database), "first, second, count 1")
}

func behindProxy(t *testing.T, c *ct.Cluster, m *ct.Member) *cutproxy.Proxy {
	proxy, err := cutproxy.Start(c.DatabaseURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Close)
	m.Set("database.url=" + proxy.URL())
	return proxy
}

func TestAZoneThatDiesAfterItsCommitIsNoPlainRefusal(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{})
	links := map[*ct.Member]*ct.Wire{}
	for _, m := range c.Servers {
		links[m] = ct.NewWire(t, c.NATS[0])
		m.Set("cluster.urls=nats://" + links[m].Addr)
	}
	c.Start()
	inZone := func(text string) *zoneReq {
		req := new(zoneReq)
		req.Text = text
		return req
	}
	var players []*ct.Player
	for _, m := range c.Servers {
		p := m.Login(t, "On"+strings.ReplaceAll(m.ID, "-", ""))
		ct.Call(p, &pb.CLGS_WORLD_ENTER_REQ{})
		ct.Eventually(t, "the zone runs", func() bool { return result(ct.Try(p, inZone("count"))) == "1" })
		players = append(players, p)
	}
	authority, other, p := c.Servers[0], c.Servers[1], players[1]
	if result(ct.Try(p, inZone("where"))) != authority.ID {
		authority, other, p = other, authority, players[0]
	}

	links[other].Mute() // so nothing that the authority says before it dies arrives
	req := inZone("write loot")
	seq := p.Send(req)
	ct.Eventually(t, "the write is committed", func() bool { return c.Int(t, `SELECT count(*) FROM game.journal`) == 1 })
	authority.Kill()
	links[other].Mend()
	if got := result(ct.Answer(p, seq, req)); got != packets.OutcomeUnknown && got != "loot" {
		t.Errorf("the write is stored, and the answer is %s", got)
	}
}

func TestAnAskWhoseServerDiesAfterItsCommitReloadsTheFeature(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	ann := c.Servers[0].Login(t, "Ann")
	run(ann, "count")
	want(t, "a refusal", run(ann, "ask server-2: fail"), "FAILED")
	want(t, "the count, which a refusal leaves in memory", run(ann, "count"), "2")

	req := script("ask server-2: write loot; sleep 60000")
	seq := ann.Send(req)
	ct.Eventually(t, "the write is committed", func() bool { return c.Int(t, `SELECT count(*) FROM game.journal`) == 1 })
	c.Servers[1].Kill()
	want(t, "the answer", result(ct.Answer(ann, seq, req)), packets.OutcomeUnknown)
	want(t, "the count, once the feature is loaded again", run(ann, "count"), "1")
}
