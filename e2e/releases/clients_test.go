package releases

import (
	"testing"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
)

func TestOldClientsAreTurnedAway(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"clients.min_version=1.2", "user.shards=2"}})
	one, two := c.Servers[0], c.Servers[1]
	dial := func(s *ct.Member, version string) (*client.Client, error) {
		conn, err := client.Dial(t.Context(), s.Addr, client.Options{Version: version})
		if err == nil {
			t.Cleanup(conn.Close)
		}
		return conn, err
	}
	refusal := func(s *ct.Member, version string) string {
		_, err := dial(s, version)
		if why := packets.RefusalOf(err); why != nil {
			return why.Error()
		}
		return ""
	}
	for _, old := range []string{"", "latest", "1.1.9", "1.2-beta"} {
		want(t, "the client "+old, refusal(one, old), "VERSION_MISMATCH: This version of the game is out of date. Please update it to 1.2 or later.")
	}
	var players []*client.Client
	for name, version := range map[string]string{"Ann": "1.9", "Bob": "1.9"} { // one on each shard
		p, err := dial(one, version)
		if err == nil {
			_, err = p.Login(t.Context(), ct.LoginRequest(name))
		}
		if err != nil {
			t.Fatal(err)
		}
		players = append(players, p)
	}

	_, err := c.Center.TryEval(`clients.require(1.10)`)
	contains(t, "the refusal of a number", err, "a version in quotes")
	c.Center.Eval(t, `clients.require("1.10", "Bitte aktualisieren.")`)
	ct.Eventually(t, "the new minimum holds", func() bool { return refusal(one, "1.9") != "" && refusal(two, "1.9") != "" })
	two.Restart()
	want(t, "after a restart", refusal(two, "1.9"), "VERSION_MISMATCH: Bitte aktualisieren.")
	want(t, "a new client", refusal(two, "1.10.0"), "")

	for _, p := range players {
		ack, err := client.Call(t.Context(), p, &pb.CLGS_ECHO_REQ{Payload: []byte("version")})
		if err != nil {
			t.Fatal(err)
		}
		want(t, "what a handler sees of a client that was connected", string(ack.Payload), "1.9 false")
	}
	contains(t, "the log", one.Log(), `"client_version":"1.9"`)
	want(t, "players.inspect", two.Eval(t, `players.inspect("Ann").login.client_version`), "1.9")
	want(t, "clients.versions", two.Eval(t, `local v = clients.versions() print(#v, v[1].version, v[1].players)`), "1\t1.9\t2")
	contains(t, "the metrics", one.Page("/metrics"), `lamina_build_info{build="v2-test",`)

	two.Eval(t, `clients.require(nil)`)
	want(t, "a client above the setting's minimum", refusal(two, "1.9"), "")
	contains(t, "the refusal of one below it", refusal(two, "1.1"), "VERSION_MISMATCH")
}

func TestAResumeKeepsTheVersionUnderTheFakeClock(t *testing.T) {
	t.Parallel()
	s := ct.StartLocal(t, ct.Options{})
	want(t, "the version", ask(s.Resume(s.LoginWithVersion("Ann", "1.2")), "version"), "1.2 false")
}
