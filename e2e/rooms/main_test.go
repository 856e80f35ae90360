// Package rooms tests the lobby, lockstep matches and hosted maps on whole clusters.
package rooms

import (
	"flag"
	"testing"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/game"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server/room"
)

// extras declare the tests' own kinds of room, beside the reference game's.
var extras []func(*room.Rooms, *user.Registry)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // the tests mostly wait
	g := game.New()
	own := g.Rooms
	g.Rooms = func(rooms *room.Rooms, r *user.Registry) {
		for _, declare := range append(extras, own) {
			if declare != nil {
				declare(rooms, r)
			}
		}
	}
	ct.Main(m, g)
}

// login returns a client that is logged in, and the player's id.
func login(t *testing.T, server *ct.Member, name string, options client.Options) (*client.Client, int64) {
	t.Helper()
	c, err := client.Dial(t.Context(), server.Addr, options)
	must(t, err)
	t.Cleanup(c.Close)
	ack, err := c.Login(t.Context(), ct.LoginRequest(name))
	must(t, err)
	return c, ack.PlayerId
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
