package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const jwtSecret = "a-secret-that-the-studio-shares-with-its-servers"

func signed(t *testing.T, subject, secret string) string {
	t.Helper()
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
		Subject: subject, ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour)),
	}).SignedString([]byte(secret))
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func TestIdentity(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"jwt.secret=" + jwtSecret, "limits.account_failures=3", "limits.failure_window=1h"}})
	a, b := c.Servers[0], c.Servers[1]
	run := sharing(t)

	run("a guest adds a password and changes it", func(t *testing.T) {
		guest := a.Login(t, "Guest")
		ct.Call(guest, &pb.CLGS_SET_PASSWORD_REQ{Password: "first password"})
		ct.Refused(guest, packets.BadCredentials, &pb.CLGS_SET_PASSWORD_REQ{Password: "stolen password"})
		ct.Refused(guest, packets.BadCredentials, &pb.CLGS_SET_PASSWORD_REQ{Password: "stolen password", OldPassword: "guess password"})
		ct.Call(guest, &pb.CLGS_SET_PASSWORD_REQ{Password: "second password", OldPassword: "first password"})

		p := b.Connect(t)
		ct.Refused(p, packets.BadCredentials, &pb.CLGS_LOGIN_REQ{Name: "guest", Password: "first password"})
		want(t, "by password", ct.Call(p, &pb.CLGS_LOGIN_REQ{Name: "guest", Password: "second password"}).PlayerId, guest.ID)
		ct.Refused(a.Connect(t), packets.BadCredentials, ct.LoginRequest("guest"))
	})

	run("an operator revokes keys and tokens, and resets a password", func(t *testing.T) {
		p := a.Login(t, "Robbed")
		old := &pb.CLGS_LOGIN_REQ{Name: "Robbed", Password: "the old password"}
		ct.Call(p, &pb.CLGS_SET_PASSWORD_REQ{Password: old.Password})
		b.Eval(t, `players.revoke("robbed")`)
		p.Closed(packets.Kicked)
		ct.Refused(a.Connect(t), packets.BadCredentials, &pb.CLGS_RESUME_REQ{ResumeToken: p.Token})
		ct.Refused(a.Connect(t), packets.BadCredentials, ct.LoginRequest("Robbed"))
		ct.Call(a.Connect(t), old)

		password := strings.Trim(c.Center.Eval(t, `players.reset_password("robbed")`), `"`)
		ct.Refused(a.Connect(t), packets.BadCredentials, old)
		want(t, "the account", ct.Call(a.Connect(t), &pb.CLGS_LOGIN_REQ{Name: "Robbed", Password: password}).PlayerId, p.ID)
	})

	run("a new name holds everywhere at once", func(t *testing.T) {
		p, friend := a.Login(t, "Before"), b.Login(t, "Friend")
		formParty(p, friend)
		reaches(t, friend, p)
		ct.Refused(p, "NAME_TAKEN", &pb.CLGS_RENAME_REQ{Name: "FRIEND"})
		ct.Refused(p, packets.BadRequest, &pb.CLGS_RENAME_REQ{Name: "no spaces"})
		p.Name = ct.Call(p, &pb.CLGS_RENAME_REQ{Name: "After"}).Name
		allSee(p, p, friend)
		reaches(t, friend, p)
		reaches(t, p, friend)
		ct.Refused(friend, packets.NotFound, whisper("Before", "hello?"))
		want(t, "the account", b.Login(t, "after").ID, p.ID)
	})

	run("a token makes one account and finds it again", func(t *testing.T) {
		a.Login(t, "Occupied")
		token := signed(t, "user-7", jwtSecret)
		p := a.Connect(t)
		ct.Refused(p, packets.BadCredentials, &pb.CLGS_LOGIN_REQ{Token: signed(t, "user-7", "forged"), Name: "Seven", Create: true})
		ct.Refused(p, packets.NotFound, &pb.CLGS_LOGIN_REQ{Token: token})
		ct.Refused(p, "NAME_TAKEN", &pb.CLGS_LOGIN_REQ{Token: token, Name: "occupied", Create: true})
		first := ct.Call(p, &pb.CLGS_LOGIN_REQ{Token: token, Name: "Seven", Create: true})
		again := ct.Call(b.Connect(t), &pb.CLGS_LOGIN_REQ{Token: token})
		want(t, "the account", again.PlayerId, first.PlayerId)
		want(t, "its name", again.Name, "Seven")
		ct.Refused(a.Connect(t), packets.BadCredentials, ct.LoginRequest("Seven"))
		want(t, "the token is logged", strings.Contains(a.Log()+b.Log(), token), false)
	})

	run("guesses at an account are throttled on every server", func(t *testing.T) {
		ct.Call(a.Login(t, "Target"), &pb.CLGS_SET_PASSWORD_REQ{Password: "right password"})
		guesser := a.Connect(t)
		for range 3 {
			ct.Refused(guesser, packets.BadCredentials, &pb.CLGS_LOGIN_REQ{Name: "Target", Password: "wrong"})
		}
		ct.Refused(guesser, packets.RateLimited, &pb.CLGS_LOGIN_REQ{Name: "Target", Password: "right password"})
		reaches(t, a.Login(t, "Courier"), b.Login(t, "Recipient")) // follows the word of the failures
		ct.Refused(b.Connect(t), packets.RateLimited, &pb.CLGS_LOGIN_REQ{Name: "Target", Password: "wrong"})
		b.Login(t, "Target") // the device key's holder is not locked out
	})

	run("a ban closes, kills the token and refuses logins until lifted", func(t *testing.T) {
		p := a.Login(t, "Cheat")
		b.Eval(t, `players.ban("cheat", "90m", "speed hack")`)
		want(t, "the goodbye", p.Closed(packets.Banned), "speed hack")
		for _, server := range c.Servers {
			ct.Refused(server.Connect(t), packets.BadCredentials, &pb.CLGS_RESUME_REQ{ResumeToken: p.Token})
			ct.Refused(server.Connect(t), packets.Banned, ct.LoginRequest("Cheat"))
		}
		want(t, "unban", a.Eval(t, `players.unban("cheat")`), "true")
		a.Login(t, "Cheat")
	})

	run("a short ban runs out", func(t *testing.T) {
		a.Login(t, "Rowdy")
		a.Eval(t, `players.ban("Rowdy", "200ms")`)
		p := a.Connect(t)
		ct.Eventually(t, "the ban ends", func() bool { return outcome(ct.Try(p, ct.LoginRequest("Rowdy"))) == "" })
	})
}

