package rooms

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/room"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// The lobby's tests play nothing, so any kind of room will do.
const lobbyKind, lobbyCapacity = "arena", 8

type seeker struct {
	*room.Lobby
	name    string
	invites chan *pb.GSCL_ROOM_INVITE_NOT
}

// seekers logs players in on each server in turn.
func seekers(t *testing.T, c *ct.Cluster, name string, n int) (all []seeker) {
	for i := range n {
		s := seeker{name: fmt.Sprint(name, i), invites: make(chan *pb.GSCL_ROOM_INVITE_NOT, 4)}
		conn, _ := login(t, c.Servers[i%len(c.Servers)], s.name, client.Options{})
		s.Lobby = room.NewLobby(conn, room.Options{OnInvite: func(invite *pb.GSCL_ROOM_INVITE_NOT) { s.invites <- invite }})
		all = append(all, s)
	}
	return all
}

func (s seeker) open(t *testing.T, req *pb.CLGS_ROOM_CREATE_REQ) *room.Room {
	t.Helper()
	req.Kind = lobbyKind
	r, err := s.Create(t.Context(), req)
	must(t, err)
	return r
}

func (s seeker) tryJoin(t *testing.T, req *pb.CLGS_ROOM_JOIN_REQ) (code string) {
	_, err := s.Join(t.Context(), req)
	return packets.CodeOf(err)
}

func (s seeker) listed(t *testing.T, id string) *pb.Room {
	rooms, err := s.List(t.Context(), lobbyKind)
	must(t, err)
	if i := slices.IndexFunc(rooms, func(r *pb.Room) bool { return r.Id == id }); i >= 0 {
		return rooms[i]
	}
	return nil
}

// showsRoster waits for a roster such as "Ann Bob(watches) Eve(away)".
func showsRoster(t *testing.T, r *room.Room, wanted string) {
	t.Helper()
	ct.Eventually(t, "the roster is "+wanted, func() bool {
		var names []string
		for _, m := range r.Roster().Members {
			names = append(names, m.Name+map[bool]string{true: "(watches)"}[m.Spectator]+map[bool]string{true: "(away)"}[m.Away])
		}
		return strings.Join(names, " ") == wanted
	})
}

