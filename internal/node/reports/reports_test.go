package reports_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/reports"
	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/layers/user"
)

var start = time.Unix(1e9, 0)

func newShard(t *testing.T) *engine.Shard {
	shard := engine.New(engine.Config{
		ID: "center", Center: true, KeepFrames: time.Minute, Rand: rand.New(rand.NewPCG(1, 1)),
		Arrivals:   []*queue.Queue[queue.Arrival]{queue.New[queue.Arrival](1)},
		Deliveries: []*queue.Queue[queue.Delivery]{queue.New[queue.Delivery](1)},
	}, start)
	t.Cleanup(shard.Close)
	return shard
}

func stamp(epoch, counter uint64) *clusterpb.ReportStamp {
	return &clusterpb.ReportStamp{Shard: "server-1", Epoch: epoch, Counter: counter}
}

func TestAnOvertakenReportIsRefusedAndARestartedShardsIsNot(t *testing.T) {
	table := reports.NewTable[string](builtin.Registry(newShard(t)), time.Second)
	for _, step := range []struct {
		epoch, counter uint64
		report, want   string
	}{{9, 5, "fifth", "fifth"}, {9, 4, "fourth", "fifth"}, {9, 5, "a repeat", "fifth"}, {9, 7, "seventh", "seventh"}, {3, 1, "restarted", "restarted"}} {
		taken := table.Put(stamp(step.epoch, step.counter), step.report)
		if got := table.Get("server-1"); got != step.want || taken != (got == step.report) {
			t.Errorf("after %q, Put gave %v and the table holds %q, want %q", step.report, taken, got, step.want)
		}
	}
}

func TestAReportExpiresWithSilenceAndNotWithTheReceiversStall(t *testing.T) {
	shard := newShard(t)
	table := reports.NewTable[string](builtin.Registry(shard), 3*time.Second)
	var dropped []string
	table.OnDrop = func(_ *user.Turn, report string) { dropped = append(dropped, report) }
	table.Put(stamp(1, 1), "rooms")

	now := start.Add(time.Hour)
	shard.Step(now)
	if len(dropped) > 0 {
		t.Fatal("a stall of an hour has expired the report")
	}
	for end := now.Add(4 * time.Second); now.Before(end); {
		now = shard.Step(now)
	}
	if !slices.Equal(dropped, []string{"rooms"}) || table.Get("server-1") != "" {
		t.Errorf("after 4 s of silence, %q were dropped and the table holds %q", dropped, table.Get("server-1"))
	}
}
