package accounts_test

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/gametest"
	"github.com/lamina-mmo/lamina/internal/base/passwords"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server"
	"github.com/lamina-mmo/lamina/server/account"
)

// The game takes any token as its own subject, and refuses every player while the flag closed is set.
func TestMain(m *testing.M) {
	gametest.Main(m, server.Game{
		Name: "accounts",
		VerifyToken: func(_ context.Context, token string) (account.Identity, error) {
			return account.Identity{Issuer: "studio", Subject: token}, nil
		},
		Register: func(r *user.Registry) {
			user.NewFeature(r, func(t *user.Turn) (*struct{}, error) {
				if user.Flag(t, "closed", false) {
					return nil, packets.Errorf("CLOSED", "the game takes nobody")
				}
				return new(struct{}), nil
			})
		},
	})
}

func start(t *testing.T, set ...string) *ct.Local {
	t.Parallel()
	return ct.StartLocal(t, ct.Options{Set: set})
}

// from connects from the nth of some addresses that are set aside for documentation.
func from(s *ct.Local, n byte) *ct.Player {
	return s.ConnectFrom(netip.AddrFrom4([4]byte{192, 0, 2, n}))
}

func byPassword(name, password string) *pb.CLGS_LOGIN_REQ {
	return &pb.CLGS_LOGIN_REQ{Name: name, Password: password, Create: true}
}

func TestAChangeOfPasswordEndsOtherKeysAndTokens(t *testing.T) {
	s := start(t)
	ct.Call(s.Login("Ann"), &pb.CLGS_SET_PASSWORD_REQ{Password: "the first one"})
	before := s.Login("Ann") // a first password leaves the key
	ann := s.Resume(before)
	ct.Call(ann, &pb.CLGS_SET_PASSWORD_REQ{Password: "the second one", OldPassword: "the first one"})

	ct.Refused(s.Connect(), packets.BadCredentials, &pb.CLGS_RESUME_REQ{ResumeToken: before.Token})
	s.Resume(ann)
	ct.Refused(s.Connect(), packets.BadCredentials, ct.LoginRequest("Ann"))
	ct.Call(s.Connect(), byPassword("Ann", "the second one"))
}

func TestALoginThatWaitsIsCheckedAgain(t *testing.T) {
	s := start(t, "server.capacity=1")
	inside, thief := s.Login("Inside"), s.Connect()
	seq := thief.Send(ct.LoginRequest("Ann"))
	ct.Push[pb.GSCL_QUEUE_NOT](thief)
	s.Exec(t, `UPDATE lamina.players SET device_hash = NULL WHERE name = 'Ann'`)
	s.Advance(2 * time.Second)
	ct.Call(inside, &pb.CLGS_LOGOUT_REQ{})
	if _, err := ct.Answer(thief, seq, ct.LoginRequest("Ann")); packets.CodeOf(err) != packets.BadCredentials {
		t.Errorf("a key that was revoked during the wait gave %v", err)
	}
}

func TestNamesThatLookAlikeAreRefused(t *testing.T) {
	s := start(t)
	// These stand for names that an earlier version has stored, and fill more than one batch.
	s.Exec(t, `SELECT lamina.create_account(name, lower(name), '', sha256($1::text::bytea))
		FROM (SELECT 'Old' || generate_series(1, 1500) UNION ALL VALUES ('Oscar'), (E'Osc\u0430r')) n (name)`, ct.DeviceKey)
	s.Advance(5 * time.Second)
	if s.Login("Oscar").ID == s.Login("Osc\u0430r").ID {
		t.Error("two stored names have become one account")
	}
	ct.Call(s.Login("Oscar"), &pb.CLGS_RENAME_REQ{Name: "oscar"})

	robin := s.Login("Robin")
	s.Login("Işık")
	for _, name := range []string{"R\u03bfbin", "r\u043ebin", "IŞIK", "\u039fscar", "0ld7"} {
		ct.Refused(s.Connect(), "NAME_TAKEN", ct.LoginRequest(name))
		ct.Refused(s.Connect(), "NAME_TAKEN", &pb.CLGS_LOGIN_REQ{Token: "new", Name: name, Create: true})
	}
	ct.Refused(robin, "NAME_TAKEN", &pb.CLGS_RENAME_REQ{Name: "\u039fld7"})
	ct.Call(robin, &pb.CLGS_RENAME_REQ{Name: "R\u03bfbin"})

	// The new name looks like the old one, but not once both are in lower case.
	ct.Call(s.Login("Olive"), &pb.CLGS_RENAME_REQ{Name: "0live"})
	ct.Refused(s.Connect(), "NAME_TAKEN", ct.LoginRequest("olive"))
}

func TestAReceiptTellsNothingOfAPassword(t *testing.T) {
	s := start(t)
	ct.Call(s.Login("Ann"), &pb.CLGS_SET_PASSWORD_REQ{Password: "one password"})
	ct.Call(s.Login("Bob"), &pb.CLGS_SET_PASSWORD_REQ{Password: "quite another password"})
	if n := s.Int(t, `SELECT count(DISTINCT request) FROM lamina.receipts WHERE seq > 0 AND player_id > 0`); n != 1 {
		t.Errorf("two passwords have left %d different digests", n)
	}
}