func TestFailuresFromOneAddressAreThrottledAndForgiven(t *testing.T) {
	t.Parallel()
	server := ct.Start(t, ct.Options{Servers: 1, Set: []string{"limits.exempt=", "limits.address_failures=2", "limits.failure_window=4s"}}).Servers[0]
	p := server.Connect(t)
	guess := func() string {
		return outcome(ct.Try(p, &pb.CLGS_LOGIN_REQ{Name: "Nobody", Password: "guess password"}))
	}
	want(t, "the first guess", guess(), packets.BadCredentials)
	ct.Eventually(t, "guesses are refused", func() bool { return guess() == packets.RateLimited })
	ct.Eventually(t, "one is forgiven", func() bool { return guess() == packets.BadCredentials })
	want(t, "counted", server.Metric("lamina_logins_throttled_total") > 0, true)
}

func TestAFullServerKeepsALoginQueue(t *testing.T) {
	t.Parallel()
	server := ct.Start(t, ct.Options{Servers: 1, Set: []string{"server.capacity=1", "server.login_queue=3"}}).Servers[0]
	inside := server.Login(t, "Inside")
	var waiting []*ct.Player
	for i, name := range []string{"First", "Second", "Third"} {
		p := server.Connect(t)
		p.Send(ct.LoginRequest(name))
		want(t, name+"'s position", ct.Push[pb.GSCL_QUEUE_NOT](p).Position, uint32(i+1))
		waiting = append(waiting, p)
	}
	first, second, third := waiting[0], waiting[1], waiting[2]
	ct.Refused(server.Connect(t), packets.ServerFull, ct.LoginRequest("Fourth"))
	inside = server.Login(t, inside.Name) // it has a place already

	second.Drop()
	want(t, "the position after one gave up", ct.Push[pb.GSCL_QUEUE_NOT](third).Position, 2)
	ct.Call(inside, &pb.CLGS_LOGOUT_REQ{})
	want(t, "admitted", answer(t, first, first.Seq, ct.LoginRequest("First")).Name, "First")
	want(t, "the position after one got in", ct.Push[pb.GSCL_QUEUE_NOT](third).Position, 1)
	want(t, "online", server.Eval(t, "server.stats().online"), "1")
}

func TestNewAccountsAndLoginsAreCountedOnEveryServer(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"limits.address_accounts=1", "limits.account_logins=1"}})
	a, b := c.Servers[0], c.Servers[1]
	c.Exec(t, `SELECT lamina.create_account('Ann', 'ann', '', sha256($1::text::bytea))`, ct.LoginRequest("Ann").DeviceKey)
	a.Login(t, "Ann")
	a.Login(t, "Bob") // the other server hears of this after the login
	// Until word of it arrives, that server refuses this name as a look-alike, and counts nothing.
	p := b.Connect(t)
	ct.Eventually(t, "the account to be counted", func() bool {
		_, err := ct.Try(p, ct.LoginRequest("\u0391nn"))
		return packets.CodeOf(err) == packets.RateLimited && !strings.Contains(err.Error(), "failed logins")
	})
	ct.Refused(p, packets.RateLimited, ct.LoginRequest("Ann"))
}