func TestLobby(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"rooms.away_time=4s"}})

	// First, while there is no other room to be matched into.
	t.Run("quick matches made at once on two servers fill rooms", func(t *testing.T) {
		all := seekers(t, c, "Quick", lobbyCapacity+3)
		var group sync.WaitGroup
		for _, s := range all {
			group.Go(func() {
				if _, err := s.Match(t.Context(), &pb.CLGS_ROOM_MATCH_REQ{Kind: lobbyKind}); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		sizes := map[string]int{}
		for _, s := range all {
			sizes[s.Current().ID()]++
		}
		want(t, "sizes", fmt.Sprint(slices.Sorted(maps.Values(sizes))), fmt.Sprint([]int{3, lobbyCapacity}))
	})

	t.Run("create, list, join, watch and leave", func(t *testing.T) {
		t.Parallel()
		s := seekers(t, c, "Guest", 3)
		r := s[0].open(t, &pb.CLGS_ROOM_CREATE_REQ{Title: "Früh am Morgen"})
		want(t, "the title on another server", s[1].listed(t, r.ID()).GetTitle(), "Früh am Morgen")
		want(t, "joining", s[1].tryJoin(t, &pb.CLGS_ROOM_JOIN_REQ{Room: r.ID()}), "")
		want(t, "watching", s[2].tryJoin(t, &pb.CLGS_ROOM_JOIN_REQ{Room: r.ID(), Spectate: true}), "")
		showsRoster(t, s[1].Current(), "Guest0 Guest1 Guest2(watches)")

		for _, id := range []string{"", "nonsense", "x@server-1", "x@center-1", "x@>", r.ID() + "/7"} {
			want(t, "joining "+id, s[1].tryJoin(t, &pb.CLGS_ROOM_JOIN_REQ{Room: id}), packets.NotFound)
		}
		_, err := s[1].Match(t.Context(), &pb.CLGS_ROOM_MATCH_REQ{Kind: "arnea"})
		want(t, "a typo names the kinds", strings.Contains(fmt.Sprint(err), lobbyKind), true)
		want(t, "a refusal leaves the player where it was", s[1].Current().ID(), r.ID())

		hidden := s[1].open(t, &pb.CLGS_ROOM_CREATE_REQ{Hidden: true})
		want(t, "a hidden room", s[0].listed(t, hidden.ID()), nil)
		must(t, s[2].Client().Logout(t.Context()))
		showsRoster(t, r, "Guest0")
		must(t, r.Leave(t.Context()))
		want(t, "an empty room", s[0].tryJoin(t, &pb.CLGS_ROOM_JOIN_REQ{Room: r.ID()}), packets.NotFound)
		ct.Eventually(t, "it is off the list", func() bool { return s[0].listed(t, r.ID()) == nil })
	})

	t.Run("a party gets places for all or for none", func(t *testing.T) {
		t.Parallel()
		party, others := seekers(t, c, "Friend", 2), seekers(t, c, "Stranger", lobbyCapacity-1)
		formParty(t, party[0], party[1])
		id := others[0].open(t, &pb.CLGS_ROOM_CREATE_REQ{Hidden: true}).ID()
		for _, s := range others[1:] {
			want(t, "a stranger", s.tryJoin(t, &pb.CLGS_ROOM_JOIN_REQ{Room: id}), "")
		}
		want(t, "two for one place", party[0].tryJoin(t, &pb.CLGS_ROOM_JOIN_REQ{Room: id, Party: true}), "ROOM_FULL")
		must(t, others[1].Current().Leave(t.Context()))
		want(t, "two for two places", party[0].tryJoin(t, &pb.CLGS_ROOM_JOIN_REQ{Room: id, Party: true}), "")
		want(t, "a stranger for the held place", others[1].tryJoin(t, &pb.CLGS_ROOM_JOIN_REQ{Room: id}), "ROOM_FULL")
		ct.Eventually(t, "the friend is invited", func() bool { return len(party[1].invites) > 0 })
		want(t, "the friend", party[1].tryJoin(t, &pb.CLGS_ROOM_JOIN_REQ{Room: (<-party[1].invites).Room.Id}), "")

		abandoned := party[0].open(t, &pb.CLGS_ROOM_CREATE_REQ{Hidden: true, Party: true})
		must(t, abandoned.Leave(t.Context()))
		want(t, "a room that has only held places", party[1].tryJoin(t, &pb.CLGS_ROOM_JOIN_REQ{Room: abandoned.ID()}), packets.NotFound)
	})

	t.Run("a place outlasts a move, and a drop for a while", func(t *testing.T) {
		t.Parallel()
		s := seekers(t, c, "Rover", 3)
		r := s[0].open(t, &pb.CLGS_ROOM_CREATE_REQ{Hidden: true})
		for _, other := range s[1:] {
			want(t, "joining", other.tryJoin(t, &pb.CLGS_ROOM_JOIN_REQ{Room: r.ID()}), "")
		}
		c.Servers[0].Eval(t, `players.move("Rover0", "server-2")`)
		ct.Eventually(t, "it has moved", func() bool { return s[0].Client().ServerID() == "server-2" })
		s[1].Client().Close()
		showsRoster(t, r, "Rover0 Rover1(away) Rover2")
		showsRoster(t, r, "Rover0 Rover2")
	})
}

func formParty(t *testing.T, leader, other seeker) {
	t.Helper()
	var invited, joined atomic.Int64
	client.On(other.Client(), func(invite *pb.GSCL_PARTY_INVITE_NOT) { invited.Store(invite.PartyId) })
	client.On(leader.Client(), func(roster *pb.GSCL_PARTY_NOT) { joined.Store(int64(len(roster.Members))) })
	_, err := client.Call(t.Context(), leader.Client(), &pb.CLGS_PARTY_INVITE_REQ{Name: other.name})
	must(t, err)
	ct.Eventually(t, "the invitation has come", func() bool { return invited.Load() != 0 })
	_, err = client.Call(t.Context(), other.Client(), &pb.CLGS_PARTY_JOIN_REQ{PartyId: invited.Load()})
	must(t, err)
	ct.Eventually(t, "the party has formed", func() bool { return joined.Load() == 2 })
}

func TestRoomsThroughOutages(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	s := seekers(t, c, "Stayer", 4)
	near := s[0].open(t, &pb.CLGS_ROOM_CREATE_REQ{})

	c.Center.Kill()
	ct.Eventually(t, "the link is down", func() bool { return c.Servers[0].Metric("lamina_link_up") == 0 })
	want(t, "joining by id with no center", s[2].tryJoin(t, &pb.CLGS_ROOM_JOIN_REQ{Room: near.ID()}), "")
	_, err := s[2].List(t.Context(), "")
	want(t, "listing with no center", packets.CodeOf(err), packets.Unavailable)
	c.Center.Restart()
	ct.Eventually(t, "the new center lists the room", func() bool { return s[1].listed(t, near.ID()).GetPlayers() == 2 })

	want(t, "joining from afar", s[1].tryJoin(t, &pb.CLGS_ROOM_JOIN_REQ{Room: near.ID()}), "")
	far := s[1].Current()
	c.Servers[0].Kill()
	ct.Eventually(t, "the room has ended with its server", func() bool { return far.Err() != nil })
	want(t, "the reason", packets.CodeOf(far.Err()), packets.NotFound)
	next, err := s[1].Match(t.Context(), &pb.CLGS_ROOM_MATCH_REQ{Kind: lobbyKind})
	must(t, err)
	showsRoster(t, next, "Stayer1")
}
