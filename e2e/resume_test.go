package e2e

import (
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func resumeWith(token []byte) *pb.CLGS_RESUME_REQ { return &pb.CLGS_RESUME_REQ{ResumeToken: token} }

func TestResumeTokens(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	a, b := c.Servers[0], c.Servers[1]
	run := sharing(t)

	run("a lingering player keeps its party and its pushes", func(t *testing.T) {
		p, friend := a.Login(t, "Dropper"), b.Login(t, "Stayer")
		formParty(p, friend)
		seen := p.LastPush
		p.Drop()
		ct.Call(friend, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_PARTY, Text: "still there?"})
		p = a.Resume(p)
		want(t, "complete", p.Complete, true)
		hears(t, p, pb.Channel_PARTY, "Stayer", "still there?")
		want(t, "the push's number", p.LastPush, seen+1)
	})

	run("a missed answer strands nobody", func(t *testing.T) {
		p := a.Login(t, "Unlucky")
		for _, server := range []*ct.Member{a, a, b, b} {
			server.Resume(p).Drop() // each new token is lost
		}
		next := b.Resume(p)
		profile(b.Resume(next))
		for _, server := range c.Servers {
			ct.Refused(server.Connect(t), packets.BadCredentials, resumeWith(p.Token))
		}
	})

	run("a token dies at a logout and at a new login", func(t *testing.T) {
		first := a.Login(t, "Twice")
		second := a.Login(t, "Twice")
		ct.Refused(a.Connect(t), packets.BadCredentials, resumeWith(first.Token))
		ct.Call(second, &pb.CLGS_LOGOUT_REQ{})
		for _, server := range c.Servers {
			ct.Refused(server.Connect(t), packets.BadCredentials, resumeWith(second.Token))
		}
	})

	run("a token is stored hashed, and one for another player is no use", func(t *testing.T) {
		p, other := a.Login(t, "Hashed"), a.Login(t, "Victim")
		want(t, "rows with its hash", c.Int(t, `SELECT count(*) FROM lamina.logins WHERE token_hash = sha256($1)`, p.Token), 1)
		ct.Refused(a.Connect(t), packets.BadCredentials, resumeWith(append(other.Token[:8:8], p.Token[8:]...)))
		profile(other)
	})
}

func TestATokenLivesWithTheStayAndThenExpires(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 1, Set: []string{"account.resume_ttl=3s", "account.linger=0s"}})
	server := c.Servers[0]
	p := server.Login(t, "Patient")
	ct.Eventually(t, "the first lifetime has passed", func() bool {
		return c.Int(t, `SELECT count(*) FROM lamina.players WHERE created_at < now() - interval '3s'`) == 1
	})
	p = server.Resume(p)
	p.Drop()
	ct.Eventually(t, "the token expires", func() bool {
		return c.Int(t, `SELECT count(*) FROM lamina.logins WHERE server_id IS NULL AND token_expires < now()`) == 1
	})
	ct.Refused(server.Connect(t), packets.BadCredentials, resumeWith(p.Token))
}
