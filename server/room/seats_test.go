package room_test

import (
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/game/procs"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server"
	"github.com/lamina-mmo/lamina/server/room"
)

// A league is a cluster whose one server lets the test call its rooms, and pays a gold piece to Ann for each result.
type league struct {
	*ct.Local
	t        *testing.T
	rooms    *room.Rooms
	maker    *user.Actor[string, struct{}]
	results  []room.Result
	ann, bob *ct.Player
}

func newLeague(t *testing.T, set ...string) *league {
	t.Parallel()
	l := &league{Local: ct.StartLocal(t, ct.Options{Set: set}), t: t}
	first := l.LocalServer
	l.LocalServer = l.AddServerOf(func(g *server.Game) {
		declare := g.Rooms
		g.Rooms = func(rooms *room.Rooms, r *user.Registry) {
			declare(rooms, r)
			l.rooms, l.maker = rooms, user.NewActor[string, struct{}](r, "matchmaker", nil)
			rooms.OnEnd(l.pay)
			// Any one-way packet between servers will do as a ticket.
			user.ReceiveOn(l.maker, func(_ *struct{}, t *user.Turn, _ *clusterpb.GSGS_ROOM_ENDED_NOT) error {
				_, err := rooms.Open(t, l.duel())
				return err
			})
		}
	})
	first.Stop()
	l.Advance(time.Second)
	l.ann, l.bob = l.Login("Ann"), l.Login("Bob")
	return l
}

func (l *league) pay(t *user.Turn, result room.Result) error {
	_, err := user.Await(t, procs.GrantGold{NameKey: user.NameKey("Ann"), Amount: 1, Reason: "prize"})
	if err == nil {
		l.results = append(l.results, result)
	}
	return err
}

func (l *league) duel() room.Opening {
	return room.Opening{Kind: "arena", Players: []int64{l.ann.ID, l.bob.ID}, SeatTime: 10 * time.Second}
}

func (l *league) tryOpen(o room.Opening) (id string, err error) {
	err = l.Do(func(t *user.Turn) (err error) {
		id, err = l.rooms.Open(t, o)
		return err
	})
	return id, err
}

func (l *league) open(o room.Opening) string {
	l.t.Helper()
	id, err := l.tryOpen(o)
	if err != nil {
		l.t.Fatal(err)
	}
	return id
}

func join(id string) *pb.CLGS_ROOM_JOIN_REQ { return &pb.CLGS_ROOM_JOIN_REQ{Room: id} }

func watch(id string) *pb.CLGS_ROOM_JOIN_REQ { return &pb.CLGS_ROOM_JOIN_REQ{Room: id, Spectate: true} }

func TestAnActorSeatsPlayersAndNobodyElseEnters(t *testing.T) {
	l := newLeague(t)
	eve := l.Login("Eve")
	if err := l.Do(func(t *user.Turn) error { return user.Send(t, l.maker.At("one"), &clusterpb.GSGS_ROOM_ENDED_NOT{}) }); err != nil {
		t.Fatal(err)
	}
	seat := ct.Push[pb.GSCL_ROOM_SEAT_NOT](l.ann)
	id := seat.Room.Id
	if other := ct.Push[pb.GSCL_ROOM_SEAT_NOT](l.bob); other.Room.Id != id || seat.HeldMs != 10_000 || !seat.Room.Seated {
		t.Fatalf("the seats are {%v} and {%v}", seat, other)
	}
	ct.Call(l.ann, &pb.CLGS_PARTY_INVITE_REQ{Name: "Eve"})
	ct.Call(eve, &pb.CLGS_PARTY_JOIN_REQ{PartyId: ct.Push[pb.GSCL_PARTY_INVITE_NOT](eve).PartyId})
	ct.Call(l.ann, &pb.CLGS_ROOM_JOIN_REQ{Room: id, Party: true})
	ct.Refused(eve, "ROOM_FULL", join(id))
	ct.Refused(eve, "ROOM_FULL", watch(id))
	l.Advance(time.Second)
	if listed := ct.Call(eve, &pb.CLGS_ROOM_LIST_REQ{}).Rooms; len(listed) > 0 || ct.Call(eve, match).Room.Id == id {
		t.Errorf("the room is matched, or listed in %v", listed)
	}

	// A player who leaves gives up its seat, and the room still waits for the other.
	ct.Call(l.ann, &pb.CLGS_ROOM_LEAVE_REQ{})
	ct.Refused(l.ann, "ROOM_FULL", join(id))
	ct.Call(l.bob, join(id))
}

func TestASeatRunsOut(t *testing.T) {
	l := newLeague(t)
	watchable := l.duel()
	watchable.Watchable = true
	empty, half := l.open(l.duel()), l.open(watchable)
	l.Advance(9 * time.Second)
	ct.Call(l.ann, join(half))
	l.Advance(2 * time.Second)
	ct.Refused(l.bob, packets.NotFound, join(empty))
	ct.Refused(l.bob, "ROOM_FULL", join(half))
	ct.Call(l.bob, watch(half))
	if len(l.results) > 0 {
		t.Errorf("the game has heard %v", l.results)
	}
}

