package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/client"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestAccounts(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	run := sharing(t)

	run("password", func(t *testing.T) {
		made := ct.Call(one.Connect(t), &pb.CLGS_LOGIN_REQ{Name: "Pat", Password: "the caf\u00e9", Create: true})
		p := two.Connect(t)
		ct.Refused(p, packets.BadCredentials, &pb.CLGS_LOGIN_REQ{Name: "Pat", Password: "the cafe", Create: true})
		ct.Refused(p, packets.BadCredentials, ct.LoginRequest("Pat"))
		want(t, "player", ct.Call(p, &pb.CLGS_LOGIN_REQ{Name: "Pat", Password: "the cafe\u0301"}).PlayerId, made.PlayerId)
		want(t, "argon2id hashes", c.Int(t, `SELECT count(*) FROM lamina.players WHERE name = 'Pat' AND password_hash LIKE '$argon2id$%'`), 1)
	})

	run("wrong secrets leave the owner alone", func(t *testing.T) {
		owner, p := one.Login(t, "Dev"), two.Connect(t)
		ct.Refused(p, packets.BadCredentials, &pb.CLGS_LOGIN_REQ{Name: "Dev", DeviceKey: ct.DeviceKey + "x", Create: true})
		ct.Refused(p, packets.BadCredentials, &pb.CLGS_LOGIN_REQ{Name: "Dev", Password: ct.DeviceKey})
		ct.Refused(p, packets.BadCredentials, &pb.CLGS_LOGIN_REQ{Name: "Nobody", DeviceKey: ct.DeviceKey})
		ct.Refused(p, packets.BadRequest, &pb.CLGS_LOGIN_REQ{Name: "Dev"})
		ct.Refused(p, packets.BadRequest, &pb.CLGS_LOGIN_REQ{Name: "Dev", DeviceKey: "short"})
		ct.Refused(p, packets.BadRequest, &pb.CLGS_LOGIN_REQ{Name: "Dev", DeviceKey: ct.DeviceKey, Password: "both"})
		ct.Refused(p, packets.BadCredentials, &pb.CLGS_RESUME_REQ{})
		ct.Refused(p, packets.BadCredentials, &pb.CLGS_RESUME_REQ{ResumeToken: append(owner.Token[:8:8], make([]byte, 24)...)})
		ct.Refused(p, packets.NotLoggedIn, &gamepb.CLGS_PROFILE_REQ{})
		ct.Refused(owner, packets.BadRequest, ct.LoginRequest("Other"))
		want(t, "gold", profile(owner).Gold, 1000)
	})

	run("names", func(t *testing.T) {
		for first, again := range map[string]string{
			"Zo\u00eb": "ZOE\u0308", "Straße": "STRASSE", "Σίσυφος": "ΣΊΣΥΦΟΣ", "Ｗｉｄｅ": "wide",
			"\ud55c\uae00": "\u1112\u1161\u11ab\u1100\u1173\u11af", "勇者": "勇者", "हिन्दी": "हिन्दी", strings.Repeat("я", 24): strings.Repeat("Я", 24),
		} {
			made, found := one.Login(t, first), two.Login(t, again)
			want(t, "the player named "+again, found.ID, made.ID)
			want(t, "the name shown", found.Name, first)
		}
		p := one.Connect(t)
		for _, name := range []string{"", "x", strings.Repeat("x", 25), "two words", "nul\x00", "a-b", "🙂🙂", "bad\xff"} {
			ct.Refused(p, packets.BadRequest, ct.LoginRequest(name))
		}
	})

	run("requests behind a login", func(t *testing.T) {
		p, hit := one.Connect(t), &gamepb.CLGS_UPDATE_HP_REQ{Delta: 1}
		burst := []packets.Packet{ct.LoginRequest("Hasty")}
		for range 99 {
			burst = append(burst, hit)
		}
		last := p.Send(burst...)
		for i := range uint32(99) {
			want(t, "hp", answer(t, p, last-98+i, hit).Hp, 101+int32(i))
		}
		stranger := one.Connect(t)
		seq := stranger.Send(&pb.CLGS_LOGIN_REQ{Name: "Hasty", Password: "wrong"}, hit)
		want(t, "behind a failed login", outcome(ct.Answer(stranger, seq, hit)), packets.NotLoggedIn)
	})

	run("a second login replaces the first", func(t *testing.T) {
		friend, old := two.Login(t, "Friend"), one.Login(t, "Twice")
		for _, server := range []*ct.Member{one, two, one} {
			p := server.Login(t, "Twice")
			reaches(t, friend, p)
			old.Closed(packets.Replaced)
			tokenIsDead(t, c, old)
			old = p
		}
	})

	run("racing logins leave one", func(t *testing.T) {
		racers, login := make([]*ct.Player, 12), ct.LoginRequest("Racer")
		for i := range racers {
			racers[i] = c.Servers[i%2].Connect(t)
		}
		for _, p := range racers {
			p.Send(login)
		}
		var admitted []*ct.Player
		for _, p := range racers {
			switch code := outcome(ct.Answer(p, p.Seq, login)); code {
			case "":
				admitted = append(admitted, p)
			case packets.Busy, packets.Replaced, packets.Unavailable:
			default:
				t.Errorf("a login that lost the race got %s", code)
			}
		}
		left := 0
		for _, p := range admitted {
			if _, err := ct.Try(p, &gamepb.CLGS_UPDATE_HP_REQ{Delta: 1}); err == nil {
				left++
			} else {
				p.Closed(packets.Replaced)
			}
		}
		want(t, "logins that can write", left, 1)
	})

	run("logout", func(t *testing.T) {
		p := one.Login(t, "Leaver")
		ct.Call(p, &pb.CLGS_LOGOUT_REQ{})
		p.Closed(packets.LoggedOut)
		tokenIsDead(t, c, p)
	})

	run("revoked token lives on", func(t *testing.T) {
		for i, console := range c.Servers {
			p := one.Resume(one.Login(t, fmt.Sprint("Rogue", i)))
			console.Eval(t, fmt.Sprintf(`players.kick(%q, "be nice")`, strings.ToUpper(p.Name)))
			want(t, "the reason", p.Closed(packets.Kicked), "be nice")
			tokenIsDead(t, c, p)
			two.Login(t, p.Name)
		}
	})
}

