package releases

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/gamedata"
	node "github.com/lamina-mmo/lamina/internal/node/tables"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server"
)

// load returns Lua that loads a folder in which a sword has the given price.
func load(t *testing.T, price any) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, prices(price)); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("data.load(%q)", dir)
}

func TestDataIsLoadedOnAllServersOrOnNone(t *testing.T) {
	t.Parallel()
	c := ct.Start(t, ct.Options{Set: []string{"user.shards=2"}})
	one, two := c.Servers[0], c.Servers[1]
	pricesAre := func(when, price string) {
		t.Helper()
		for i := range 4 { // one player on each shard
			want(t, when, ask(c.Servers[i/2].Login(t, fmt.Sprint("Player", i)), "price"), price)
		}
	}
	version := c.Center.Eval(t, load(t, 20))
	pricesAre("after a load", "20")
	if two.Metric(fmt.Sprintf("lamina_data_info{version=%q}", version)) != 1 {
		t.Errorf("the metrics lack the version %s", version)
	}

	_, err := one.TryEval(load(t, "lots"))
	contains(t, "the refusal", err, "nothing was changed", "items.csv, row 2, column B")
	_, err = one.TryEval(`data.load("/no/such/folder")`)
	contains(t, "the refusal", err, "is no folder on the machine of server-1")
	two.Freeze()
	_, err = one.TryEval(load(t, 30))
	contains(t, "the refusal", err, "nothing was changed", "server-2")
	two.Thaw()
	c.WaitReady()
	pricesAre("after the refusals", "20")

	one.Kill()
	two.Restart()
	one.Restart()
	pricesAre("after a restart", "20")
	want(t, "the listing", c.Center.Eval(t, `for _, n in ipairs(cluster.plan()) do print(n.build, n.data) end`),
		fmt.Sprintf("v2-test\tnil\nv2-test\t%s\nv2-test\t%[1]s", version))
	two.Eval(t, "data.reset()")
	pricesAre("after a reset", "10")
}

func loadLocally(t *testing.T, s *ct.Local, price int) {
	t.Helper()
	archive, err := node.Pack(prices(price))
	if err == nil {
		err = s.Do(func(t *user.Turn) error { return node.Load(t, archive, t.Now().Add(time.Second)) })
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestATurnKeepsTheVersionThatItSawFirst(t *testing.T) {
	t.Parallel()
	s := ct.StartLocal(t, ct.Options{})
	ann, req := s.Login("Ann"), &pb.CLGS_ECHO_REQ{Payload: []byte("price twice")}
	seq := ann.Send(req)
	s.Advance(time.Second)
	loadLocally(t, s, 20)
	ack, _ := ct.Answer(ann, seq, req)
	want(t, "the prices before and after a wait", string(ack.Payload), "10 10")
	want(t, "the price in the next turn", ask(ann, "price"), "20")
}

func TestAServerThatMissedALoadFollows(t *testing.T) {
	t.Parallel()
	s := ct.StartLocal(t, ct.Options{})
	away := s.AddServer()
	away.Freeze()
	s.Advance(4 * time.Second)
	loadLocally(t, s, 20)
	away.Thaw()
	s.Advance(time.Second)
	want(t, "the price", ask(away.Login("Ann"), "price"), "20")
}

func TestLoadedDataDoesNotReturnWithALaterBuild(t *testing.T) {
	t.Parallel()
	s := ct.StartLocal(t, ct.Options{})
	running := s.LocalServer
	// replaceBy starts a server of another build, stops the one before, and checks the price then.
	replaceBy := func(build string, builtInPrice int, price string) {
		t.Helper()
		next := s.AddServerOf(func(game *server.Game) { game.Version, game.Data = build, gamedata.From[tables](prices(builtInPrice)) })
		running.Stop()
		running = next
		s.Advance(15 * time.Second)
		want(t, "the price on "+build, ask(running.Login("Ann"), "price"), price)
	}
	loadLocally(t, s, 20)
	replaceBy("v3", 10, "20") // only the code has changed
	replaceBy("v4", 30, "30")
	replaceBy("v3", 10, "20") // going back
	replaceBy("v5", 20, "20") // the loaded tables have been committed
	replaceBy("v6", 10, "10") // and taken back
}