func TestABadOpeningIsRefused(t *testing.T) {
	l := newLeague(t)
	for _, c := range []struct {
		code string
		room.Opening
	}{
		{packets.NotFound, room.Opening{Kind: "chess", Players: []int64{1}}},
		{packets.BadRequest, room.Opening{Kind: "arena"}},
		{packets.BadRequest, room.Opening{Kind: "arena", Players: []int64{1, 1}}},
		{packets.BadRequest, room.Opening{Kind: "arena", Players: []int64{1}, SeatTime: time.Hour}},
		{"ROOM_FULL", room.Opening{Kind: "arena", Players: []int64{1, 2, 3, 4, 5, 6, 7, 8, 9}}},
	} {
		if _, err := l.tryOpen(c.Opening); packets.CodeOf(err) != c.code {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func TestANewLoginReturnsToItsRoom(t *testing.T) {
	l := newLeague(t)
	other, back := l.AddServer(), &pb.CLGS_ROOM_RETURN_REQ{}
	id := ct.Call(l.ann, &pb.CLGS_ROOM_CREATE_REQ{Kind: "arena", Hidden: true}).Room.Id
	ct.Call(l.bob, watch(id))
	seated := l.open(l.duel())
	l.ann.Drop()
	l.Advance(time.Second)
	ann, bob := other.Login("Ann"), other.Login("Bob")
	if ack := ct.Call(ann, back); ack.Room.GetId() != id || ack.Spectator {
		t.Errorf("Ann returns to {%v}", ack)
	}
	if ack := ct.Call(bob, back); ack.Room.GetId() != id || !ack.Spectator {
		t.Errorf("Bob returns to {%v}", ack)
	}

	// The center has not heard that Bob has left, but the room knows.
	for _, want := range []string{seated, ""} {
		ct.Call(bob, &pb.CLGS_ROOM_LEAVE_REQ{})
		if ack := ct.Call(bob, back); ack.Room.GetId() != want {
			t.Errorf("Bob returns to {%v}, want %q", ack, want)
		}
	}
}

func TestAPlayerWhoReloadsLearnsHowItsMatchHasEnded(t *testing.T) {
	l := newLeague(t)
	other, back := l.AddServer(), &pb.CLGS_ROOM_RETURN_REQ{}
	id := ct.Call(l.ann, &pb.CLGS_ROOM_CREATE_REQ{Kind: "arena"}).Room.Id
	l.ann.Drop()
	if err := l.Do(func(t *user.Turn) error { return l.rooms.End(t, id, []byte("won")) }); err != nil {
		t.Fatal(err)
	}
	l.Advance(time.Second)
	ann := other.Login("Ann")
	if ack := ct.Call(ann, back); ack.Room != nil || ack.Ending.GetRoom() != id || string(ack.Ending.GetResult()) != "won" {
		t.Errorf("Ann is told {%v}", ack)
	}
	if ack := ct.Call(l.bob, back); ack.Ending != nil {
		t.Errorf("Bob, who has not played, is told {%v}", ack)
	}
}

func TestARoomHasItsOwnChat(t *testing.T) {
	t.Parallel()
	s := ct.StartLocal(t, ct.Options{Set: []string{"chat.burst=5"}})
	ann, bob, cy, eve := s.Login("Ann"), s.AddServer().Login("Bob"), s.Login("Cy"), s.Login("Eve")
	say := &pb.CLGS_CHAT_REQ{Channel: pb.Channel_ROOM, Text: "good luck"}
	ct.Refused(eve, "NOT_IN_ROOM", say)
	id := ct.Call(ann, match).Room.Id
	ct.Call(bob, watch(id))
	ct.Call(cy, join(id))
	ct.Call(cy, &pb.CLGS_BLOCK_REQ{Name: "Ann"})
	ct.Refused(ann, packets.BadRequest, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_ROOM})
	ct.Call(ann, say)
	s.Advance(100 * time.Millisecond)
	for p, want := range map[*ct.Player]int{ann: 1, bob: 1, cy: 0, eve: 0} {
		if lines := ct.Pushed[pb.GSCL_CHAT_NOT](p); len(lines) != want || want > 0 && (lines[0].From != "Ann" || lines[0].Channel != pb.Channel_ROOM) {
			t.Errorf("%s has heard %v", p.Name, lines)
		}
	}
	for range 5 {
		ct.Call(bob, say)
	}
	ct.Refused(bob, packets.RateLimited, say)
}

func TestARepeatedOpeningDoesNotPlayAMatchAgain(t *testing.T) {
	l := newLeague(t)
	id := l.open(l.duel())
	if err := l.end(id, []byte("Ann wins")); err != nil {
		t.Fatal(err)
	}
	err := l.Do(func(t *user.Turn) error {
		_, err := user.Ask(t, user.Server(l.ID), &clusterpb.GSGS_ROOM_OPEN_REQ{Room: id, Kind: "arena", Players: l.duel().Players, HeldMs: 10_000})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	ct.Refused(l.ann, packets.NotFound, join(id))
}
