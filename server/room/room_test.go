package room_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/game"
	"github.com/lamina-mmo/lamina/game/isles"
	"github.com/lamina-mmo/lamina/gametest"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestMain(m *testing.M) { gametest.Main(m, game.New()) }

var match = &pb.CLGS_ROOM_MATCH_REQ{Kind: "arena"}

// openArenas logs players in, and has each open an arena.
func openArenas(s *ct.Local, count int) (hosts []*ct.Player) {
	for i := range count {
		p := s.Login(fmt.Sprint("Host", i))
		ct.Call(p, &pb.CLGS_ROOM_CREATE_REQ{Kind: "arena"})
		hosts = append(hosts, p)
	}
	return hosts
}

const arenaCapacity = 8

func TestAPlaceThatWasLeftIsFreeForTheNextMatch(t *testing.T) {
	t.Parallel()
	s := ct.StartLocal(t, ct.Options{})
	// The early player leaves before the center has had a report of the room, and then after.
	for round, stay := range []time.Duration{0, time.Second} {
		early := s.Login(fmt.Sprint("Early", round))
		ct.Call(early, match)
		s.Advance(stay)
		ct.Call(early, &pb.CLGS_ROOM_LEAVE_REQ{})
		sizes := map[string]int{}
		for i := range arenaCapacity {
			sizes[ct.Call(s.Login(fmt.Sprint("Late", round, "x", i)), match).Room.Id]++
		}
		if len(sizes) != 1 {
			t.Errorf("after a stay of %v, the rooms have %v players", stay, sizes)
		}
	}
}

func TestAMatchFindsARoomWhenAllThatAreListedRefuse(t *testing.T) {
	t.Parallel()
	s := ct.StartLocal(t, ct.Options{})
	hosts := openArenas(s, 6)
	// The clock stands still, so the center does not hear that the rooms fill up.
	for i, host := range hosts {
		id := ct.Call(host, &pb.CLGS_ROOM_LIST_REQ{}).Rooms[i].Id
		for j := range arenaCapacity - 1 {
			ct.Call(s.Login(fmt.Sprint("Guest", i, "x", j)), &pb.CLGS_ROOM_JOIN_REQ{Room: id})
		}
	}
	if room := ct.Call(s.Login("Late"), match).Room; room.Players != 1 {
		t.Errorf("the match gave {%v}", room)
	}
}

func TestAMatchFindsARoomWhenAllThatAreListedHaveJustClosed(t *testing.T) {
	t.Parallel()
	s := ct.StartLocal(t, ct.Options{})
	hosts := openArenas(s, 6)
	late := s.Login("Late")
	s.Advance(time.Second)
	// The center has had a report of the rooms, and gets no other while the clock stands still.
	for _, host := range hosts {
		ct.Call(host, &pb.CLGS_ROOM_LEAVE_REQ{})
	}
	if room := ct.Call(late, match).Room; room.Players != 1 {
		t.Errorf("the match gave {%v}", room)
	}
}

func TestARosterShowsANewName(t *testing.T) {
	t.Parallel()
	ann := ct.StartLocal(t, ct.Options{}).Login("Ann")
	ct.Call(ann, match)
	ct.Call(ann, &pb.CLGS_RENAME_REQ{Name: "Anna"})
	ann.Send(&pb.CLGS_ROOM_PROBE_NOT{Nonce: ct.Push[pb.GSCL_ROOM_PROBE_NOT](ann).Nonce})
	ct.PushWhere(ann, func(roster *pb.GSCL_ROOM_NOT) bool { return roster.Members[0].Name == "Anna" })
}

// TestAClaimIsPaidOnceOrRefused has the host claim for itself, so that an answer which
// waited for the payment would never come.
func TestAClaimIsPaidOnceOrRefused(t *testing.T) {
	t.Parallel()
	for _, logsOut := range []bool{false, true} {
		s := ct.StartLocal(t, ct.Options{Set: []string{"database.lock_timeout=10ms"}})
		ann := s.Login("Ann")
		id, term := ct.HostMap(ann, "isle", isles.Atlas())
		claim := func(key uint64) *pb.CLGS_HOST_CLAIM_REQ {
			return &pb.CLGS_HOST_CLAIM_REQ{Room: id, Term: term, Player: ann.ID, Key: key, Reward: isles.Pearl, Amount: 1}
		}
		expectPaid := func(want int64) {
			t.Helper()
			if n := s.Int(t, `SELECT count(*) FROM game.ledger WHERE reason = 'pearl'`); n != want {
				t.Errorf("%d pearls are paid, want %d", n, want)
			}
		}

		// The lock makes each payment fail, as a database that is down does.
		locker := s.DB(t)
		_, err := locker.Exec(t.Context(), `BEGIN; LOCK game.paid_pearls`)
		ct.Call(ann, claim(1))
		s.Advance(100 * time.Millisecond)
		ct.Refused(ann, packets.Unavailable, claim(2))
		ct.Call(ann, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WORLD, Text: "play goes on"})
		if err := errors.Join(err, locker.Close(t.Context())); err != nil {
			t.Fatal(err)
		}
		s.Exec(t, `SET lock_timeout = 0; SELECT FROM game.paid_pearls`) // waits for the lock to go

		if logsOut {
			ct.Call(ann, &pb.CLGS_LOGOUT_REQ{})
			expectPaid(1)
			continue
		}
		s.Advance(time.Second)
		expectPaid(1)
		ct.Call(ann, claim(1))
		ct.Call(ann, claim(2))
		s.Advance(100 * time.Millisecond)
		expectPaid(2)
	}
}
