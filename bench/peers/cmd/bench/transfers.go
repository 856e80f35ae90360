//go:build linux

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/lamina-mmo/lamina/bench/peers/internal/driver"
)

const (
	lightRate = 500
	// goldScript is what a request does, without Lamina's epoch check and receipt.
	goldScript = `\set player random(1, %[1]d)
\set other :player %% %[1]d + 1
SELECT * FROM game.send_gold(:player, 'p' || :other::bigint, 1);
`
)

// transfers compares the latency of a write under a light load with that of the bare procedure.
func (b *bench) transfers(ctx context.Context) error {
	load := func(f *driver.Fleet, d time.Duration) (driver.Result, error) { return f.Paced(lightRate, d) }
	ours, m, bare, err := b.besidePgbench(ctx, driver.Gold(hpPlayers), load, 1, fmt.Sprintf(goldScript, hpPlayers))
	if err != nil {
		return err
	}
	r := newRow("transfer_p50_ms", fmt.Sprintf("Median time of a gold transfer at %d a second", lightRate), "ms", pgbench)
	figures := m.figures(func(t lap) float64 { return t.Slices.Millis(50) })
	for _, rate := range bare {
		figures[pgbench] = append(figures[pgbench], 1000/rate)
	}
	r.add(figures)
	r.noteBusy(m)

	full, err := b.play(ctx, b.Rounds, closed(hpPlayers, 1), b.Window, ours)
	if err != nil {
		return err
	}
	r.Details["lamina transfers/s under full load"] = spreadOf(full.figures(lap.PerSecond)[lamina]...).Median
	b.judge(r, r.Ratios[lamina].Median <= 4, "at most 4 times pgbench -c1")
	return b.profile("transfers", ours, load)
}
