package actors

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/examples/guild/pb"
	echo "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/internal/harness/scrape"
	ct "github.com/lamina-mmo/lamina/internal/testkit/clustertest"
)

// BenchmarkFailover measures the time from killing a guild's server until the guild has stored a deposit.
func BenchmarkFailover(b *testing.B) {
	c := ct.Start(b, ct.Options{})
	ann, home := c.Servers[0].Login(b, "Ann"), c.Servers[1]
	var longest time.Duration
	for b.Loop() {
		b.StopTimer()
		deposit := &pb.CLGS_GUILD_DEPOSIT_REQ{Guild: foundOn(b, c, ann, home), Amount: 1}
		b.StartTimer()
		killed := time.Now()
		home.Kill()
		ct.Eventually(b, "the guild answers", func() bool {
			_, err := ct.Try(ann, deposit)
			return err == nil
		})
		longest = max(longest, time.Since(killed))
		b.StopTimer()
		home.Restart()
		b.StartTimer()
	}
	b.ReportMetric(longest.Seconds(), "longest-s")
}

// BenchmarkIdleActors measures what 100,000 actors with no state cost a server while they are idle. Run it with -benchtime 1x.
func BenchmarkIdleActors(b *testing.B) {
	const players = 100
	c := ct.Start(b, ct.Options{Servers: 1, Set: []string{"limits.idle_timeout=10m", "limits.database_time=1s"}})
	server := c.Servers[0]
	// measure waits until the server has forgotten the requests, and counts its calls of procedures meanwhile.
	measure := func() (heap, callsPerSecond float64) {
		const pause = 30 * time.Second
		calls := func() float64 { return scrape.ParseMetrics(server.Page("/metrics")).Sum("lamina_db_calls_total") }
		before := calls()
		time.Sleep(pause)
		heap, err := strconv.ParseFloat(server.Eval(b, `game.heap()`), 64)
		if err != nil {
			b.Fatal(err)
		}
		return heap, (calls() - before) / pause.Seconds()
	}
	var all []*ct.Player
	for i := range players {
		all = append(all, server.Login(b, fmt.Sprint("Player", i)))
	}
	emptyHeap, emptyCalls := measure()
	for _, p := range all {
		p.Send(&echo.CLGS_ECHO_REQ{})
	}
	for _, p := range all {
		if _, err := ct.Answer(p, p.Seq, &echo.CLGS_ECHO_REQ{}); err != nil {
			b.Fatal(err)
		}
	}
	heap, calls := measure()
	actors := server.Metric(`lamina_actors{kind="blank"}`)
	b.ReportMetric(actors, "actors")
	b.ReportMetric((heap-emptyHeap)/actors, "B/actor")
	b.ReportMetric(emptyCalls, "calls/s-without")
	b.ReportMetric(calls, "calls/s-with")
}
