package rooms

import (
	"fmt"
	"strings"
	"testing"

	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// playAway opens a room on home, and returns its only member, who is on the other server.
func playAway(t *testing.T, home, other *ct.Member, name string) *ct.Player {
	opener, member := home.Login(t, name+"Opener"), other.Login(t, name)
	id := ct.Call(opener, &pb.CLGS_ROOM_CREATE_REQ{Kind: lobbyKind}).Room.Id
	ct.Call(member, &pb.CLGS_ROOM_JOIN_REQ{Room: id})
	ct.Call(opener, &pb.CLGS_LOGOUT_REQ{})
	opener.Closed(packets.LoggedOut)
	return member
}

// playOn waits for three new probes, which take the room's server a second to send.
func playOn(p *ct.Player) {
	ct.Pushed[pb.GSCL_ROOM_PROBE_NOT](p)
	for range 3 {
		p.Send(&pb.CLGS_ROOM_PROBE_NOT{Nonce: ct.Push[pb.GSCL_ROOM_PROBE_NOT](p).Nonce})
	}
}

func listedAs(c *ct.Cluster, state string, server *ct.Member) func() bool {
	return func() bool {
		return strings.Contains(strings.Join(strings.Fields(c.Center.Page("/scale")), ""), fmt.Sprintf("%q:[%q]", state, server.ID))
	}
}

func TestADrainAndAStopLetAMatchFinish(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{})
	home, other := c.Servers[0], c.Servers[1]
	ann := playAway(t, home, other, "Ann")
	other.Eval(t, fmt.Sprintf("cluster.drain(%q)", home.ID))
	ct.Eventually(t, "the drain to show", listedAs(c, "draining", home))
	playOn(ann)
	want(t, "it is still listed as draining", listedAs(c, "draining", home)(), true)
	ct.Call(ann, &pb.CLGS_ROOM_LEAVE_REQ{})
	ct.Eventually(t, "the server to turn passive", listedAs(c, "passive", home))

	other.Eval(t, fmt.Sprintf("cluster.activate(%q)", home.ID))
	ct.Eventually(t, "the server to turn active", func() bool { return !listedAs(c, "passive", home)() })
	bob := playAway(t, home, other, "Bob")
	home.Interrupt()
	playOn(bob)
	ct.Call(bob, &pb.CLGS_ROOM_LEAVE_REQ{})
	want(t, "the exit status", home.Wait(), 0)
}

func TestAMatchThatOutlastsADrainIsCutShortAndReported(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Servers: 3, Set: []string{"rooms.drain_timeout=500ms"}})
	drained, stopped, other := c.Servers[0], c.Servers[1], c.Servers[2]
	ann, bob := playAway(t, drained, other, "Ann"), playAway(t, stopped, other, "Bob")

	other.Eval(t, fmt.Sprintf("cluster.drain(%q)", drained.ID))
	want(t, "why Ann is out", ct.Push[pb.GSCL_ROOM_LEFT_NOT](ann).Code, packets.ShuttingDown)
	want(t, "rooms cut short", drained.Metric(`lamina_rooms_cut_short_total{kind="arena"}`), 1)
	for _, server := range []*ct.Member{drained, stopped} {
		want(t, "the exit status of "+server.ID, server.Terminate(), 1)
		want(t, "its log names the room", strings.Contains(server.Log(), "a room was cut short"), true)
	}
	want(t, "why Bob is out", ct.Push[pb.GSCL_ROOM_LEFT_NOT](bob).Code, packets.ShuttingDown)
}
