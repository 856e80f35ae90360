package social_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lamina-mmo/lamina/gametest"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server"
)

func TestMain(m *testing.M) {
	// The command line overrides these. -rapid.seed=0 draws a new seed.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "30", "rapid.steps": "120", "rapid.nofailfile": "true", "rapid.shrinktime": "10s"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	gametest.Main(m, server.Game{Name: "social"})
}

// TestRandomOperationsMatchTheModel checks each answer, and after each operation all that
// every client has been told by pushes: its friend list, its roster and its invitations.
func TestRandomOperationsMatchTheModel(t *testing.T) {
	s := ct.StartLocal(t, ct.Options{Set: []string{
		fmt.Sprint("party.max_size=", partySize), "party.invite_ttl=1h", "party.leader_grace=1000h",
		"party.invites_per_second=0", "chat.per_second=0", "limits.database_time=0s", "limits.exempt=::1",
	}})
	var runs int
	rapid.Check(t, func(rt *rapid.T) {
		runs++
		r := &run{outer: t, server: s, prefix: fmt.Sprintf("r%dx", runs), clients: map[*person]*client{}}
		for _, name := range []string{"Ann", "Bill", "Robin"} {
			r.signUp(rt, name)
		}
		rt.Repeat(r.operations())
	})
}

// A run is one sequence of operations. Its prefix keeps its names apart from those of other runs.
type run struct {
	model
	outer   *testing.T
	server  *ct.Local
	prefix  string
	clients map[*person]*client
}

// A client is a connection, and what its pushes have told it.
type client struct {
	*ct.Player
	key         string
	renames     int
	friends     map[int64]*pb.Friend
	roster      *pb.GSCL_PARTY_NOT
	invitations map[int64]bool
}

func try[A packets.Packet](t *rapid.T, c *client, want string, req packets.Request[A]) {
	_, err := ct.Try(c.Player, req)
	t.Logf("%s {%v}: %v", req.PacketInfo().Name, req, err)
	if got := packets.CodeOf(err); got != want || err != nil && want == "" {
		t.Fatalf("want %q", want)
	}
}

func (r *run) connect(t *rapid.T, c *client, want, name string, create bool) {
	c.Player, c.friends, c.roster, c.invitations = r.server.Connect(), map[int64]*pb.Friend{}, nil, map[int64]bool{}
	try(t, c, want, &pb.CLGS_LOGIN_REQ{Name: r.prefix + name, DeviceKey: c.key, Create: create})
}

func (r *run) signUp(t *rapid.T, name string) {
	c, want := &client{key: fmt.Sprint(ct.DeviceKey, len(r.people))}, r.model.signUp(name)
	if r.connect(t, c, want, name, true); want == "" {
		r.clients[r.people[len(r.people)-1]] = c
	}
}

func (r *run) anybody(t *rapid.T) *person {
	return r.people[rapid.IntRange(0, len(r.people)-1).Draw(t, "player")]
}

func anySpelling(t *rapid.T) string {
	return rapid.SampledFrom(slices.Sorted(maps.Keys(spellings))).Draw(t, "name")
}

// byPlayer makes an operation of a player who is online.
func (r *run) byPlayer(op func(t *rapid.T, p *person, c *client)) func(*rapid.T) {
	return func(t *rapid.T) {
		p := r.anybody(t)
		if !p.online {
			p.online = true
			r.connect(t, r.clients[p], "", p.name, false)
			r.check(t)
		}
		t.Logf("%s acts", p.name)
		op(t, p, r.clients[p])
	}
}

// naming makes an operation that names a player: mostly one who exists.
func naming[A packets.Packet](r *run, rule func(*person, string) string, request func(name string) packets.Request[A]) func(*rapid.T) {
	return r.byPlayer(func(t *rapid.T, p *person, c *client) {
		name := r.anybody(t).name
		if rapid.IntRange(0, 7).Draw(t, "dice") == 7 {
			name = anySpelling(t)
		}
		try(t, c, rule(p, name), request(r.prefix+name))
	})
}

// answering makes an operation that answers an invitation: mostly one that the player has.
func answering[A packets.Packet](r *run, rule func(*person, *party) string, request func(id int64) packets.Request[A]) func(*rapid.T) {
	return r.byPlayer(func(t *rapid.T, p *person, c *client) {
		choices := slices.DeleteFunc(slices.Clone(r.parties), func(party *party) bool { return party.invited[p] == nil })
		if len(choices) == 0 || rapid.IntRange(0, 7).Draw(t, "dice") == 7 {
			choices = r.parties
		}
		if len(choices) == 0 {
			return
		}
		party := choices[rapid.IntRange(0, len(choices)-1).Draw(t, "party")]
		want := rule(p, party)
		if try(t, c, want, request(party.id)); want == "" {
			delete(c.invitations, party.id)
		}
	})
}

