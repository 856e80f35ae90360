package e2e

import (
	"fmt"
	"strings"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// failsWith checks that Lua ends with an error that holds every one of the causes.
func failsWith(t *testing.T, m *ct.Member, code string, causes ...string) {
	t.Helper()
	_, err := m.TryEval(code)
	for _, cause := range causes {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s on %s gave %v, want %q", code, m.ID, err, cause)
		}
	}
}

// column returns a Lua expression of each row r of a list, with spaces between.
func column(t *testing.T, m *ct.Member, list, expression string) string {
	t.Helper()
	return strings.ReplaceAll(m.Eval(t, fmt.Sprintf(`for _, r in ipairs(%s) do print(%s) end`, list, expression)), "\n", " ")
}

func TestCommandsFromAnyMember(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"limits.idle_timeout=5m"}}) // its players are silent for long
	one, two, center := c.Servers[0], c.Servers[1], c.Center
	ann, joanna, ming := one.Login(t, "Anna"), two.Login(t, "Joanna"), two.Login(t, "王小明")
	ct.Call(one.Login(t, "Hannah"), &pb.CLGS_LOGOUT_REQ{})
	party := formParty(ann, joanna)
	invite(ann, ming)
	move(ann, 3, 4)
	want(t, "position", position(ann), [2]int32{3, 4})
	c.Exec(t, `SELECT lamina.create_account('Bot' || i, 'bot' || i, '', '') FROM generate_series(1, 60) i`)

	for _, m := range []*ct.Member{two, center} {
		want(t, "found", column(t, m, `players.find("ANN")`, `r.name .. ":" .. (r.server or r.state)`), "Anna:server-1 Hannah:offline Joanna:server-2")
		want(t, "in any script", column(t, m, `players.find("小明")`, `r.name`), ming.Name)
		want(t, "by id", column(t, m, fmt.Sprintf(`players.find("%d")`, ming.ID), `r.name`), ming.Name)
		want(t, "bounded, and no pattern", m.Eval(t, `print(#players.find("ot") .. " " .. #players.find("%"))`), "50 0")
		want(t, "a named server's", column(t, m, `players.list("server-2")`, `r.name`), "Joanna 王小明")
		want(t, "its figures", m.Eval(t, `print(server.stats("server-2").online)`), "2")
		want(t, "inspected", m.Eval(t, `local p = players.inspect("anna")
			print(table.concat({p.state, p.login.server, p.login.address, p.login.transport, p.party.leader, p.features["e2e.spot"].y}, " "))`),
			"online server-1 127.0.0.1 tcp Anna 4")
	}
	for code, cause := range map[string]string{
		`players.kick("Joana")`:              `did you mean "Joanna"`,
		`players.ban("Yoanna", "1h")`:        `did you mean "Joanna"`,
		`players.unban("Hanah")`:             `did you mean "Hannah"`,
		`players.mute("Hanah")`:              `did you mean "Hannah"`,
		`server.shutdown("0s", "server-2")`:  "is a node's id",
		`cluster.shutdown("0s", "server-2")`: "is a node's id",
		`players.inspect("Zebedee")`:         `no player is named "Zebedee"`,
		`players.move("Hannah", "server-2")`: "not online",
		`players.find(" ")`:                  "part of a name",
		`cluster.drain("sever-2")`:           `did you mean "server-2"`,
		`cluster.drain("center-1")`:          "is a center",
		`parties.disband(99)`:                "no party",
		`server.shutdown("-1s")`:             "the delay",
		`server.shutdown("0s", nil, "")`:     "no live server",
	} {
		failsWith(t, center, code, cause)
	}
	want(t, "a center lists all", column(t, center, `players.list()`, `r.name`), "Anna Joanna 王小明")
	want(t, "only what features offer", center.Eval(t, `for name in pairs(players.inspect("Anna").features) do print(name) end`), "e2e.spot")

	release := hold(t, c, `SELECT FROM game.profiles FOR UPDATE`)
	ann.Send(heal(1), heal(1), heal(1))
	ct.Eventually(t, "the mailbox shows", func() bool {
		return center.Eval(t, `local l = players.inspect("Anna").login; print(l.mailbox .. " " .. tostring(l.parked_in))`) == "2 "+heal(1).PacketInfo().Name
	})
	release()

	want(t, "parties", column(t, center, `parties.list()`, `r.id .. " " .. r.leader .. " " .. #r.members`), fmt.Sprint(party, " Anna 2"))
	want(t, "a party", two.Eval(t, `local p = parties.inspect(parties.list()[1].id); print(p.members[2].server .. " " .. p.invited[1])`), "server-2 王小明")
	center.Eval(t, `parties.disband(parties.list()[1].id)`)
	for _, p := range []*ct.Player{ann, joanna} {
		ct.PushWhere(p, func(roster *pb.GSCL_PARTY_NOT) bool { return roster.PartyId == 0 })
	}

	center.Eval(t, `chat.announce("from the center"); players.move("Anna", "server-2"); players.ban("Joanna", nil, "spam")`)
	hears(t, ming, pb.Channel_WORLD, "", "from the center")
	want(t, "redirect", ct.Push[pb.GSCL_REDIRECT_NOT](ann).Addrs[0], two.Addr)
	want(t, "goodbye", joanna.Closed(packets.Banned), "spam")
	want(t, "bans", column(t, one, `players.bans()`, `r.name .. " " .. r.banned_until .. " " .. r.ban_reason`), "Joanna for good spam")
	want(t, "unbanned", center.Eval(t, `players.unban("Joanna"); print(#players.bans())`), "0")
	one.Eval(t, `flags.set("rate", 2)`)
	want(t, "a flag on the center", center.Eval(t, `print(flags.get("rate"))`), "2")
}

