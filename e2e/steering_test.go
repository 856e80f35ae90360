package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// fails checks that code ends with an error that gives cause.
func fails(t *testing.T, m *ct.Member, code, cause string) {
	t.Helper()
	if _, err := m.TryEval(code); err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("%s gave %v, want %q", code, err, cause)
	}
}

func TestLiveLimits(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 1, Set: []string{"server.login_queue=0"}})
	server := c.Servers[0]
	ann := server.Login(t, "Ann")

	for code, cause := range map[string]string{
		`limits.set("mailbx", 1)`:            "the nearest is limits.mailbox",
		`limits.set("database.url", "x")`:    "no limit that can be changed",
		`limits.set("mailbox", 0)`:           "must be at least 1",
		`limits.set("mailbox", 1.5)`:         "whole number",
		`limits.set("login_timeout", 5)`:     "with a unit",
		`limits.set("frame_bytes", 2000000)`: "must not exceed limits.backlog_bytes",
		`log.level("loud")`:                  "must be one of",
	} {
		fails(t, server, code, cause)
	}

	server.Eval(t, `limits.set("capacity", 1)`)
	ct.Refused(server.Connect(t), packets.ServerFull, ct.LoginRequest("Bob"))
	server.Eval(t, `limits.set("server.capacity", 2)`)
	bob := server.Login(t, "Bob")
	want(t, "the list", server.Eval(t, `local l = limits.list()[1] print(l.key, l.value, l.at_start)`), "server.capacity\t2\t10000")

	// One request waits for a lock, one fills the mailbox, and the third has no room.
	server.Eval(t, `limits.set("mailbox", 1)`)
	locker := c.DB(t)
	if _, err := locker.Exec(t.Context(), "BEGIN; SELECT FROM game.profiles FOR UPDATE"); err != nil {
		t.Fatal(err)
	}
	second := ann.Send(heal(1), heal(1))
	ct.Refused(ann, packets.Busy, heal(1))
	contains(t, "parked turns", server.Eval(t, `for _, p in ipairs(server.parked()) do print(p.turn, p.player, p.waits_for, p.behind, p.waited_ms > 0) end`),
		"CLGS_HEAL_REQ\tAnn\tDB_UPDATE_HP_REQ\t1\ttrue")
	want(t, "unlocking", locker.Close(t.Context()), nil)
	_, err := ct.Answer(ann, second, heal(1))
	want(t, "the request that waited", err, nil)
	contains(t, "the slowest", server.Eval(t, `for _, s in ipairs(server.slowest(100)) do print(s.kind, s.name, s.count) end`),
		"handler\tCLGS_HEAL_REQ\t2", "procedure\tDB_UPDATE_HP_REQ\t2")

	ping := &pb.CLGS_PING_REQ{}
	server.Eval(t, `limits.set("requests_per_second", 1)`)
	_, err = ct.Answer(ann, ann.Send(slices.Repeat([]packets.Packet{ping}, 5)...), ping)
	want(t, "the fifth ping of a burst", packets.CodeOf(err), packets.RateLimited)
	server.Eval(t, `limits.set("requests_per_second", 1e6) limits.set("frame_bytes", 256)`)
	ct.Call(ann, ping)
	bob.Send(&pb.CLGS_PING_REQ{Payload: make([]byte, 300)})
	bob.Closed(packets.FrameTooLarge)

	want(t, "the log level", server.Eval(t, `print(log.level(), log.level("debug"))`), "info\tdebug")
	ct.Refused(ann, "NOT_ENOUGH_GOLD", gift("Bob", 1e6))
	contains(t, "the log", server.Log(), `"code":"NOT_ENOUGH_GOLD"`)
}

func TestPacketSwitches(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	ann := two.Login(t, "Ann")
	hp := ct.Call(ann, heal(1)).Hp
	healed := ann.Seq

	for _, m := range []*ct.Member{one, c.Center} {
		fails(t, m, `packets.disable("clgs_heel_req")`, "the nearest is CLGS_HEAL_REQ")
		fails(t, m, `packets.enable("CLGS_HEEL_REQ")`, "the nearest is CLGS_HEAL_REQ")
		fails(t, m, `flags.set("packet.CLGS_HEEL_REQ", false)`, "the nearest is CLGS_HEAL_REQ")
		fails(t, m, `flags.set("packet.CLGS_HEAL_REQ", "off")`, "false for off")
		fails(t, m, `packets.disable("GSGS_FLAGS_NOT")`, "no packet that can be switched off")
	}
	const listOff = `for _, p in ipairs(packets.list()) do if not p.enabled then print(p.name) end end`
	c.Center.Eval(t, `packets.disable("CLGS_HEAL_REQ")`)
	one.Eval(t, `flags.set("packet.CLGS_PUSHES_SEEN_NOT", false)`)
	ct.Eventually(t, "both are off", func() bool { return two.Eval(t, listOff) == "CLGS_PUSHES_SEEN_NOT\nCLGS_HEAL_REQ" })

	ann.Send(&pb.CLGS_PUSHES_SEEN_NOT{})
	ct.Refused(ann, packets.Disabled, heal(5))
	want(t, "one-way packets dropped", two.Metric(`lamina_packet_outcomes_total{outcome="DISABLED",packet="CLGS_PUSHES_SEEN_NOT"}`), 1)

	// The switch is stored, and a request that ran before it keeps its outcome.
	two.Restart()
	ann = two.Resume(ann)
	ack, err := ct.Answer(ann, ann.Resend(healed, heal(1)), heal(1))
	want(t, "a resend", fmt.Sprint(ack.Hp, err), fmt.Sprint(hp, nil))
	ct.Refused(ann, packets.Disabled, heal(5))
	two.Eval(t, `packets.enable("CLGS_HEAL_REQ")`)
	want(t, "hit points", ct.Call(ann, heal(1)).Hp, hp+1)
}

