package e2e

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"net"
	"runtime"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/migrations"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestServersStartBeforeTheCenter(t *testing.T) {
	t.Parallel()
	c := ct.New(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	one.Start()
	two.Start()
	waitForLog(t, one, "game server is running")
	waitForLog(t, two, "game server is running")
	want(t, "ready without a center", one.Ready(), false)

	ann, bob, cat := one.Login(t, "Ann"), one.Login(t, "Bob"), two.Login(t, "Cat")
	reaches(t, ann, bob)
	ct.Refused(ann, packets.Unavailable, whisper("Cat", "anybody there?"))
	ct.Refused(ann, packets.Unavailable, &pb.CLGS_PARTY_INVITE_REQ{Name: "Bob"})

	c.Center.Restart()
	reaches(t, ann, cat)
	formParty(ann, bob, cat)
	want(t, "the center's exit status", c.Center.Terminate(), 0)
}

func waitForLog(t *testing.T, m *ct.Member, text string) {
	t.Helper()
	ct.Eventually(t, m.ID+" logs "+text, func() bool { return strings.Contains(m.Log(), text) })
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	const wrongSecret, password = "not-the-secret-of-this-cluster", "correct horse battery"
	c := ct.New(t, ct.Options{Set: []string{"log.level=trace", "jwt.secret=" + jwtSecret}})
	member, outsider := c.Servers[0], c.Servers[1]
	c.Center.Start()
	member.Restart()

	for _, token := range []string{"", wrongSecret} {
		conn, err := nats.Connect(c.Center.Addr, nats.Token(token))
		conn.Close()
		if !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("NATS answered the token %q with %v", token, err)
		}
	}
	outsider.Set("cluster.secret=" + wrongSecret)
	outsider.Start()
	waitForLog(t, outsider, "cluster.secret")
	want(t, "servers that the center hears", c.Center.Metric("lamina_servers"), 1)

	ct.Call(member.Connect(t), &pb.CLGS_LOGIN_REQ{Name: "Ann", Password: password, Create: true})
	ct.Refused(member.Connect(t), packets.BadCredentials, ct.LoginRequest("Ann"))
	ct.Refused(member.Connect(t), packets.BadCredentials, &pb.CLGS_LOGIN_REQ{Name: "Ann", Password: password + "!"})
	token, forged := signed(t, "user-1", jwtSecret), signed(t, "user-1", "forged")
	ct.Call(member.Connect(t), &pb.CLGS_LOGIN_REQ{Token: token, Name: "Cy", Create: true})
	ct.Refused(member.Connect(t), packets.BadCredentials, &pb.CLGS_LOGIN_REQ{Token: forged})
	bob := member.Login(t, "Bob")
	resumed := member.Resume(bob)
	ct.Call(resumed, &pb.CLGS_SET_PASSWORD_REQ{Password: password})
	want(t, "exit status", member.Terminate(), 0)
	logs := c.Center.Log() + member.Log() + outsider.Log()
	secrets := []string{ct.Secret, wrongSecret, password, ct.DeviceKey, "$argon2id$", jwtSecret, token, forged}
	for _, token := range [][]byte{bob.Token, resumed.Token} {
		secrets = append(secrets, string(token), hex.EncodeToString(token), base64.RawStdEncoding.EncodeToString(token))
	}
	for _, secret := range secrets {
		want(t, "a log holds "+secret, strings.Contains(logs, secret), false)
	}
}

// failsToStart checks that m exits with one line that holds the given words.
func failsToStart(t *testing.T, m *ct.Member, words ...string) {
	t.Helper()
	m.Start()
	want(t, "exit status", m.Wait(), 1)
	lines := strings.Split(strings.TrimSpace(m.Log()), "\n")
	cause := lines[len(lines)-1]
	for _, word := range append(words, "lamina: ") {
		if !strings.Contains(cause, word) {
			t.Errorf("the cause %q lacks %q", cause, word)
		}
	}
}

func TestCausesOfAFailedStart(t *testing.T) {
	t.Parallel()

	t.Run("taken port", func(t *testing.T) {
		c := ct.New(t, ct.Options{})
		for m, addr := range map[*ct.Member]string{c.Center: c.Center.Addr, c.Servers[0]: c.Servers[0].Addr, c.Servers[1]: c.Servers[1].Admin} {
			listener, err := net.Listen("tcp", addr)
			if err != nil {
				t.Fatal(err)
			}
			failsToStart(t, m, addr, "in use")
			_ = listener.Close()
		}
	})

	t.Run("missing database", func(t *testing.T) {
		c := ct.New(t, ct.Options{DatabaseURL: pgtest.URL(t) + "&dbname=absent&password=hunter2"})
		c.Servers[1].Set("database.migrate=false")
		for _, m := range append(c.Servers, c.Center) {
			failsToStart(t, m, `database "absent" does not exist`)
			want(t, "the log holds the password", strings.Contains(m.Log(), "hunter2"), false)
		}
	})

	t.Run("low descriptor limit", func(t *testing.T) {
		if runtime.GOOS == "windows" {
			t.Skip("Windows has no such limit")
		}
		m := ct.New(t, ct.Options{}).Servers[0]
		m.Wrapper = []string{"sh", "-c", `ulimit -n 64 && exec "$@"`, "sh"}
		failsToStart(t, m, "descriptors is 64", "ulimit -n")
	})

	t.Run("stubs that do not fit", func(t *testing.T) {
		c := ct.New(t, ct.Options{})
		if _, err := migrations.Up(t.Context(), c.DatabaseURL, migrations.Framework(), migrations.Set{Name: "game", Files: testGame().Migrations}); err != nil {
			t.Fatal(err)
		}
		c.Exec(t, `DROP FUNCTION game.buy, game.update_hp;
			CREATE FUNCTION game.update_hp(p_player_id bigint, p_delta int) RETURNS text LANGUAGE sql AS 'SELECT ''full'''`)
		failsToStart(t, c.Servers[0], "game.buy", "game.update_hp")
	})
}
