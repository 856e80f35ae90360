package rooms

import (
	"math"
	"net/netip"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/hosted"
	"github.com/lamina-mmo/lamina/client/room"
	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/game/isles"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// An islander is a guest on the reference game's hosted maps.
type islander struct {
	*hosted.Guest
	id     int64
	client *client.Client
}

// land enters the room with an id, or with "" a new isle.
func land(t *testing.T, server *ct.Member, name, id string, options hosted.Options) islander {
	t.Helper()
	c, player := login(t, server, name, client.Options{})
	lobby := room.NewLobby(c, room.Options{})
	var r *room.Room
	var err error
	if id == "" {
		r, err = lobby.Create(t.Context(), &pb.CLGS_ROOM_CREATE_REQ{Kind: "isle"})
	} else {
		r, err = lobby.Join(t.Context(), &pb.CLGS_ROOM_JOIN_REQ{Room: id})
	}
	must(t, err)
	g, err := hosted.Enter(t.Context(), r, options)
	must(t, err)
	return islander{g, player, c}
}

func volunteer(t *testing.T, server *ct.Member, name string, options hosted.HostOptions) (*hosted.Host, *client.Client, int64) {
	t.Helper()
	c, player := login(t, server, name, client.Options{})
	h, err := hosted.Volunteer(t.Context(), c, isles.Atlas(), options)
	must(t, err)
	return h, c, player
}

// under waits until the guest has a view from this host.
func (i islander) under(t *testing.T, host int64) {
	t.Helper()
	ct.Eventually(t, "a view from the new host", func() bool {
		s := i.Status()
		_, seen := i.Entity(uint64(i.id))
		return s.Live && s.Host == host && seen
	})
}

// stepTo takes one tick's step, and reports whether the avatar is there.
func stepTo(v *world.View, toX, toY float64) bool {
	x, y := v.Position()
	far := math.Hypot(toX-x, toY-y)
	if far < 0.05 {
		return true
	}
	share := min(0.24/far, 1)
	v.Walk(x+(toX-x)*share, y+(toY-y)*share)
	return false
}

// walkTo goes straight to a point, and waits until a snapshot shows it there.
func (i islander) walkTo(t *testing.T, x, y float64) {
	t.Helper()
	pace := time.NewTicker(50 * time.Millisecond)
	defer pace.Stop()
	ct.Eventually(t, "the end of a walk", func() bool {
		<-pace.C
		return stepTo(i.View, x, y) && i.sees(i.id, x, y)
	})
}

func (i islander) sees(player int64, x, y float64) bool {
	e, seen := i.Entity(uint64(player))
	return seen && math.Hypot(e.X-x, e.Y-y) < 0.1
}

func (i islander) all(class string) (found []world.Entity) {
	for _, e := range i.Entities() {
		if e.Class == class {
			found = append(found, e)
		}
	}
	return found
}

func (i islander) pearls() float64 {
	e, _ := i.Entity(uint64(i.id))
	return e.Number("pearls")
}

func portOf(t *testing.T, address string) uint16 {
	t.Helper()
	parsed, err := netip.ParseAddrPort(address)
	must(t, err)
	return parsed.Port()
}
