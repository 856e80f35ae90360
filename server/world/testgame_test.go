package world_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	client "github.com/lamina-mmo/lamina/client/world"
	echo "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/gametest"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets/pb"
	"github.com/lamina-mmo/lamina/server"
	"github.com/lamina-mmo/lamina/server/world"
)

func TestMain(m *testing.M) { gametest.Main(m, server.Game{World: version(1)}) }

// version returns the game's world. Version 2 has one more avatar variable, which comes first, and counts gold in halves.
func version(n int) func(*world.World, *user.Registry) {
	return func(w *world.World, r *user.Registry) { declare(w, r, n) }
}

// declare makes a town for three players, whose spawn point is in a gate to a cave for one.
// The zone's authority takes ECHO's payload for a command, which may be followed by two numbers.
func declare(w *world.World, r *user.Registry, version int) {
	clerks := user.NewActor[int64, struct{}](r, "clerk", nil)
	user.ServeOn(clerks, func(_ *struct{}, t *user.Turn, req *clusterpb.GSGS_LUA_REQ) (*clusterpb.GSGS_LUA_ACK, error) {
		_, err := user.Await(t, ct.SQL(`INSERT INTO stored VALUES ($1)`, req.Code))
		return req.NewAck(), err
	})
	avatars, pets := w.Avatars(), w.Class("pet")
	var mana world.Number
	if version == 2 {
		mana = avatars.Number("mana", 1, world.Rule{})
	}
	name := avatars.Text("name", world.Rule{Writer: world.Server})
	gold := avatars.Number("gold", 1/float64(version), world.Rule{Audience: world.Owner})
	luck := avatars.Number("luck", 1, world.Rule{Audience: world.Nobody})
	avatars.Number("mood", 1, world.Rule{Writer: world.Client})
	pets.Text("label", world.Rule{Writer: world.Client})
	w.OnEnter(func(t *user.Turn) (func(*world.Entity), error) {
		return func(avatar *world.Entity) { name.Set(avatar, t.Name()) }, nil
	})
	w.Zone(world.Map{
		Name: "town", Width: 100, Height: 100, Spawn: world.Point{X: 10, Y: 10}, Capacity: 3,
		Gates: []world.Gate{{To: "cave", Area: world.Rect{X: 9, Y: 9, Width: 2, Height: 2}, Arrival: world.Point{X: 3, Y: 4}}},
	}, nil)
	w.Zone(world.Map{Name: "cave", Width: 10, Height: 10, Capacity: 1}, nil)
	more := declareMore(w, r)

	world.Handle(w, func(avatar *world.Entity, t *user.Turn, req *echo.CLGS_ECHO_REQ) (_ *echo.GSCL_ECHO_ACK, err error) {
		var command string
		var p world.Point
		var answer []any
		_, _ = fmt.Sscan(string(req.Payload), &command, &p.X, &p.Y) // the numbers may be missing
		switch z := avatar.Zone(); command {
		case "move":
			avatar.MoveTo(p)
		case "reward":
			gold.Set(avatar, p.X)
			luck.Set(avatar, p.Y)
		case "bless": // after so many seconds
			user.Sleep(t, time.Duration(p.X)*time.Second)
			luck.Set(avatar, luck.Get(avatar)+1)
		case "mana":
			mana.Set(avatar, p.X)
		case "luck":
			answer = append(answer, luck.Get(avatar))
		case "spawn":
			_, err = z.Spawn(t, pets, p, avatar.Owner())
		case "remove":
			for pet := range z.All(pets) {
				z.Remove(pet)
			}
		case "allocations":
			all := func() {
				for pet := range z.All(pets) {
					pet.MoveTo(pet.Position())
				}
			}
			answer = append(answer, testing.AllocsPerRun(100, all), testing.AllocsPerRun(100, func() { z.Near(pets, avatar.Position(), 50) }))
		case "store": // after so many seconds
			user.Sleep(t, time.Duration(p.X)*time.Second)
			_, err = user.Await(t, ct.SQL(`INSERT INTO stored VALUES ($1)`, t.Shard()))
		case "delegate": // the same, through an actor
			user.Sleep(t, time.Duration(p.X)*time.Second)
			_, err = user.Ask(t, clerks.At(1), &clusterpb.GSGS_LUA_REQ{Code: t.Shard()})
		case "where":
			answer = append(answer, t.Shard())
		case "near":
			for _, pet := range z.Near(pets, avatar.Position(), p.X) {
				answer = append(answer, avatar.Distance(pet))
			}
		default:
			answer, err = more(avatar, t, command, p)
		}
		return &echo.GSCL_ECHO_ACK{Payload: fmt.Appendln(nil, answer...)}, err
	})
}

// A player has the Go client's view, which is fed only when the test looks.
type player struct {
	*ct.Player
	server *ct.Local
	feed   client.Feed
}

// silent is an upstream that sends nothing, because a player acknowledges snapshots under the fake clock.
type silent struct{ client.Upstream }

func (silent) Send(*pb.CLGS_INPUT_NOT, bool) bool { return false }

func login(s *ct.Local, name string) *player {
	return &player{s.Login(name), s, client.Over(silent{}, 0, client.Options{})}
}

func enter(s *ct.Local, name string) *player {
	return login(s, name).enter()
}

// enterOn is enter for another server than the first.
func enterOn(s *ct.Local, on *ct.LocalServer, name string) *player {
	return (&player{on.Login(name), s, client.Over(silent{}, 0, client.Options{})}).enter()
}

func (p *player) enter() *player {
	ct.Call(p.Player, &pb.CLGS_WORLD_ENTER_REQ{})
	return p
}

func (p *player) do(command string) string {
	return strings.TrimSpace(string(ct.Call(p.Player, &echo.CLGS_ECHO_REQ{Payload: []byte(command)}).Payload))
}

// look lets a tick pass, and returns the view as the server's pushes have left it.
func (p *player) look() *client.View {
	for range 2 { // the server holds snapshots back until it has an acknowledgement
		p.server.Advance(50 * time.Millisecond)
		for _, zone := range ct.Pushed[pb.GSCL_ZONE_NOT](p.Player) {
			p.feed.Start(zone)
		}
		for _, s := range ct.Pushed[pb.GSCL_SNAPSHOT_NOT](p.Player) {
			p.feed.Snapshot(s)
			p.Send(&pb.CLGS_INPUT_NOT{View: s.View, Ack: s.Seq})
		}
	}
	return p.feed.View
}

// avatarOf returns an avatar as p sees it, or the zero Entity.
func (p *player) avatarOf(other *player) client.Entity {
	e, _ := p.look().Entity(uint64(other.ID))
	return e
}

func (p *player) pets() []client.Entity { return p.all("pet") }

func (p *player) all(class string) []client.Entity {
	return slices.DeleteFunc(p.look().Entities(), func(e client.Entity) bool { return e.Class != class })
}

// place returns the zone and the position of p's avatar, as its client sees them.
func (p *player) place() string {
	avatar := p.avatarOf(p)
	return fmt.Sprint(p.feed.Zone().Zone, " ", avatar.X, avatar.Y)
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}