func TestTrace(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"limits.requests_per_second=0", "console.timeout=40s"}})
	one, two := c.Servers[0], c.Servers[1]
	ann, bob := two.Login(t, "Ann"), two.Login(t, "Bob")
	events := func(from *ct.Member, name, where string) string {
		return from.Eval(t, `for _, e in ipairs(players.traced("`+name+`")) do
			if `+where+` then print(table.concat({e.server, e.layer, e.event, e.packet, e.outcome}, " ") .. ";") end end`)
	}
	fails(t, one, `players.traced("Ann")`, "there is no trace")
	fails(t, one, `players.trace("Ann", "1h")`, "lasts from")

	contains(t, "the start", one.Eval(t, `print(players.trace("ann", "5m"))`), "on server-2")
	ct.Call(ann, &pb.CLGS_PING_REQ{}) // its answer is behind the word to the network loop
	ct.Call(bob, heal(1))
	ct.Call(ann, heal(1))
	// The database layer may take the call before or after the turn parks. So one check
	// leaves out the other layers' events, and the next leaves out the parking.
	request := fmt.Sprint("e.seq == ", ann.Seq)
	want(t, "a request's turn", events(c.Center, "Ann", request+` and e.layer == "user"`), `server-2 user started CLGS_HEAL_REQ ;
server-2 user parked CLGS_HEAL_REQ DB_UPDATE_HP_REQ;
server-2 user woken CLGS_HEAL_REQ ;
server-2 user answered CLGS_HEAL_REQ ok;`)
	want(t, "a request's way", events(c.Center, "Ann", request+` and e.event ~= "parked"`), `server-2 network read CLGS_HEAL_REQ ;
server-2 user started CLGS_HEAL_REQ ;
server-2 database taken DB_UPDATE_HP_REQ ;
server-2 database answered DB_UPDATE_HP_ACK ok;
server-2 user woken CLGS_HEAL_REQ ;
server-2 user answered CLGS_HEAL_REQ ok;
server-2 network written packet 9001 ;`)
	want(t, "calls, which leave out Bob's", strings.Count(events(one, "Ann", "true"), "taken DB_UPDATE_HP_REQ"), 1)

	ct.Call(bob, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WHISPER, To: "Ann", Text: "swordfish"})
	hears(t, ann, pb.Channel_WHISPER, "Bob", "swordfish")
	ct.Refused(ann, "NOT_ENOUGH_GOLD", gift("Bob", 1e6))
	ann = one.Resume(ann)
	ct.Call(ann, &pb.CLGS_PING_REQ{})
	contains(t, "the trace", events(two, "Ann", "true"), "user push GSCL_CHAT_NOT", "network written GSCL_CHAT_NOT",
		"written GSCL_ERROR_ACK NOT_ENOUGH_GOLD", "server-1 network written GSCL_PING_ACK")
	want(t, "a body is shown", strings.Contains(two.Eval(t, `players.traced("Ann")`), "swordfish"), false)

	ping := &pb.CLGS_PING_REQ{}
	_, err := ct.Answer(ann, ann.Send(slices.Repeat([]packets.Packet{ping}, 1000)...), ping)
	want(t, "pings", err, nil)
	want(t, "events kept by one server", strings.Count(events(one, "Ann", `e.server == "server-1"`), ";"), 2000)

	// Following ends when the trace does.
	contains(t, "the start", one.Eval(t, `print(players.trace("Cat", "10ms"))`), "not online")
	one.Eval(t, `while players.traced("Cat", "") do end`)
	one.Eval(t, `players.trace("Ann", "0s")`)
	ct.Call(ann, heal(1))
	want(t, "events after the end", events(one, "Ann", fmt.Sprint("e.seq == ", ann.Seq)), "")
	want(t, "events after the last", one.Eval(t, `local all = players.traced("Ann") print(#players.traced("Ann", all[#all-1].time), players.traced("Ann", all[#all].time))`), "1\tnil")
	want(t, "a follower has seen them all", one.Eval(t, `local last, n = "", 0
		for events in function() return players.traced("Ann", last) end do
			for _, e in ipairs(events) do n, last = n + 1, e.time end
		end
		print(n == #players.traced("Ann"))`), "true")

	one.Eval(t, `for i = 1, 16 do players.trace("p" .. i) end`)
	fails(t, one, `players.trace("p17")`, "16 traces are running")
}