func TestALoginDoesNotBeginWithASecretThatWasRevokedMeanwhile(t *testing.T) {
	s := start(t)
	ct.Call(s.Login("Ann"), &pb.CLGS_LOGOUT_REQ{})
	// The key goes while the login takes the player, which is after it has been checked.
	s.Exec(t, `ALTER FUNCTION lamina.lock_player RENAME TO lock_player_itself;
		CREATE FUNCTION lamina.lock_player(bigint) RETURNS void LANGUAGE sql AS
		'UPDATE lamina.players SET device_hash = NULL; SELECT lamina.lock_player_itself($1)'`)
	if _, err := ct.Try(s.Connect(), ct.LoginRequest("Ann")); err == nil {
		t.Error("the login has succeeded")
	}
}

func TestATakenNameAndAShortPasswordAreNamed(t *testing.T) {
	s := start(t, "account.min_password=10")
	ann := s.Login("Ann")
	for cause, req := range map[string]*pb.CLGS_LOGIN_REQ{
		"that name is taken":     byPassword("Ann", "long enough"),
		"at least 10 characters": byPassword("Bob", "nine only"),
	} {
		if _, err := ct.Try(s.Connect(), req); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want an error with %q, got %v", cause, err)
		}
	}
	ct.Refused(ann, packets.BadRequest, &pb.CLGS_SET_PASSWORD_REQ{Password: "abc"})
}

func TestTheStudioDecidesWhetherTokenPlayersHavePasswords(t *testing.T) {
	open := start(t, "account.token_passwords=true")
	signIn, password := &pb.CLGS_LOGIN_REQ{Token: "7", Name: "Seven", Create: true}, &pb.CLGS_SET_PASSWORD_REQ{Password: "a way around"}
	p := open.Connect()
	ct.Call(p, signIn)
	ct.Call(p, password)
	ct.Call(open.Connect(), byPassword("Seven", password.Password))

	strict := ct.StartLocal(t, ct.Options{})
	p = strict.Connect()
	ct.Call(p, signIn)
	ct.Refused(p, "FORBIDDEN", password)
	strict.Exec(t, `UPDATE lamina.players SET password_hash = $1`, passwords.Hash(password.Password))
	ct.Refused(strict.Connect(), "FORBIDDEN", byPassword("Seven", password.Password))
}

func TestANewAccountThatTheGameRefusesLeavesNothing(t *testing.T) {
	s := start(t)
	old := s.Login("Old")
	ct.Call(old, &pb.CLGS_LOGOUT_REQ{})
	s.Exec(t, `SELECT lamina.create_account('Imported', 'imported', '', sha256($1::text::bytea))`, ct.DeviceKey)
	s.Exec(t, `ALTER TABLE lamina.logins ALTER epoch SET DEFAULT 1000`) // as after a failover
	s.SetFlag("closed", true)
	for _, name := range []string{"Old", "Imported", "Ann"} {
		ct.Refused(s.Connect(), "CLOSED", ct.LoginRequest(name))
	}
	ct.Refused(s.Connect(), "CLOSED", &pb.CLGS_LOGIN_REQ{Token: "7", Name: "Seven", Create: true})
	if n := s.Int(t, `SELECT count(*) + (SELECT count(*) FROM lamina.identities) FROM lamina.players`); n != 2 {
		t.Errorf("%d rows are stored, want only Old and Imported", n)
	}

	// A game that stores rows for every new account keeps its id alive, but not its name.
	s.Exec(t, `CREATE TABLE public.heroes (player_id bigint REFERENCES lamina.players);
		CREATE FUNCTION public.welcome() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.heroes VALUES (NEW.id); RETURN NULL; END';
		CREATE TRIGGER welcome AFTER INSERT ON lamina.players FOR EACH ROW EXECUTE FUNCTION public.welcome()`)
	ct.Refused(s.Connect(), "CLOSED", ct.LoginRequest("Bob"))
	s.SetFlag("closed", false)
	for _, name := range []string{"Ann", "Seven", "Bob"} {
		ct.Call(s.Connect(), &pb.CLGS_LOGIN_REQ{Name: name, DeviceKey: "another " + ct.DeviceKey, Create: true})
	}
	if s.Login("Old").ID != old.ID {
		t.Error("an old account was replaced")
	}
}

func TestGuessesDoNotLockTheOwnerOut(t *testing.T) {
	s := start(t, "limits.account_failures=2")
	right, wrong := byPassword("Ann", "the right one"), byPassword("Ann", "a wrong one")
	const home, away = 100, 101
	ct.Call(from(s, home), right)
	guess := func(addr byte) {
		for range 2 {
			ct.Refused(from(s, addr), packets.BadCredentials, wrong)
		}
		ct.Refused(from(s, addr), packets.RateLimited, right)
	}
	guess(1)
	ct.Call(from(s, away), right)

	// Guessers at many addresses share one allowance, which leaves the usual addresses alone.
	for addr := range byte(4) {
		guess(2 + addr)
	}
	ct.Refused(from(s, 6), packets.RateLimited, wrong)
	ct.Call(from(s, home), right)
	ct.Call(from(s, away), right)
	guess(home)
}

