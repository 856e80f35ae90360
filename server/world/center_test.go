package world_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server/world"
)

// termFromCenter has one shard report a zone whose authority, of the given term, is gone. It returns the term under which
// a center that leads under leaderTerm then has the zone. Both nodes' clocks read now.
func termFromCenter(t *testing.T, now time.Time, leaderTerm, zoneTerm int64) (term int64) {
	start := func(id string) (*engine.Shard, engine.Config) {
		cfg := engine.Config{
			ID: id, Center: id == "center", Capacity: 10, Mailbox: 8, LoginTimeout: time.Minute, Linger: 10 * time.Second, KeepFrames: time.Minute,
			RequestTimeout: time.Second, Rand: rand.New(rand.NewPCG(rand.Uint64(), 0)),
			Arrivals: []*queue.Queue[queue.Arrival]{queue.New[queue.Arrival](100)}, Outputs: []*queue.Queue[*queue.Output]{queue.New[*queue.Output](100)},
			Deliveries: []*queue.Queue[queue.Delivery]{queue.New[queue.Delivery](1000)}, Messages: queue.New[queue.Message](1000),
		}
		shard := engine.New(cfg, now)
		t.Cleanup(shard.Close)
		cfg.Deliveries[0].Put(queue.Delivery{Event: queue.Opened})
		return shard, cfg
	}
	center, centerQueues := start("center")
	shard, shardQueues := start("server-1")
	center.Cluster.Lead(leaderTerm, now.Add(time.Hour))
	world.RegisterCenter(center, func(*user.Turn) bool { return true })
	var sender reports.Sender
	builtin.Registry(shard).Every(time.Second, func(turn *user.Turn) error {
		known := []*clusterpb.Assignment{{Zone: "meadow", Server: "gone", Term: zoneTerm}}
		ack, err := user.Ask(turn, builtin.Center(), &clusterpb.GSCS_ZONES_REQ{Stamp: sender.Stamp(turn), Zones: known})
		if err == nil {
			term = ack.Zones[0].Term
		}
		return err
	})
	carry := func(from, to engine.Config) {
		for _, message := range from.Messages.Take() {
			to.Deliveries[0].Put(queue.Delivery{Event: queue.Received, Data: message.Data})
		}
	}
	for at := now; at.Sub(now) < 2*time.Second; at = at.Add(100 * time.Millisecond) {
		center.Step(at)
		carry(centerQueues, shardQueues)
		shard.Step(at)
		carry(shardQueues, centerQueues)
	}
	return term
}

func TestZonesTermsFollowTheLeadersTermAndNotItsClock(t *testing.T) {
	const leader = 1_800_000_000
	now := time.Unix(leader, 0)
	first := termFromCenter(t, now, leader, 0)
	second := termFromCenter(t, now, leader, first)
	// The next leader's clock is a year slow, and no server remembers the zone's term.
	third := termFromCenter(t, now.AddDate(-1, 0, 0), leader+1, 0)
	if first <= 0 || second <= first || third <= second {
		t.Errorf("the terms do not rise: %d, %d, %d", first, second, third)
	}
	if term := termFromCenter(t, now, leader, third); term != third {
		t.Errorf("a deposed leader has replaced its successor's term %d by %d", third, term)
	}
}
