package e2e

import (
	"fmt"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// onEitherNATS runs a test on the centers' own NATS servers, and on external ones.
// The cluster has two centers, and has not started.
func onEitherNATS(t *testing.T, options ct.Options, test func(t *testing.T, c *ct.Cluster, external bool)) {
	t.Parallel()
	for name, external := range map[string]bool{"embedded": false, "external": true} {
		sharing(t)(name, func(t *testing.T) {
			options := options
			options.Centers, options.ExternalNATS = 2, external
			test(t, ct.New(t, options), external)
		})
	}
}

// startInOrder starts a cluster whose first center leads.
func startInOrder(c *ct.Cluster) (leader, standby *ct.Member) {
	c.Center.Start()
	c.Leader()
	c.Centers[1].Restart()
	for _, m := range c.Servers {
		m.Start()
	}
	c.WaitReady()
	return c.Center, c.Centers[1]
}

// A couple is a party of two, on different servers. They never reconnect, so each
// step that they take shows that they were not disconnected.
type couple struct{ ann, bob *ct.Player }

func newCouple(t *testing.T, c *ct.Cluster) couple {
	p := couple{c.Servers[0].Login(t, "Ann"), c.Servers[1].Login(t, "Bob")}
	formParty(p.ann, p.bob)
	return p
}

func (p couple) chat(t *testing.T) {
	t.Helper()
	reaches(t, p.ann, p.bob)
	for _, channel := range []pb.Channel{pb.Channel_WORLD, pb.Channel_PARTY} {
		text := fmt.Sprint("message ", p.bob.Seq)
		ct.Call(p.bob, &pb.CLGS_CHAT_REQ{Channel: channel, Text: text})
		hears(t, p.ann, channel, "Bob", text)
	}
}

// playOn checks that the leader has learned who is online, and has the party whole.
func (p couple) playOn(t *testing.T, leader *ct.Member) {
	t.Helper()
	countsPlayers(t, leader, 2)
	p.chat(t)
	ct.Call(p.ann, &pb.CLGS_PARTY_PROMOTE_REQ{Name: "Bob"})
	allSee(p.bob, p.ann, p.bob)
	ct.Call(p.bob, &pb.CLGS_PARTY_PROMOTE_REQ{Name: "Ann"})
	allSee(p.ann, p.ann, p.bob)
}

func countsPlayers(t *testing.T, leader *ct.Member, n float64) {
	t.Helper()
	ct.Eventually(t, fmt.Sprint(leader.ID, " counts ", n), func() bool { return leader.Metric("lamina_cluster_players") == n })
}

// takesOver waits for heir to lead, by when old must have stood down.
func takesOver(t *testing.T, heir, old *ct.Member) {
	t.Helper()
	ct.Eventually(t, heir.ID+" leads", func() bool { return heir.Term() > 0 })
	want(t, "the old leader's term", old.Term(), 0)
}

func TestLeaderKilled(t *testing.T) {
	onEitherNATS(t, ct.Options{}, func(t *testing.T, c *ct.Cluster, _ bool) {
		leader, standby := startInOrder(c)
		p, before := newCouple(t, c), leader.Term()
		leader.Kill()
		p.chat(t) // needs no leader
		want(t, "the term has risen", c.Leader().Term() > before, true)
		p.playOn(t, standby)

		leader.Restart()
		want(t, "the leader", c.Leader().ID, standby.ID)
	})
}

func TestLeaderFrozen(t *testing.T) {
	onEitherNATS(t, ct.Options{}, func(t *testing.T, c *ct.Cluster, _ bool) {
		leader, standby := startInOrder(c)
		p := newCouple(t, c)
		leader.Freeze()
		term := c.Leader().Term()
		p.playOn(t, standby)

		leader.Thaw()
		takesOver(t, standby, leader)
		c.WaitReady()
		p.playOn(t, standby)
		want(t, "the new leader's term", standby.Term(), term)
	})
}

func TestLeaderLosesTheDatabase(t *testing.T) {
	onEitherNATS(t, ct.Options{}, func(t *testing.T, c *ct.Cluster, _ bool) {
		own, others := behindProxy(t, c, c.Center), behindProxy(t, c, c.Centers[1], c.Servers[0], c.Servers[1])
		leader, standby := startInOrder(c)
		p := newCouple(t, c)
		own.SetDown(true)
		takesOver(t, standby, leader)
		p.playOn(t, standby)

		others.SetDown(true)
		ct.Eventually(t, "nobody leads", func() bool { return standby.Term() == 0 })
		p.chat(t)

		own.SetDown(false)
		others.SetDown(false)
		c.WaitReady()
		p.playOn(t, c.Leader())
	})
}

// wireRoutes leads the routes between two centers over one wire.
func wireRoutes(t *testing.T, c *ct.Cluster) *ct.Wire {
	wire := ct.NewWire(t, c.Center.Routes)
	c.Center.Set("center.peers=" + c.Center.Routes)
	c.Centers[1].Set("center.peers=" + wire.Addr)
	return wire
}

func TestLeaderLosesTheLink(t *testing.T) {
	onEitherNATS(t, ct.Options{}, func(t *testing.T, c *ct.Cluster, external bool) {
		var wire *ct.Wire
		if external {
			wire = ct.NewWire(t, c.NATS[0])
			c.Center.Set("cluster.urls=" + wire.Addr)
		} else { // its own link stays up, so only the lack of servers can tell it
			wire = wireRoutes(t, c)
			c.Servers[0].Set("cluster.urls=" + c.NATS[1])
			c.Servers[1].Set("cluster.urls=" + c.NATS[1])
		}
		leader, standby := startInOrder(c)
		p := newCouple(t, c)
		wire.Cut()
		p.chat(t)
		takesOver(t, standby, leader)
		term := standby.Term()
		p.playOn(t, standby)

		wire.Mend()
		c.WaitReady()
		want(t, "the new leader's term", standby.Term(), term)
	})
}

func TestServerFollowsTheLeaderAcrossCutRoutes(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{Centers: 2})
	routes, detour := wireRoutes(t, c), ct.NewWire(t, c.NATS[0])
	c.Servers[0].Set("cluster.urls=" + c.NATS[0])
	c.Servers[1].Set("cluster.urls=" + detour.Addr + "," + c.NATS[1])
	detour.Cut() // so that the server starts on the standby's side
	leader, _ := startInOrder(c)
	p, term := newCouple(t, c), leader.Term()

	detour.Mend()
	routes.Cut()
	ct.Eventually(t, "the cluster is split", func() bool { return !c.Servers[1].Ready() })
	ct.Eventually(t, "the server hears the leader again", c.Servers[1].Ready)
	p.playOn(t, leader)
	want(t, "the leader's term", leader.Term(), term)
}

