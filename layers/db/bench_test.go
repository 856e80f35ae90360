package db_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/lamina-mmo/lamina/internal/testkit/pgtest"
	"github.com/lamina-mmo/lamina/layers/db"
	"github.com/lamina-mmo/lamina/layers/queue"
)

const benchPlayers = 1000

// BenchmarkUpdateHP compares the layer, with its epoch checks and receipts, to
// pgbench on the bare function. No two calls in flight touch the same row.
func BenchmarkUpdateHP(b *testing.B) {
	d := setUp(b, pgtest.Durable(b).URL(), benchPlayers)
	query := newStub("update_hp", 0, 0)
	rate := drive(b, d, benchPlayers, func(player, seq int64) stub {
		query.args = []any{player, int32(seq%2*2 - 1)}
		return query
	})
	compare(b, d, rate, fmt.Sprintf("\\set player :client_id * %[1]d + random(1, %[1]d)\n"+
		"\\set delta random(0, 1) * 2 - 1\nSELECT * FROM update_hp(:player, :delta)", benchPlayers/4))
}

// BenchmarkHotTransfers has 200 players move gold among the same ten rows.
func BenchmarkHotTransfers(b *testing.B) {
	d := setUp(b, pgtest.Durable(b).URL(), benchPlayers)
	d.exec("UPDATE purses SET gold = 1e9")
	query := newStub("transfer", 0, 0, 0, 0)
	drive(b, d, 200, func(_, seq int64) stub {
		sender := rand.Int64N(10)
		query.args = []any{seq, 1 + sender, 1 + (sender+1+rand.Int64N(9))%10, 0.0}
		return query
	})
	d.want("SELECT sum(gold - 1e9)::bigint FROM purses", 0)
}

// BenchmarkDistantWriters has 200 players write to a database that is 12 ms away in each direction.
func BenchmarkDistantWriters(b *testing.B) {
	d := setUp(b, pgtest.Durable(b).URL(), benchPlayers)
	link, url := d.wire()
	link.Delay(12 * time.Millisecond)
	query := newStub("update_hp", 0, 0)
	drive(b, database{b, url}, 200, func(player, seq int64) stub {
		query.args = []any{player, int32(seq%2*2 - 1)}
		return query
	})
}

// drive keeps one call of each player in flight, and reports calls per second.
func drive(b *testing.B, d database, players int64, next func(player, seq int64) stub) float64 {
	calls, replies, bell := queue.New[*queue.Call](benchPlayers), queue.New[*queue.Call](benchPlayers), queue.NewBell()
	replies.OnReady(bell.Ring)
	layer, err := db.Start(b.Context(), d.config(), calls)
	if err != nil {
		b.Fatal(err)
	}
	defer layer.Stop()
	send := func(c *queue.Call) {
		c.Key.Seq++
		c.Statement = next(c.Key.Player, c.Key.Seq)
		calls.Put(c)
	}
	for player := range players {
		send(&queue.Call{Key: key(player+1, 0), Scan: new(call).scan, Reply: replies})
	}
	var answered []*queue.Call
	var cost time.Duration
	for b.Loop() {
		for len(answered) == 0 {
			<-bell
			answered = replies.Take()
		}
		if c := answered[0]; c.Err != nil || c.Replayed {
			b.Fatalf("a call gave %v, replayed: %v", c.Err, c.Replayed)
		}
		cost += answered[0].Cost
		send(answered[0])
		answered = answered[1:]
	}
	rate := float64(b.N) / b.Elapsed().Seconds()
	b.ReportMetric(rate, "calls/s")
	b.ReportMetric(float64(cost.Microseconds())/float64(b.N), "cost-µs/call")
	return rate
}

// compare runs script in pgbench for as long as the layer ran, and reports the ratio.
func compare(b *testing.B, d database, rate float64, script string) {
	file := filepath.Join(b.TempDir(), "script.sql")
	if err := os.WriteFile(file, []byte(script), 0o600); err != nil {
		b.Fatal(err)
	}
	d.exec("CHECKPOINT") // So that pgbench does not pay for the layer's writes.
	seconds := strconv.Itoa(max(1, int(b.Elapsed().Round(time.Second).Seconds())))
	output, err := exec.CommandContext(b.Context(), pgtest.Bin(b, "pgbench"),
		"-n", "-c4", "-j2", "-M", "prepared", "-T", seconds, "-f", file, d.url).CombinedOutput()
	match := regexp.MustCompile(`tps = ([0-9.]+)`).FindSubmatch(output)
	if err != nil || match == nil {
		b.Fatalf("pgbench: %v\n%s", err, output)
	}
	bare, err := strconv.ParseFloat(string(match[1]), 64)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(bare, "pgbench-calls/s")
	b.ReportMetric(rate/bare, "x-pgbench")
}
