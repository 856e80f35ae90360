package rooms

import (
	"cmp"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/client/hosted"
	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/game/isles"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
)

func TestAMapOutlivesItsHosts(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	one, two := c.Servers[0], c.Servers[1]
	ann := land(t, one, "Ann", "", hosted.Options{Direct: true})
	bob := land(t, two, "Bob", ann.Room().ID(), hosted.Options{})
	x := 20.0
	// play checks that both are under a host, where they were, and that a move gets through.
	play := func(host int64) {
		t.Helper()
		ann.under(t, host)
		bob.under(t, host)
		x += 0.5
		ann.walkTo(t, x, 20)
		ct.Eventually(t, "Bob to see Ann's move", func() bool { return bob.sees(ann.id, x, 20) })
		want(t, "avatars", len(bob.all("avatar")), 2)
		e, _ := bob.Entity(uint64(ann.id))
		want(t, "her name", e.Text("name"), "Ann")
	}
	play(0)

	// The host is in no room, and on another server than the map's.
	first, _, firstID := volunteer(t, two, "First", hosted.HostOptions{Direct: true})
	ann.under(t, firstID)
	want(t, "the avatar is where the server left it", ann.sees(ann.id, x, 20), true)
	play(firstID)
	want(t, "direct, as both have agreed", ann.Status().Direct, true)
	want(t, "direct, without the guest's consent", bob.Status().Direct, false)

	ann.Walk(x, 39)
	ct.Eventually(t, "a leap to be corrected", func() bool { _, y := ann.Position(); return y == 20 })

	// The second's port is not the one that it listens on, as behind a router that does not pass it.
	cord := ct.NewWire(t, one.Addr)
	shut := ct.NewWire(t, one.Addr)
	second, _, secondID := volunteer(t, &ct.Member{Addr: cord.Addr}, "Second", hosted.HostOptions{Direct: true, Port: portOf(t, shut.Addr)})
	must(t, first.Stop(t.Context()))
	ann.under(t, secondID)
	want(t, "the avatar is where the first host left it", ann.sees(ann.id, x, 20), true)
	play(secondID)
	want(t, "direct, though dialling has failed", ann.Status().Direct, false)

	_, third, thirdID := volunteer(t, one, "Third", hosted.HostOptions{})
	cutAt := time.Now()
	cord.Cut()
	ann.under(t, thirdID)
	t.Logf("a frozen host was replaced in %v", time.Since(cutAt))
	play(thirdID)
	want(t, "direct, without the host's consent", ann.Status().Direct, false)
	cord.Mend()
	ct.Eventually(t, "the frozen host to stop", func() bool { return len(second.Rooms()) == 0 })
	must(t, second.Stop(t.Context()))

	killedAt := time.Now()
	third.Close()
	ann.under(t, 0)
	t.Logf("a killed host was replaced in %v", time.Since(killedAt))
	play(0)

	last, _, lastID := volunteer(t, two, "Last", hosted.HostOptions{})
	play(lastID)
	// The server of the host and of a guest crashes, and both resume on the map's.
	two.Kill()
	ct.Eventually(t, "Bob to be back", func() bool { return bob.client.Stats().Reconnects > 0 })
	x += 0.5
	ann.walkTo(t, x, 20)
	ct.Eventually(t, "Bob to see Ann's move", func() bool { return bob.sees(ann.id, x, 20) })
	want(t, "avatars after a crash", len(bob.all("avatar")), 2)
	must(t, ann.Exit(t.Context()))
	ct.Eventually(t, "Ann's avatar to go", func() bool { return len(bob.all("avatar")) == 1 })
	must(t, bob.Exit(t.Context()))
	ct.Eventually(t, "the empty map to close", func() bool { return len(last.Rooms()) == 0 })
}

func TestPearlsAndGates(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"cluster.request_timeout=2s"}})
	one, two := c.Servers[0], c.Servers[1]
	var progress []float64
	ann := land(t, one, "Ann", "", hosted.Options{Direct: true, OnProgress: func(done float64) { progress = append(progress, done) }})
	bob := land(t, two, "Bob", ann.Room().ID(), hosted.Options{})
	// Ann hosts her own map, and goes on doing so after she has left it.
	host, err := hosted.Volunteer(t.Context(), ann.client, isles.Atlas(), hosted.HostOptions{Capacity: 2, Direct: true})
	must(t, err)
	ann.under(t, ann.id)
	bob.under(t, ann.id)

	want(t, "a gate that she is not in", packets.CodeOf(ann.Gate(t.Context(), "reef")), packets.NotFound)
	ann.under(t, ann.id)
	want(t, "she is where she was", ann.sees(ann.id, 20, 20), true)

	nearest := slices.MinFunc(ann.all(isles.Pearl), func(a, b world.Entity) int {
		return cmp.Compare(math.Hypot(a.X-20, a.Y-20)+math.Hypot(a.X-36, a.Y-20), math.Hypot(b.X-20, b.Y-20)+math.Hypot(b.X-36, b.Y-20))
	})
	ann.walkTo(t, nearest.X, nearest.Y)
	if !ann.Clear(nearest.X, nearest.Y, 36.5, 20) {
		ann.walkTo(t, 20, 20)
	}
	ann.walkTo(t, 36.5, 20)
	pearls := ann.pearls()
	ct.Eventually(t, "the pearls to be paid", func() bool {
		return pearls > 0 && c.Int(t, "SELECT count(*) FROM game.ledger WHERE reason = 'pearl' AND to_id = $1", ann.id) >= int64(pearls)
	})

	progress = nil
	must(t, ann.Gate(t.Context(), "reef"))
	want(t, "the loading bar rises to its end", len(progress) >= 4 && slices.IsSorted(progress) && progress[len(progress)-1] == 1, true)
	want(t, "her map", ann.Zone().Zone, "reef")
	ann.under(t, ann.id)
	want(t, "she has arrived, with her pearls", ann.sees(ann.id, 7, 20) && ann.pearls() >= pearls, true)
	ct.Eventually(t, "the isle to let go", func() bool { return len(bob.all("avatar")) == 1 && len(bob.Room().Roster().Members) == 1 })
	want(t, "maps that she hosts", len(host.Rooms()), 2)

	// With no center to find a place, the gate fails halfway, and the source takes her back.
	ann.walkTo(t, 3.5, 20)
	c.Center.Kill()
	want(t, "a gate with no center", packets.CodeOf(ann.Gate(t.Context(), "isle")), packets.Unavailable)
	ann.under(t, ann.id)
	want(t, "she is in the gate, with her pearls", ann.sees(ann.id, 3.5, 20) && ann.pearls() >= pearls, true)
	want(t, "faults in the economy", c.Int(t, "SELECT count(*) FROM game.audit()"), 0)
}
