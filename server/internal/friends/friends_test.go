package friends_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/gametest"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server"
)

func TestMain(m *testing.M) { gametest.Main(m, server.Game{Name: "friends"}) }

func start(t *testing.T, settings ...string) *ct.Local {
	t.Parallel()
	return ct.StartLocal(t, ct.Options{Set: settings})
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

// news returns what the player has been pushed about its friends since the last call.
func news(p *ct.Player) string {
	var entries []string
	for _, push := range ct.Pushed[pb.GSCL_FRIENDS_NOT](p) {
		for _, f := range push.Friends {
			entries = append(entries, fmt.Sprint(f.Name, " ", strings.TrimPrefix(f.Friendship.String(), "FRIENDSHIP_"), " ", f.Online))
		}
	}
	return strings.Join(entries, ", ")
}

func TestOnlyFriendsSeeThatAPlayerIsOnline(t *testing.T) {
	s := start(t)
	ann, bob := s.Login("Ann"), s.Login("Bob")
	s.Advance(time.Second)
	ct.Call(ann, &pb.CLGS_FRIEND_ADD_REQ{Name: "bob"})
	want(t, "the asker's news", news(ann), "Bob SENT false")
	want(t, "the other's news", news(bob), "Ann RECEIVED false")
	ct.Call(bob, &pb.CLGS_LOGOUT_REQ{})
	s.Advance(10 * time.Second)
	bob = s.Login("Bob")
	s.Advance(time.Second)
	want(t, "news of a player who has not accepted", news(ann), "")

	ct.Call(bob, &pb.CLGS_FRIEND_ACCEPT_REQ{Name: "Ann"})
	want(t, "after it has accepted", news(ann), "Bob MUTUAL true")
}

func TestAFriendWhoHasJustLoggedInIsShownOnlineOnce(t *testing.T) {
	s := start(t)
	ann := s.Login("Ann")
	// The rounds make friends at different times between a login and its announcement.
	for round := range 10 {
		other := s.Login(fmt.Sprint("Other", round))
		s.Advance(time.Duration(round) * 110 * time.Millisecond)
		ct.Call(ann, &pb.CLGS_FRIEND_ADD_REQ{Name: other.Name})
		ct.Call(other, &pb.CLGS_FRIEND_ACCEPT_REQ{Name: "Ann"})
		s.Advance(time.Second)
		want(t, "times that "+other.Name+" is shown online", strings.Count(news(ann), other.Name+" MUTUAL true"), 1)
	}
}

func TestAShortDropDoesNotShowAndALongOneDoes(t *testing.T) {
	s := start(t)
	ann, bob := s.Login("Ann"), s.Login("Bob")
	ct.Call(ann, &pb.CLGS_FRIEND_ADD_REQ{Name: "Bob"})
	ct.Call(bob, &pb.CLGS_FRIEND_ACCEPT_REQ{Name: "Ann"})
	s.Advance(time.Second)
	news(ann)

	bob.Drop()
	s.Advance(3 * time.Second)
	bob = s.Resume(bob)
	s.Advance(10 * time.Second)
	want(t, "after a short drop", news(ann), "")

	bob.Drop()
	s.Advance(6 * time.Second)
	want(t, "while the friend lingers", news(ann), "Bob MUTUAL false")
	s.Resume(bob)
	s.Advance(time.Second)
	want(t, "after it has resumed", news(ann), "Bob MUTUAL true")
}

func TestListsOfFriendsAndRequestsHaveLimits(t *testing.T) {
	s := start(t)
	star, fan := s.Login("Star"), s.Login("Fan")
	s.Exec(t, `WITH others AS (INSERT INTO lamina.players (name, name_key) SELECT 'n' || i, 'n' || i FROM generate_series(1, 400) i RETURNING id)
		INSERT INTO lamina.friend_offers SELECT CASE WHEN n <= 200 THEN id ELSE $1 END, CASE WHEN n <= 200 THEN $1 ELSE id END
		FROM (SELECT id, row_number() OVER () n FROM others) numbered`, star.ID)
	ct.Refused(fan, "INBOX_FULL", &pb.CLGS_FRIEND_ADD_REQ{Name: "Star"})
	ct.Refused(star, "LIST_FULL", &pb.CLGS_FRIEND_ADD_REQ{Name: "Fan"})
}
