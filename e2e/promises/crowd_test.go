package promises

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	gamepb "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

func TestOnePlayersChatDisconnectsNobody(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 1, Set: []string{"limits.exempt=127.0.0.0/8"}})
	server := c.Servers[0]
	listeners := make([]*ct.Player, 300)
	for i := range listeners {
		listeners[i] = server.Login(t, fmt.Sprint("Listener", i))
	}
	loud, said := server.Login(t, "Loud"), 0
	for range 200 {
		if _, err := ct.Try(loud, &pb.CLGS_CHAT_REQ{Channel: pb.Channel_WORLD, Text: strings.Repeat("😀", 1000)}); err == nil {
			said++
		}
	}
	for _, p := range listeners {
		for range said {
			heard(p)
		}
		ct.Call(p, &pb.CLGS_PING_REQ{})
	}
	want(t, "the limit counts bytes", said > 0 && said < 100, true)
}

func TestAFloodOfWhispersLeavesRoomForOrdinaryOnes(t *testing.T) {
	s, friend := local(t)
	victim := s.Login("Victim")
	refused := 0
	for i := range 3 {
		flooder := s.Login(fmt.Sprint("Flooder", i))
		for range 150 {
			if _, err := ct.Try(flooder, whisper("Victim", strings.Repeat("😀", 1000))); packets.CodeOf(err) == packets.Busy {
				refused++
			}
		}
	}
	want(t, "most of the flood is refused", refused > 225, true)
	ct.Call(friend, whisper("Victim", "are you all right?"))
	want(t, "the victim's own request", run(victim, "count"), "1")
}

func TestDatabaseTimeIsLimitedForTheAccount(t *testing.T) {
	s, ann := local(t, "limits.database_time=5ms")
	spend := func(text string) {
		t.Helper()
		for range 100 {
			if run(ann, text) == packets.RateLimited {
				return
			}
		}
		t.Errorf("%q was never refused", text)
	}
	spend("burn 400000")
	ct.Call(ann, &gamepb.CLGS_ECHO_REQ{}) // it needs no database
	want(t, "another account", run(s.Login("Bob"), "burn 1"), "1")
	ann = s.Login("Ann")
	want(t, "after a new login", run(ann, "burn 1"), packets.RateLimited)

	ann = s.Login("Cat")
	spend("ask server-1: burn 400000")
}

func TestTheBytesOfAnswersAreLimitedForTheAccount(t *testing.T) {
	s, ann := local(t, "limits.bytes_per_second=100000")
	start := s.Now()
	for range 29 {
		want(t, "bytes", len(run(ann, "pad 100000")), 100000)
	}
	// The first nine use up the burst of 800 kB, and the rest come at 200 kB a second.
	want(t, "time on the fake clock", s.Now().Sub(start).Round(time.Second), 10*time.Second)
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// The tests of the heap run alone, as they share it with the server.

func TestAnswersBetweenServersAreNotHoarded(t *testing.T) {
	s := ct.StartLocal(t, ct.Options{Set: []string{"limits.bytes_per_second=0"}})
	ann, before := s.Login("Ann"), liveHeap()
	for range 1000 {
		run(ann, "ask server-1: pad 20000")
	}
	if grown := liveHeap() - before; grown > 4<<20 {
		t.Errorf("20 MB of answers have left %d bytes behind", grown)
	}
}

func TestAvatarsThatHaveLeftAreFreed(t *testing.T) {
	s := ct.StartLocal(t, ct.Options{})
	players := make([]*ct.Player, 20)
	for i := range players {
		players[i] = s.Login(fmt.Sprint("Visitor", i))
	}
	churn := func(visits int) int64 {
		for i := range visits {
			p := players[i%len(players)]
			ct.Call(p, &pb.CLGS_WORLD_EXIT_REQ{})
			ct.Call(p, &pb.CLGS_WORLD_ENTER_REQ{})
			zone := ct.Push[pb.GSCL_ZONE_NOT](p)
			p.Send(&pb.CLGS_PUSHES_SEEN_NOT{LastPush: p.LastPush})
			ct.PushWhere(p, func(s *pb.GSCL_SNAPSHOT_NOT) bool { return s.View == zone.View })
		}
		return liveHeap()
	}
	before := churn(600)
	if grown := churn(3000) - before; grown > 1<<20 {
		t.Errorf("3,000 visits have left %d bytes behind", grown)
	}
}
