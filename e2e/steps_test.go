package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/internal/harness/cutproxy"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// Steps that tests of several topics take.

func profile(p *ct.Player) *gamepb.GSCL_PROFILE_ACK { return ct.Call(p, &gamepb.CLGS_PROFILE_REQ{}) }

func gift(to string, amount int64) *gamepb.CLGS_SEND_GOLD_REQ {
	return &gamepb.CLGS_SEND_GOLD_REQ{To: to, Amount: amount}
}

func buy(item string, count int64) *gamepb.CLGS_BUY_REQ {
	return &gamepb.CLGS_BUY_REQ{Item: item, Count: count}
}

// move returns once the server has the new position in memory.
func move(p *ct.Player, x, y int32) {
	p.Send(stepTo(x, y))
	ct.Call(p, &pb.CLGS_PING_REQ{})
}

func position(p *ct.Player) [2]int32 {
	at := ct.Call(p, new(positionReq))
	return [2]int32{int32(at.X), int32(at.Y)}
}

// answer waits for the answer to a request that must succeed.
func answer[A packets.Packet](t *testing.T, p *ct.Player, seq uint32, req packets.Request[A]) A {
	t.Helper()
	ack, err := ct.Answer(p, seq, req)
	if err != nil {
		t.Fatalf("%s: %s under seq %d: %v", p.Name, req.PacketInfo().Name, seq, err)
	}
	return ack
}

// outcome returns the code of a refusal, "" for a success, or else the error's text.
func outcome[A any](_ A, err error) string {
	if err == nil || packets.RefusalOf(err) != nil {
		return packets.CodeOf(err)
	}
	return err.Error()
}

func whisper(to, text string) *pb.CLGS_CHAT_REQ {
	return &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WHISPER, To: to, Text: text}
}

// hears checks the next message that p gets in a channel.
func hears(t *testing.T, p *ct.Player, channel pb.Channel, from, text string) {
	t.Helper()
	said := ct.PushWhere(p, func(said *pb.GSCL_CHAT_NOT) bool {
		// The whisper of reaches is acknowledged late, so it may come again after a crash or a new login.
		repeat := said.Kept && said.Text != text && strings.HasPrefix(said.Text, "message ")
		return said.Channel == channel && !repeat
	})
	want(t, p.Name+" hears", said.From+": "+said.Text, from+": "+text)
}

// reaches checks that a whisper gets from one player to another.
func reaches(t *testing.T, from, to *ct.Player) {
	t.Helper()
	text := fmt.Sprint("message ", from.Seq)
	ct.Call(from, whisper(to.Name, text))
	hears(t, to, pb.Channel_WHISPER, from.Name, text)
}

// invite returns the id of the party that the invitation is to.
func invite(from, to *ct.Player) int64 {
	ct.Call(from, &pb.CLGS_PARTY_INVITE_REQ{Name: to.Name})
	return ct.PushWhere(to, func(i *pb.GSCL_PARTY_INVITE_NOT) bool { return i.From == from.Name }).PartyId
}

// formParty makes a party that the first player leads, and that all have been shown.
func formParty(players ...*ct.Player) (id int64) {
	for _, p := range players[1:] {
		id = invite(players[0], p)
		ct.Call(p, &pb.CLGS_PARTY_JOIN_REQ{PartyId: id})
	}
	allSee(players[0], players...)
	return id
}

// allSee waits until each member has been shown this roster.
func allSee(leader *ct.Player, members ...*ct.Player) {
	for _, p := range members {
		sees(p, leader, members...)
	}
}

func sees(p, leader *ct.Player, members ...*ct.Player) {
	ct.PushWhere(p, func(roster *pb.GSCL_PARTY_NOT) bool {
		return roster.Leader == leader.Name &&
			slices.EqualFunc(roster.Members, members, func(name string, m *ct.Player) bool { return name == m.Name })
	})
}

// behindProxy puts a proxy between the database and members that have not started.
func behindProxy(t *testing.T, c *ct.Cluster, members ...*ct.Member) *cutproxy.Proxy {
	t.Helper()
	proxy, err := cutproxy.Start(c.DatabaseURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Close)
	for _, m := range members {
		m.Set("database.url=" + proxy.URL())
	}
	return proxy
}

// slowDown makes each update of a row of the table take longer.
func slowDown(t *testing.T, c *ct.Cluster, table string, seconds float64) {
	t.Helper()
	c.Exec(t, fmt.Sprintf(`
		CREATE OR REPLACE FUNCTION public.dawdle() RETURNS trigger LANGUAGE plpgsql AS
		'BEGIN PERFORM pg_sleep(TG_ARGV[0]::float8); RETURN NEW; END';
		CREATE TRIGGER dawdle BEFORE UPDATE ON %s FOR EACH ROW EXECUTE FUNCTION public.dawdle('%g')`,
		table, seconds))
}

// waitForCall waits until a call in the database waits for the given event. It cannot tell whose
// call that is, so no parallel subtest may use the cluster meanwhile.
func waitForCall(t *testing.T, c *ct.Cluster, event string) {
	t.Helper()
	db := c.DB(t)
	ct.Eventually(t, "a call waits for "+event, func() (found bool) {
		err := db.QueryRow(t.Context(),
			`SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND $1 IN (wait_event, wait_event_type)`,
			event).Scan(&found)
		return err == nil && found
	})
}

// hold runs SQL in a transaction, which keeps its locks until it is released.
func hold(t *testing.T, c *ct.Cluster, sql string) (release func()) {
	t.Helper()
	db := c.DB(t)
	if _, err := db.Exec(t.Context(), "BEGIN; "+sql); err != nil {
		t.Fatal(err)
	}
	return func() { _ = db.Close(t.Context()) }
}