func TestKickAfterCrash(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	ann := two.Login(t, "Ann")
	two.Kill()
	failsWith(t, one, `players.kick("Ann")`, "not online", "token has been revoked")
	ct.Eventually(t, "the crash is noticed", func() bool { return one.Metric("lamina_servers") == 1 })
	failsWith(t, c.Center, `players.kick("Ann")`, "not online", "token has been revoked")
	two.Restart()
	failsWith(t, one, `players.kick("Ann")`, "Ann is not online; its resume token has been revoked")
	want(t, "found", column(t, one, `players.find("Ann")`, `r.state`), "offline")
	tokenIsDead(t, c, ann)
}

// With the database down the center loses its lease, so this is a standby's console too.
func TestCommandsWithoutDatabase(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{Set: []string{"center.lease=1s"}})
	one, two, center := c.Servers[0], c.Servers[1], c.Center
	proxy := behindProxy(t, c, one, two, center)
	c.Start()
	ann, bob := one.Login(t, "Ann"), two.Login(t, "Bob")
	center.Eval(t, `flags.set("rate", 2)`)
	proxy.SetDown(true)
	ct.Eventually(t, "the center stands by", func() bool { return center.Metric("lamina_center_term") == 0 })

	want(t, "the list", column(t, center, `players.list()`, `r.name`), "Ann Bob")
	want(t, "inspected", center.Eval(t, `local p = players.inspect("Bob"); print(p.login.server .. " " .. #p.missing)`), "server-2 1")
	want(t, "a flag", center.Eval(t, `print(flags.get("rate"))`), "2")
	failsWith(t, center, `players.find("Ann")`, packets.Unavailable)
	center.Eval(t, `players.kick("Bob"); server.shutdown("1h", nil, "server-1"); cluster.drain("server-2")`)
	bob.Closed(packets.Kicked)
	hears(t, ann, pb.Channel_WORLD, "", "This server shuts down in 1 hour.")
	ct.Eventually(t, "server-2 has left off being active", func() bool { return center.Eval(t, `print(cluster.plan()[3].state)`) != "active" })
}

func TestTimedShutdown(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 3, Set: []string{"server.stop_timeout=4s"}})
	one, two, three := c.Servers[0], c.Servers[1], c.Servers[2]
	ann, bob := one.Login(t, "Ann"), two.Login(t, "Bob")
	failsWith(t, c.Center, `server.shutdown("0s")`, "is a center")

	one.Eval(t, `server.shutdown("5m", "a new release")`)
	hears(t, ann, pb.Channel_WORLD, "", "This server shuts down in 5 minutes: a new release")
	want(t, "counting", two.Eval(t, `print(server.stats("server-1").shutdown_in_seconds > 0)`), "true")
	want(t, "cancelled", column(t, c.Center, `cluster.cancel_shutdown()`, `r`), "server-1")
	hears(t, ann, pb.Channel_WORLD, "", "The shutdown is cancelled.")
	want(t, "nothing to cancel", one.Eval(t, `print(server.cancel_shutdown())`), "false")

	one.Eval(t, `server.shutdown("0s", nil, "server-3")`)
	want(t, "exit status", three.Wait(), 0)
	c.WaitReady()

	want(t, "told", column(t, c.Center, `cluster.shutdown("6s", "the end")`, `r`), "server-1 server-2")
	for _, p := range []*ct.Player{ann, bob} { // Bob has heard nothing of the other servers
		hears(t, p, pb.Channel_WORLD, "", "This server shuts down in 6 seconds: the end")
		hears(t, p, pb.Channel_WORLD, "", "This server shuts down in 5 seconds: the end")
	}
	ann.Closed(packets.ShuttingDown)
	want(t, "exit statuses", [2]int{one.Wait(), two.Wait()}, [2]int{})
	want(t, "players not let go", c.Int(t, `SELECT count(server_id) FROM lamina.logins`), 0)
}