func TestCentersRestartUnnoticed(t *testing.T) {
	onEitherNATS(t, ct.Options{Set: []string{"chat.per_second=0", "limits.requests_per_second=0"}}, func(t *testing.T, c *ct.Cluster, _ bool) {
		leader, standby := startInOrder(c)
		p := newCouple(t, c)
		for _, m := range []*ct.Member{standby, leader, standby} {
			m.Interrupt()
			for busy := true; busy; busy = !m.Ended() {
				p.chat(t)
				ct.Call(p.ann, &pb.CLGS_PARTY_PROMOTE_REQ{Name: "Bob"})
				ct.Call(p.bob, &pb.CLGS_PARTY_PROMOTE_REQ{Name: "Ann"})
			}
			p.chat(t)
			want(t, "exit status", m.Wait(), 0)
			m.Restart()
		}
		p.playOn(t, c.Leader())
	})
}

func TestPresenceAndRostersOutliveLostMessages(t *testing.T) {
	onEitherNATS(t, ct.Options{Set: []string{"account.linger=0s"}}, func(t *testing.T, c *ct.Cluster, _ bool) {
		far, wire := c.Servers[1], ct.NewWire(t, c.NATS[1])
		far.Set("cluster.urls=" + wire.Addr)
		leader, _ := startInOrder(c)
		p, cat := newCouple(t, c), far.Login(t, "Cat")
		countsPlayers(t, leader, 3)

		wire.Cut()
		ct.Call(p.ann, &pb.CLGS_PARTY_PROMOTE_REQ{Name: "Bob"})
		cat.Drop()
		far.Login(t, "Dan")
		far.Login(t, "Eve")
		countsPlayers(t, leader, 1) // by now the center has given up on sending the roster

		wire.Mend()
		allSee(p.bob, p.ann, p.bob)
		countsPlayers(t, leader, 4)
	})
}
