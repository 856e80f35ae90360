// Package actors tests actors and jobs on whole clusters, with the guild example.
package actors

import (
	"cmp"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/examples/guild"
	guildpb "github.com/lamina-mmo/lamina/examples/guild/pb"
	echo "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server"
)

func TestMain(m *testing.M) { ct.Main(m, testGame()) }

// testGame is the guild example, with actors that have no state, and a job that fails until a flag is set.
func testGame() server.Game {
	g := guild.New()
	guilds := g.Register
	g.Register = func(r *user.Registry) {
		guilds(r)
		blanks := user.NewActor[int64, struct{}](r, "blank", nil)
		user.ServeOn(blanks, func(_ *struct{}, _ *user.Turn, req *clusterpb.GSGS_LUA_REQ) (*clusterpb.GSGS_LUA_ACK, error) {
			return req.NewAck(), nil
		})
		// This loads a thousand of them, which no other player has.
		user.HandleFunc(r, func(t *user.Turn, req *echo.CLGS_ECHO_REQ) (_ *echo.GSCL_ECHO_ACK, err error) {
			for i := int64(0); i < blanksPerPlayer && err == nil; i++ {
				_, err = user.Ask(t, blanks.At(t.Player()*blanksPerPlayer+i), &clusterpb.GSGS_LUA_REQ{})
			}
			return req.NewAck(), err
		})
		// This gives one of them a message that it never finishes.
		user.ReceiveOn(blanks, func(_ *struct{}, t *user.Turn, _ *clusterpb.GSGS_WHISPER_NOT) error {
			user.Sleep(t, time.Hour)
			return nil
		})
		user.HandleFunc(r, func(t *user.Turn, req *echo.CLGS_SELL_REQ) (*echo.GSCL_SELL_ACK, error) {
			return req.NewAck(), user.Send(t, blanks.At(req.Count), &clusterpb.GSGS_WHISPER_NOT{})
		})
		user.NewJob(r, "fussy", func(t *user.Turn, _ struct{}) error {
			if !user.Flag(t, "mended", false) {
				return errors.New("it is not mended")
			}
			return nil
		})
	}
	g.Console = func(export server.Export) {
		export("game.heap", "", "Returns the bytes that are in use after a collection.", func(*user.Turn) (float64, error) {
			var m runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&m)
			return float64(m.HeapAlloc + m.StackInuse), nil
		})
	}
	return g
}

const blanksPerPlayer = 1000

// found makes a guild without its jobs, and puts 300 gold in its bank.
func found(t testing.TB, c *ct.Cluster, p *ct.Player) (id int64) {
	id = c.Int(t, `INSERT INTO guild.guilds DEFAULT VALUES RETURNING id`)
	ct.Call(p, &guildpb.CLGS_GUILD_JOIN_REQ{Guild: id})
	ct.Call(p, &guildpb.CLGS_GUILD_DEPOSIT_REQ{Guild: id, Amount: 300})
	return id
}

// foundOn makes guilds until one lives on the given server.
func foundOn(t testing.TB, c *ct.Cluster, p *ct.Player, home *ct.Member) int64 {
	for {
		c.Exec(t, `UPDATE guild.purses SET gold = 1000`)
		if id := found(t, c, p); info(p, id).Shard == home.ID {
			return id
		}
	}
}

func info(p *ct.Player, id int64) *guildpb.GSCL_GUILD_INFO_ACK {
	return ct.Call(p, &guildpb.CLGS_GUILD_INFO_REQ{Guild: id})
}

func want[T cmp.Ordered](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}