func (r *run) operations() map[string]func(*rapid.T) {
	invite := naming(r, r.invite, func(name string) packets.Request[*pb.GSCL_PARTY_INVITE_ACK] {
		return &pb.CLGS_PARTY_INVITE_REQ{Name: name}
	})
	join := answering(r, (*person).join, func(id int64) packets.Request[*pb.GSCL_PARTY_JOIN_ACK] { return &pb.CLGS_PARTY_JOIN_REQ{PartyId: id} })
	return map[string]func(*rapid.T){
		"":        r.check,
		"sign up": func(t *rapid.T) { r.signUp(t, anySpelling(t)) },
		"log in again": r.byPlayer(func(t *rapid.T, p *person, c *client) {
			r.connect(t, c, "", p.name, false)
			r.server.Advance(3 * time.Second) // until then, its name counts as that of a player who is moving
		}),
		"log out": r.byPlayer(func(t *rapid.T, p *person, c *client) {
			p.online = false
			try(t, c, "", &pb.CLGS_LOGOUT_REQ{})
		}),
		"rename": r.byPlayer(func(t *rapid.T, p *person, c *client) {
			if c.renames++; c.renames <= 30 { // the limit on an account
				name := anySpelling(t)
				try(t, c, r.rename(p, name), &pb.CLGS_RENAME_REQ{Name: r.prefix + name})
			}
		}),
		"time passes": r.expire,

		"add": naming(r, func(p *person, name string) string { return r.befriend(p, name, false) },
			func(name string) packets.Request[*pb.GSCL_FRIEND_ADD_ACK] { return &pb.CLGS_FRIEND_ADD_REQ{Name: name} }),
		"accept": naming(r, func(p *person, name string) string { return r.befriend(p, name, true) },
			func(name string) packets.Request[*pb.GSCL_FRIEND_ACCEPT_ACK] {
				return &pb.CLGS_FRIEND_ACCEPT_REQ{Name: name}
			}),
		"remove": naming(r, r.unfriend,
			func(name string) packets.Request[*pb.GSCL_FRIEND_REMOVE_ACK] {
				return &pb.CLGS_FRIEND_REMOVE_REQ{Name: name}
			}),
		"block":   naming(r, r.block, func(name string) packets.Request[*pb.GSCL_BLOCK_ACK] { return &pb.CLGS_BLOCK_REQ{Name: name} }),
		"unblock": naming(r, r.unblock, func(name string) packets.Request[*pb.GSCL_UNBLOCK_ACK] { return &pb.CLGS_UNBLOCK_REQ{Name: name} }),

		// Parties take several steps to form, so those steps come more often.
		"invite": invite, "invite 2": invite, "invite 3": invite, "join": join, "join 2": join,
		"decline": answering(r, (*person).decline,
			func(id int64) packets.Request[*pb.GSCL_PARTY_DECLINE_ACK] {
				return &pb.CLGS_PARTY_DECLINE_REQ{PartyId: id}
			}),
		"withdraw": naming(r, r.withdraw,
			func(name string) packets.Request[*pb.GSCL_PARTY_WITHDRAW_ACK] {
				return &pb.CLGS_PARTY_WITHDRAW_REQ{Name: name}
			}),
		"leave": r.byPlayer(func(t *rapid.T, p *person, c *client) { try(t, c, p.leave(), &pb.CLGS_PARTY_LEAVE_REQ{}) }),
		"kick": naming(r, func(p *person, name string) string {
			return r.asLeader(p, name, func(member *person) { member.leave() })
		},
			func(name string) packets.Request[*pb.GSCL_PARTY_KICK_ACK] { return &pb.CLGS_PARTY_KICK_REQ{Name: name} }),
		"promote": naming(r, func(p *person, name string) string {
			return r.asLeader(p, name, func(member *person) { p.party.leader = member })
		},
			func(name string) packets.Request[*pb.GSCL_PARTY_PROMOTE_ACK] {
				return &pb.CLGS_PARTY_PROMOTE_REQ{Name: name}
			}),
	}
}

// expire now and then ends every invitation and every hold on a name.
func (r *run) expire(t *rapid.T) {
	if rapid.IntRange(0, 3).Draw(t, "dice") != 3 {
		return
	}
	r.server.Exec(r.outer, `UPDATE lamina.party_invites SET expires = now(); UPDATE lamina.held_names SET expires = now()`)
	for _, party := range r.parties {
		clear(party.invited)
	}
	for p, c := range r.clients {
		clear(p.held)
		clear(c.invitations)
	}
}

func (c *client) readPushes() {
	for _, push := range ct.Pushed[pb.GSCL_FRIENDS_NOT](c.Player) {
		if push.Whole {
			clear(c.friends)
		}
		for _, friend := range push.Friends {
			c.friends[friend.PlayerId] = friend
		}
	}
	for _, push := range ct.Pushed[pb.GSCL_PARTY_NOT](c.Player) {
		c.roster = push
	}
	for _, push := range ct.Pushed[pb.GSCL_PARTY_INVITE_NOT](c.Player) {
		c.invitations[push.PartyId] = true
	}
	for _, push := range ct.Pushed[pb.GSCL_PARTY_WITHDRAWN_NOT](c.Player) {
		delete(c.invitations, push.PartyId)
	}
}

func (r *run) check(t *rapid.T) {
	online := slices.DeleteFunc(slices.Clone(r.people), func(p *person) bool { return !p.online })
	for _, p := range online {
		if r.clients[p].readPushes(); p.party != nil && p.party.id == 0 {
			p.party.id = r.clients[p].roster.GetPartyId()
		}
	}
	for _, p := range online {
		c, friends := r.clients[p], map[string]pb.Friendship{}
		for _, friend := range c.friends {
			if friend.Friendship != pb.Friendship_FRIENDSHIP_NONE {
				friends[strings.TrimPrefix(friend.Name, r.prefix)] = friend.Friendship
			}
		}
		if want := r.friendsOf(p); !maps.Equal(friends, want) {
			t.Fatalf("%s sees the friends %v, want %v", p.name, friends, want)
		}
		roster := strings.ReplaceAll(describeRoster(c.roster.GetPartyId(), c.roster.GetLeader(), c.roster.GetMembers()), r.prefix, "")
		if roster != p.roster() {
			t.Fatalf("%s sees %s, want %s", p.name, roster, p.roster())
		}
		if want := r.invitationsOf(p); !maps.Equal(c.invitations, want) {
			t.Fatalf("%s sees invitations to %v, want %v", p.name, c.invitations, want)
		}
	}
}
