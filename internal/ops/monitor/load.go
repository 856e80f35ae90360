package monitor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/layers/queue"
)

const (
	maxParkedRows = 1000
	slowestRows   = 10
)

func ms(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func mean(h queue.Histogram) time.Duration { return h.Sum / time.Duration(max(h.Count, 1)) }

// p99 is as coarse as the buckets, and errs on the high side.
func p99(h queue.Histogram) time.Duration {
	for bound, count := range h.Buckets {
		if count*100 >= h.Count*99 {
			return min(bound, h.Max)
		}
	}
	return h.Max
}

type queueRow struct {
	Queue      string
	Depth      int
	OldestMs   float64
	MeanWaitMs float64
	MaxWaitMs  float64
	Refused    uint64
}

func (m *monitor) queues() (rows []queueRow) {
	for name, q := range m.node.Queues() {
		rows = append(rows, queueRow{name, q.Depth, ms(q.Oldest), ms(mean(q.Waits)), ms(q.Waits.Max), q.Refused})
	}
	slices.SortFunc(rows, func(a, b queueRow) int { return cmp.Compare(a.Queue, b.Queue) })
	return rows
}

type parkedRow struct {
	Turn     string
	Player   string
	WaitsFor string
	WaitedMs float64
	Behind   int
}

func (m *monitor) parked(ctx context.Context) ([]parkedRow, error) {
	turns, err := node.AskLoop(ctx, m.shard, (*engine.Turn).ParkedTurns)
	slices.SortFunc(turns, func(a, b engine.ParkedTurn) int { return cmp.Compare(b.Waited, a.Waited) })
	rows := make([]parkedRow, min(len(turns), maxParkedRows))
	for i, t := range turns[:len(rows)] {
		rows[i] = parkedRow{t.Turn, t.Player, t.WaitsFor, ms(t.Waited), t.Behind}
	}
	return rows, err
}

type slowRow struct {
	Kind      string
	Name      string
	Count     uint64
	MeanMs    float64
	P99Ms     float64 `lua:"p99_ms"`
	MaxMs     float64
	LoopMs    float64 // the total time that it has held the loop
	LoopMaxMs float64 // the longest that it has held the loop without a pause
}

func newSlowRow(kind, name string, h queue.Histogram) slowRow {
	return slowRow{Kind: kind, Name: name, Count: h.Count, MeanMs: ms(mean(h)), P99Ms: ms(p99(h)), MaxMs: ms(h.Max)}
}

// slowest lists the handlers with the longest latency, those that have held the
// loop for longest at a stretch, and the procedures with the longest latency.
func (m *monitor) slowest(ctx context.Context, count *int) ([]slowRow, error) {
	n := *cmp.Or(count, new(slowestRows))
	if n < 1 {
		return nil, errors.New("the count must be at least 1")
	}
	return node.AskLoop(ctx, m.shard, func(turn *engine.Turn) []slowRow {
		timings := turn.NodeTimings()
		var handlers, procedures []slowRow
		for _, t := range timings.Handlers {
			row := newSlowRow("handler", t.Name, t.Latency)
			row.LoopMs, row.LoopMaxMs = ms(t.OnLoop), ms(t.Longest)
			handlers = append(handlers, row)
		}
		for routine, waits := range timings.Procedures {
			procedures = append(procedures, newSlowRow("procedure", queue.CallName(routine)+"_REQ", *waits))
		}
		latency := func(r slowRow) float64 { return r.MeanMs }
		rows := top(handlers, n, latency)
		for _, row := range top(handlers, n, func(r slowRow) float64 { return r.LoopMaxMs }) {
			if !slices.Contains(rows, row) {
				rows = append(rows, row)
			}
		}
		return append(rows, top(procedures, n, latency)...)
	})
}

func top(rows []slowRow, n int, by func(slowRow) float64) []slowRow {
	sorted := slices.SortedFunc(slices.Values(rows), func(a, b slowRow) int {
		return cmp.Or(cmp.Compare(by(b), by(a)), cmp.Compare(a.Name, b.Name))
	})
	return sorted[:min(n, len(sorted))]
}