func tokenIsDead(t *testing.T, c *ct.Cluster, p *ct.Player) {
	t.Helper()
	for _, server := range c.Servers {
		ct.Refused(server.Connect(t), packets.BadCredentials, &pb.CLGS_RESUME_REQ{ResumeToken: p.Token})
	}
}

func TestKickBlocksLogin(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"limits.bytes_per_second=0", "limits.backlog_bytes=67108864", "limits.buffer_bytes=1073741824"}})
	for i, server := range c.Servers {
		// The answers are more than a socket's buffers hold, so the goodbye cannot leave.
		deaf := c.Servers[0].Login(t, "Deaf")
		for range 200 {
			deaf.Send(&pb.CLGS_PING_REQ{Payload: make([]byte, 60_000)})
		}
		deaf.Send(heal(1))
		ct.Eventually(t, "the server has read it all", func() bool { return c.Int(t, `SELECT hp FROM game.profiles`) == int64(101+i) })
		want(t, "hp", profile(server.Login(t, "Deaf")).Hp, int32(101+i))
	}
}

func TestFullServer(t *testing.T) {
	t.Parallel()
	server := ct.Start(t, ct.Options{Servers: 1, Set: []string{"server.capacity=2", "server.login_queue=0"}}).Servers[0]
	server.Login(t, "Ann")
	server.Login(t, "Bob")
	waiting := server.Connect(t)
	ct.Refused(waiting, packets.ServerFull, ct.LoginRequest("Cat"))
	server.Login(t, "Bob").Drop() // a second login needs no second place
	ct.Eventually(t, "a dropped player gives up its place", func() bool { return outcome(ct.Try(waiting, ct.LoginRequest("Cat"))) == "" })
}

func TestOldConnectionRemovesNew(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"limits.idle_timeout=3s", "account.linger=0s"}})
	one, two := c.Servers[0], c.Servers[1]
	heard := make(chan string, 2)
	for name, server := range map[string]*ct.Member{"Stays": one, "Moves": two} {
		one.Login(t, name)
		// The Go client sends heartbeats, so it outlasts the silent connection.
		player := dial(t, server, name, client.Options{NoReconnect: true})
		client.On(player, func(said *pb.GSCL_CHAT_NOT) { heard <- said.Text })
	}
	one.Login(t, "Clock").Closed(packets.Idle)

	ct.Call(two.Login(t, "Ann"), whisper("Stays", "here"))
	ct.Call(one.Login(t, "Bob"), whisper("Moves", "there"))
	ct.Eventually(t, "both whispers are heard", func() bool { return len(heard) == 2 })
}

// dial logs in with the Go client.
func dial(t *testing.T, server *ct.Member, name string, options client.Options) *client.Client {
	t.Helper()
	player, err := client.Dial(t.Context(), server.Addr, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(player.Close)
	if _, err := player.Login(t.Context(), ct.LoginRequest(name)); err != nil {
		t.Fatal(err)
	}
	return player
}