func TestAnAddressMakesOnlySoManyAccounts(t *testing.T) {
	s := start(t, "limits.address_accounts=3", "limits.exempt=::1")
	for i := range 3 {
		ct.Call(from(s, 1), ct.LoginRequest(fmt.Sprint("Pupil", i)))
	}
	ct.Refused(from(s, 1), packets.RateLimited, ct.LoginRequest("Late"))
	ct.Refused(from(s, 1), packets.RateLimited, &pb.CLGS_LOGIN_REQ{Token: "late", Name: "Late", Create: true})
	ct.Call(from(s, 1), ct.LoginRequest("Pupil0"))
	ct.Call(from(s, 2), ct.LoginRequest("Neighbour"))
	for i := range 5 {
		s.Login(fmt.Sprint("Robot", i))
	}
	s.Advance(20 * time.Minute)
	ct.Call(from(s, 1), ct.LoginRequest("Late"))
}

func TestTheDefaultsLeaveRoomForASchool(t *testing.T) {
	s := start(t, fmt.Sprint("limits.address_accounts=", settings.Default().Limits.AddressAccounts))
	for i := range 300 {
		name := fmt.Sprint("Pupil", i)
		ct.Refused(from(s, 1), packets.BadCredentials, &pb.CLGS_LOGIN_REQ{Name: name, Password: "each slips once"})
		ct.Call(from(s, 1), ct.LoginRequest(name))
	}
}

func TestPasswordsAreChangedOnlySoOften(t *testing.T) {
	s := start(t)
	change := &pb.CLGS_SET_PASSWORD_REQ{Password: "always the same", OldPassword: "always the same"}
	ann := s.Login("Ann")
	for range 10 {
		ct.Call(ann, change)
	}
	ann = s.Connect()
	ct.Call(ann, byPassword("Ann", change.Password))
	ct.Refused(ann, packets.RateLimited, change)
}

func TestLoginsAreLimitedByAccountAndByAddress(t *testing.T) {
	s := start(t, "limits.account_logins=4", "limits.address_hashes=3")
	for range 1 + 4 { // the first makes the account
		s.Login("Ann")
	}
	ct.Refused(from(s, 1), packets.RateLimited, ct.LoginRequest("Ann"))
	s.Advance(15 * time.Second)
	ann := s.Login("Ann")
	ct.Call(ann, &pb.CLGS_SET_PASSWORD_REQ{Password: "a long password"})
	ct.Call(from(s, 3), byPassword("Ann", "a long password")) // although the key's allowance is used up

	bob := byPassword("Bob", "a long password")
	ct.Call(from(s, 1), bob)
	ct.Call(from(s, 1), bob)
	ct.Refused(from(s, 2), packets.RateLimited, bob)
	ct.Call(from(s, 1), byPassword("Cat", "a long password"))
	ct.Refused(from(s, 1), packets.RateLimited, byPassword("Dan", "a long password"))
}

func TestOnlyAResumeThatLoadsTheAccountCountsAsALogin(t *testing.T) {
	s := start(t, "limits.account_logins=2", "account.linger=1s")
	ann := s.Login("Ann")
	for range 5 { // The player is still on the server, so these load nothing.
		ann = s.Resume(ann)
	}
	leave := func() {
		ann.Drop()
		s.Advance(2 * time.Second)
	}
	for range 2 {
		leave()
		ann = s.Resume(ann)
	}
	leave()
	ct.Refused(s.Connect(), packets.RateLimited, &pb.CLGS_RESUME_REQ{ResumeToken: ann.Token})
	ct.Refused(s.Connect(), packets.RateLimited, ct.LoginRequest("Ann"))

	// The refusal has not used up the token.
	s.Advance(30 * time.Second)
	s.Resume(ann)
}

func TestAPlaceInTheLoginQueueOutlastsADrop(t *testing.T) {
	s := start(t, "server.capacity=1")
	queue := func(name string, want uint32) *ct.Player {
		t.Helper()
		p := s.Connect()
		p.Send(ct.LoginRequest(name))
		if got := ct.Push[pb.GSCL_QUEUE_NOT](p).Position; got != want {
			t.Errorf("%s is at position %d, want %d", name, got, want)
		}
		return p
	}
	inside := s.Login("Inside")
	ann, bob := queue("Ann", 1), queue("Bob", 2)
	ann.Drop()
	s.Advance(time.Second)
	queue("Ann", 1).Drop()

	// One who is absent holds up nobody, and in the end loses its place.
	ct.Call(inside, &pb.CLGS_LOGOUT_REQ{})
	if _, err := ct.Answer(bob, bob.Seq, ct.LoginRequest("Bob")); err != nil {
		t.Fatal(err)
	}
	queue("Cat", 1)
	s.Advance(time.Minute)
	queue("Ann", 2)
}
