package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lamina-mmo/lamina/client"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/packets"
)

func TestExitBeforeSave(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"user.write_behind=1h"}})
	one, two := c.Servers[0], c.Servers[1]
	players := make([]*ct.Player, 100)
	for i := range players {
		players[i] = one.Login(t, fmt.Sprint("Player", i))
		move(players[i], int32(players[i].ID), 1)
	}
	players[99].Drop() // one that lingers is saved too
	slowDown(t, c, "game.profiles", 0.05)

	want(t, "exit status", one.Terminate(), 0)
	want(t, "positions stored", c.Int(t, `SELECT count(*) FROM game.profiles WHERE x = player_id`), 100)
	want(t, "players still owned", c.Int(t, `SELECT count(server_id) FROM lamina.logins`), 0)
	players[0].Closed(packets.ShuttingDown)
	want(t, "position after a resume", position(two.Resume(players[0])), [2]int32{int32(players[0].ID), 1})
}

func TestStopAmidWrites(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"limits.database_time=0s"}}) // The slow writes would use up the player's share.
	player := dial(t, c.Servers[0], "Ann", client.Options{Fallbacks: []string{c.Servers[1].Addr}})
	slowDown(t, c, "game.profiles", 0.05)
	const writes = 40
	results := make(chan string, writes)
	for range writes {
		client.Go(player, &gamepb.CLGS_UPDATE_HP_REQ{Delta: 1}, func(ack *gamepb.GSCL_UPDATE_HP_ACK, err error) {
			results <- fmt.Sprint(ack.GetHp(), err)
		})
	}
	waitForCall(t, c, "PgSleep")

	want(t, "exit status", c.Servers[0].Terminate(), 0)
	for i := range writes {
		want(t, "answer", <-results, fmt.Sprint(101+i, nil))
	}
	want(t, "hp", c.Int(t, `SELECT hp FROM game.profiles`), 100+writes)
}

func TestStopHangs(t *testing.T) {
	t.Parallel()
	database := pgtest.Private(t)
	c := ct.Start(t, ct.Options{Servers: 1, DatabaseURL: database.URL(), Set: []string{"user.write_behind=1h", "server.stop_timeout=1s"}})
	server := c.Servers[0]
	move(server.Login(t, "Ann"), 1, 1)
	move(server.Login(t, "Bob"), 2, 2)

	database.Freeze()
	want(t, "exit status", server.Terminate(), 1)
	want(t, "the log names the unsaved", strings.Contains(server.Log(), "2 unsaved: Ann (1), Bob (2)"), true)
}
