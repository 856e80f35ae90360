// Package world tests the world on whole clusters, through the Go client.
package world

import (
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/game"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server"
	"github.com/lamina-mmo/lamina/server/world"
)

const (
	closetCapacity = 2
	// mistakeVariable names an entry of mistakes for a member to declare.
	mistakeVariable = "WORLD_TEST_MISTAKE"
	// versionVariable, if it is set, gives a member one more avatar variable.
	versionVariable = "WORLD_TEST_VERSION_2"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // the tests mostly wait
	ct.Main(m, testGame())
}

// testGame is the reference game with a filter, and with three rooms that have no
// monsters and are seen whole from anywhere. The yard has gates to the other two.
func testGame() server.Game {
	g := game.New()
	g.FilterChat = func(_ *user.Turn, req *pb.CLGS_CHAT_REQ) (string, error) {
		return strings.ReplaceAll(req.Text, "darn", "****"), nil
	}
	reference := g.World
	g.World = func(w *world.World, r *user.Registry) {
		if os.Getenv(versionVariable) != "" {
			w.Avatars().Number("mana", 1, world.Rule{}) // It comes first, so every other variable gets another index.
		}
		reference(w, r)
		declareRooms(w)
		declareCrates(w)
		travellers := user.NewFeature[traveller](r, nil)
		user.Handle(travellers, func(_ *traveller, t *user.Turn, req *travelReq) (*doneAck, error) {
			return new(doneAck), w.Travel(t, req.To, world.Point{X: req.Area.X, Y: req.Area.Y})
		})
		// This asks the player's own server for a place in a zone. Another server would do so if it
		// believed that this one is the zone's authority.
		user.Handle(travellers, func(_ *traveller, t *user.Turn, req *reserveReq) (*doneAck, error) {
			to := builtin.Address(user.Server(serverID()).Within(time.Second).ReadOnly())
			to.Actor = cluster.ActorID{Kind: "lamina.zone", Key: req.To}
			_, err := engine.Ask(builtin.Turn(t), to, &clusterpb.GSGS_ZONE_RESERVE_REQ{})
			return new(doneAck), err
		})
		if mistake, found := mistakes[os.Getenv(mistakeVariable)]; found {
			w.Zone(mistake, nil)
		}
	}
	return g
}

type traveller struct{}

// declareRooms puts a flag in each room, which names the room's authority.
func declareRooms(w *world.World) {
	flags := w.Class("flag")
	server := flags.Text("server", world.Rule{})
	raise := func(z *world.Zone, t *user.Turn) (func(*user.Turn) error, error) {
		if moved := z.Keep(t, new(struct{})); moved {
			for e := range z.All(flags) {
				z.Remove(e)
			}
		}
		e, err := z.Spawn(t, flags, world.Point{}, 0)
		if err == nil {
			server.Set(e, serverID())
		}
		return nil, err
	}
	doorway := world.Rect{Width: 4, Height: 4}
	w.Zone(world.Map{
		Name: "yard", Width: 12, Height: 12, Walls: []world.Rect{{X: 8, Y: 8, Width: 1, Height: 4}},
		Gates: []world.Gate{{To: "hall", Area: doorway, Arrival: world.Point{X: 5, Y: 6}}, {To: "closet", Area: doorway}},
	}, raise)
	w.Zone(world.Map{Name: "hall", Width: 12, Height: 12}, raise)
	w.Zone(world.Map{Name: "closet", Width: 12, Height: 12, Capacity: closetCapacity}, raise)
}

func serverID() (id string) {
	for _, arg := range os.Args {
		if rest, found := strings.CutPrefix(arg, "server.id="); found {
			id = rest
		}
	}
	return id
}

// declareCrates lets a player have the authority make a crate, which is labelled with
// the avatar's hidden variable, and remove one.
func declareCrates(w *world.World) {
	w.Avatars().Number("secret", 0.5, world.Rule{Writer: world.Client, Audience: world.Owner})
	hidden := w.Avatars().Text("hidden", world.Rule{Writer: world.Client, Audience: world.Nobody})
	supplier := w.Avatars().Text("supplier", world.Rule{Writer: world.Authority}) // the server that made its latest crate
	crates := w.Class("crate")
	label := crates.Text("label", world.Rule{Writer: world.Client})
	world.Handle(w, func(avatar *world.Entity, t *user.Turn, req *crateReq) (*doneAck, error) {
		z := avatar.Zone()
		if old := z.Entity(req.Entity); old != nil {
			z.Remove(old)
			return new(doneAck), nil
		}
		crate, err := z.Spawn(t, crates, avatar.Position(), avatar.Owner())
		if err != nil {
			return nil, err
		}
		label.Set(crate, hidden.Get(avatar))
		supplier.Set(avatar, serverID())
		ack := new(doneAck)
		ack.Entity = crate.ID()
		return ack, nil
	})
	// This one holds up the zone's mailbox, as a wait for the database does, and makes a crate after each wait.
	// That fails once the zone has started elsewhere. If the request's text says so, it gives up after the first crate.
	world.Handle(w, func(avatar *world.Entity, t *user.Turn, req *stallReq) (*doneAck, error) {
		for end := t.Now().Add(time.Minute); t.Now().Before(end); user.Sleep(t, 100*time.Millisecond) {
			_, _ = avatar.Zone().Spawn(t, crates, avatar.Position(), 0)
			if req.Text == "give up" {
				user.Sleep(t, 2*time.Second) // The request is sent again meanwhile.
				return nil, packets.Errorf(packets.Unavailable, "no more crates")
			}
		}
		return new(doneAck), nil
	})
}

// The packets borrow the bodies of others.
type (
	travelReq  struct{ pb.Gate }
	reserveReq struct{ pb.Gate }
	crateReq   struct{ pb.CLGS_VARIABLE_REQ }
	stallReq   struct{ pb.CLGS_VARIABLE_REQ }
	doneAck    struct{ pb.CLGS_VARIABLE_REQ }
)

func (*travelReq) NewAck() *doneAck  { return new(doneAck) }
func (*reserveReq) NewAck() *doneAck { return new(doneAck) }
func (*stallReq) NewAck() *doneAck   { return new(doneAck) }
func (*crateReq) NewAck() *doneAck   { return new(doneAck) }

func (*travelReq) PacketInfo() packets.Info  { return ct.Info(9000, "CLGS_TRAVEL_REQ") }
func (*crateReq) PacketInfo() packets.Info   { return ct.Info(9001, "CLGS_CRATE_REQ") }
func (*doneAck) PacketInfo() packets.Info    { return ct.Info(9002, "GSCL_DONE_ACK") }
func (*stallReq) PacketInfo() packets.Info   { return ct.Info(9003, "CLGS_STALL_REQ") }
func (*reserveReq) PacketInfo() packets.Info { return ct.Info(9004, "CLGS_RESERVE_REQ") }
