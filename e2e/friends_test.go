package e2e

import (
	"fmt"
	"strings"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func describeFriends(friends []*pb.Friend) string {
	var entries []string
	for _, f := range friends {
		entries = append(entries, fmt.Sprint(f.Name, " ", strings.TrimPrefix(f.Friendship.String(), "FRIENDSHIP_"), " ", f.Online))
	}
	return strings.Join(entries, ", ")
}

func friendList(p *ct.Player) string {
	return describeFriends(ct.Call(p, &pb.CLGS_FRIEND_LIST_REQ{}).Friends)
}

func nextFriendNews(p *ct.Player) string {
	return describeFriends(ct.Push[pb.GSCL_FRIENDS_NOT](p).Friends)
}

// befriend returns once a has been told that b is its friend, and online.
func befriend(a, b *ct.Player) {
	ct.Call(a, &pb.CLGS_FRIEND_ADD_REQ{Name: b.Name})
	ct.Call(b, &pb.CLGS_FRIEND_ACCEPT_REQ{Name: a.Name})
	ct.PushWhere(a, func(news *pb.GSCL_FRIENDS_NOT) bool { return describeFriends(news.Friends) == b.Name+" MUTUAL true" })
}

func TestFriends(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	run := sharing(t)

	run("request, decline and remove", func(t *testing.T) {
		ann, bob := one.Login(t, "Ann"), two.Login(t, "Bob")
		ct.Refused(ann, packets.NotFound, &pb.CLGS_FRIEND_ADD_REQ{Name: "Nobody"})
		ct.Refused(ann, packets.BadRequest, &pb.CLGS_FRIEND_ADD_REQ{Name: "ann"})
		ct.Refused(ann, packets.NotFound, &pb.CLGS_FRIEND_ACCEPT_REQ{Name: "Bob"})
		ct.Call(ann, &pb.CLGS_FRIEND_ADD_REQ{Name: "bob"})
		want(t, "Ann's news", nextFriendNews(ann), "Bob SENT false")
		want(t, "Bob's news", nextFriendNews(bob), "Ann RECEIVED false")
		ct.Call(bob, &pb.CLGS_FRIEND_REMOVE_REQ{Name: "Ann"})
		want(t, "declined", nextFriendNews(ann), "Bob NONE false")

		befriend(ann, bob)
		want(t, "list", friendList(ann), "Bob MUTUAL true")
		ann = two.Login(t, "Ann")
		want(t, "at login", ct.Push[pb.GSCL_FRIENDS_NOT](ann).Whole, true)
		ct.Call(ann, &pb.CLGS_FRIEND_REMOVE_REQ{Name: "Bob"})
		want(t, "Bob's list", friendList(bob), "")
	})

	run("a move or a drop does not show, and a logout does", func(t *testing.T) {
		watcher, mover, leaver := one.Login(t, "Watcher"), two.Login(t, "Mover"), two.Login(t, "Leaver")
		befriend(watcher, mover)
		befriend(watcher, leaver)
		dropAndWait(t, two, mover)
		one.Resume(mover)
		logOut(leaver)
		want(t, "the first news", nextFriendNews(watcher), "Leaver MUTUAL false")
		two.Login(t, "Leaver")
		want(t, "the next", nextFriendNews(watcher), "Leaver MUTUAL true")
	})
}

func TestFriendsThroughFaults(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	ann, bob, cat := one.Login(t, "Ann"), two.Login(t, "Bob"), two.Login(t, "Cat")
	befriend(ann, bob)
	befriend(ann, cat)

	c.Center.Kill()
	logOut(cat) // nobody hears of it
	c.Center.Start()
	c.WaitReady()
	ct.Eventually(t, "only Bob shows online", func() bool { return friendList(ann) == "Bob MUTUAL true, Cat MUTUAL false" })

	two.Kill()
	ct.PushWhere(ann, func(news *pb.GSCL_FRIENDS_NOT) bool { return describeFriends(news.Friends) == "Bob MUTUAL false" })
	want(t, "list", friendList(ann), "Bob MUTUAL false, Cat MUTUAL false")
}
