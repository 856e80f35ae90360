package world

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/world"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/packets/pb"
)

// A player is a client in the world.
type player struct {
	*world.View
	t      *testing.T
	client *client.Client
	name   string
	id     uint64

	views, corrections atomic.Int32
}

func enter(t *testing.T, server *ct.Member, name string, fallbacks ...string) *player {
	t.Helper()
	c, err := client.Dial(t.Context(), server.Addr, client.Options{Fallbacks: fallbacks})
	must(t, err)
	t.Cleanup(c.Close)
	login, err := c.Login(t.Context(), ct.LoginRequest(name))
	must(t, err)
	want(t, name+"'s server", c.ServerID(), server.ID)
	p := &player{t: t, client: c, name: name, id: uint64(login.PlayerId)}
	p.enter()
	return p
}

func (p *player) enter() {
	p.t.Helper()
	view, err := world.Enter(p.t.Context(), p.client, world.Options{
		OnZone: func(*pb.GSCL_ZONE_NOT) { p.views.Add(1) },
		OnSnapshot: func(s world.Snapshot) {
			if s.Corrected {
				p.corrections.Add(1)
			}
		},
	})
	must(p.t, err)
	p.View = view
}

// goTo puts the player anywhere, once that zone is running.
func (p *player) goTo(zone string, x, y float64) *player {
	p.t.Helper()
	req, views := new(travelReq), p.views.Load()
	req.To, req.Area = zone, &pb.Rectangle{X: x, Y: y}
	ct.Eventually(p.t, p.name+" has reached "+zone, func() bool { return try(p, req) == "" })
	ct.Eventually(p.t, p.name+" has a new view", func() bool { return p.views.Load() > views })
	return p
}

func (p *player) place() string {
	x, y := p.Position()
	return fmt.Sprint(p.Zone().Zone, " ", x, " ", y)
}

func (p *player) walk(x, y float64) {
	p.t.Helper()
	if _, ok := p.Walk(x, y); !ok {
		p.t.Fatalf("%s cannot walk from %s to %v %v", p.name, p.place(), x, y)
	}
	p.sees(p.id, "where it has walked", at(x, y))
}

func (p *player) set(entity uint64, variable string, number float64, text string) string {
	return outcome(p.Set(p.t.Context(), entity, variable, number, text))
}

func (p *player) sees(id uint64, what string, fits func(world.Entity) bool) world.Entity {
	p.t.Helper()
	var e world.Entity
	ct.Eventually(p.t, fmt.Sprintf("%s sees entity %d %s", p.name, id, what), func() (found bool) {
		e, found = p.Entity(id)
		return found && fits(e)
	})
	return e
}

func (p *player) has(id uint64) bool {
	_, found := p.Entity(id)
	return found
}

func (p *player) loses(id uint64) {
	p.t.Helper()
	ct.Eventually(p.t, fmt.Sprintf("%s no longer sees entity %d", p.name, id), func() bool { return !p.has(id) })
}

func (p *player) all(class string) []world.Entity {
	return slices.DeleteFunc(p.Entities(), func(e world.Entity) bool { return e.Class != class })
}

// flag waits until the player sees exactly one flag, raised by another server than except.
func (p *player) flag(except string) world.Entity {
	p.t.Helper()
	var flags []world.Entity
	ct.Eventually(p.t, p.name+" sees one flag", func() bool {
		flags = p.all("flag")
		return len(flags) == 1 && flags[0].Text("server") != except
	})
	return flags[0]
}

func anywhere(world.Entity) bool { return true }

func at(x, y float64) func(world.Entity) bool {
	return func(e world.Entity) bool { return e.X == x && e.Y == y }
}

func with(variable, text string) func(world.Entity) bool {
	return func(e world.Entity) bool { return e.Text(variable) == text }
}

func call[A packets.Packet](p *player, req packets.Request[A]) A {
	p.t.Helper()
	ack, err := client.Call(p.t.Context(), p.client, req)
	must(p.t, err)
	return ack
}

func try[A packets.Packet](p *player, req packets.Request[A]) string {
	_, err := client.Call(p.t.Context(), p.client, req)
	return outcome(err)
}

// outcome returns the code of a refusal, "" for a success, or else the error's text.
func outcome(err error) string {
	if err == nil || packets.RefusalOf(err) != nil {
		return packets.CodeOf(err)
	}
	return err.Error()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}
