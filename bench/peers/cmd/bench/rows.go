//go:build linux

package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/lamina-mmo/lamina/bench/peers/internal/driver"
)

const (
	offeredRate = 50_000
	// heldShare is the least part of an offered rate that counts as holding it.
	heldShare = 0.98
	// heavyPlayers keep two shards busy, with a queue too short to be shed.
	heavyPlayers = 64
)

// besideGnet starts bare gnet and Lamina, and plays the same load on both.
func (b *bench) besideGnet(ctx context.Context, protocol driver.Protocol, load load, length time.Duration) (ours *server, m match, err error) {
	s := setup{b.Players, protocol, true}
	bare, err := b.startPeer(ctx, gnet, s)
	if err != nil {
		return nil, nil, err
	}
	ours, err = b.startLamina(ctx, b.Lamina, s)
	if err != nil {
		return nil, nil, err
	}
	m, err = b.play(ctx, b.Rounds, load, length, bare, ours)
	return ours, m, err
}

func (b *bench) latency(ctx context.Context) error {
	load := func(f *driver.Fleet, d time.Duration) (driver.Result, error) {
		return f.Open(true, driver.Phase{PerSecond: offeredRate, Duration: d})
	}
	ours, m, err := b.besideGnet(ctx, driver.Echo, load, b.Window)
	if err != nil {
		return err
	}
	r := newRow("p99_ms", fmt.Sprintf("p99 at %d requests/s on %d connections", offeredRate, b.Players), "ms", gnet)
	r.add(m.figures(func(t lap) float64 { return t.Slices.Millis(99) }))
	for name, p50 := range m.figures(func(t lap) float64 { return t.Slices.Millis(50) }) {
		r.Details[name+" p50"] = spreadOf(p50...).Median
		r.Details[name+" served/s"] = m.total(name).PerSecond()
		r.Details[name+" CPU µs per request"] = m.total(name).cpuMicros()
	}
	r.noteBusy(m)
	total := m.total(lamina)
	held := total.Busy+total.Skipped == 0 && total.PerSecond() >= heldShare*offeredRate
	b.judge(r, held && (r.Ratios[lamina].Median <= 2 || r.Values[lamina].Median <= 5), "held, and at most twice gnet or 5 ms")
	return b.profile("latency", ours, load)
}

func (b *bench) broadcast(ctx context.Context) error {
	load := (*driver.Fleet).Broadcast
	ours, m, err := b.besideGnet(ctx, driver.Chat, load, b.Window/2)
	if err != nil {
		return err
	}
	allocations, err := b.allocationsPerRequest(ours, load)
	if err != nil {
		return err
	}
	r := newRow("cpu_ms_per_broadcast", fmt.Sprintf("Server CPU for one message to %d players", b.Players), "ms", gnet)
	r.add(m.figures(func(t lap) float64 { return t.cpuMicros() / 1000 }))
	r.Details["lamina allocations per message"] = allocations
	for name := range m {
		r.Details[name+" ms until all have it"] = 1000 / m.total(name).PerSecond()
	}
	r.noteBusy(m)
	b.judge(r, r.Ratios[lamina].Median <= 1.2, "at most 1.2 times gnet")
	return b.profile("broadcast", ours, load)
}

func (b *bench) heavy() string { return filepath.Join(b.Programs, "heavy") }

func (b *bench) shards(ctx context.Context) error {
	var servers []*server
	for i, name := range []string{"1 shard", "2 shards"} {
		s, err := b.startLamina(ctx, b.heavy(), setup{heavyPlayers, driver.Echo, false}, fmt.Sprint("user.shards=", i+1))
		if err != nil {
			return err
		}
		s.name, servers = name, append(servers, s)
	}
	one, two, load := servers[0], servers[1], closed(heavyPlayers, 1)
	m, err := b.play(ctx, b.Rounds, load, b.Window/2, one, two)
	if err != nil {
		return err
	}
	r := newRow("heavy_requests_per_second", "A CPU-heavy handler", "requests/s", one.name)
	r.add(m.figures(lap.PerSecond))
	for name := range m {
		r.Details["cores used by "+name] = m.total(name).cpu.Seconds() / m.total(name).Elapsed.Seconds()
	}
	r.noteBusy(m)
	b.judge(r, r.Ratios[two.name].Median >= 1.7, "2 shards at least 1.7 times one")
	return b.profile("shards", two, load)
}
