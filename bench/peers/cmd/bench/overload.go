//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lamina-mmo/lamina/bench/peers/internal/driver"
)

// An overload offers half of what the server can take, then twice, then half again.
const (
	calmBefore = 2 * time.Second
	surge      = 8 * time.Second
	calmAfter  = 4 * time.Second

	overloadPlayers = 1000
	capacityRounds  = 3

	// settled is how long latency must be normal to count as recovered.
	settled      = 500 * time.Millisecond
	mostRecovery = time.Second
	// mostGrowth is how much the peak RSS of the surge's second half may exceed its first's.
	mostGrowth = 1.1
)

func (b *bench) overloadCPU(ctx context.Context) error {
	s, err := b.startLamina(ctx, b.heavy(), setup{overloadPlayers, driver.Echo, true})
	if err != nil {
		return err
	}
	return b.overload(ctx, "cpu", "a CPU-heavy handler", s, closed(heavyPlayers, 1))
}

func (b *bench) overloadHP(ctx context.Context) error {
	s, err := b.startLamina(ctx, b.Lamina, setup{overloadPlayers, driver.HP, false})
	if err != nil {
		return err
	}
	return b.overload(ctx, "hp", "HP updates", s, closed(overloadPlayers, 1))
}

// overload takes the best rate that the server reaches under full as its capacity,
// as a lap that was disturbed would make the surge too mild.
func (b *bench) overload(ctx context.Context, name, words string, s *server, full load) error {
	m, err := b.play(ctx, capacityRounds, full, b.Window/2, s)
	if err != nil {
		return err
	}
	capacity := slices.Max(m.figures(lap.PerSecond)[s.name])
	offer := func(phases ...driver.Phase) load {
		return func(f *driver.Fleet, _ time.Duration) (driver.Result, error) { return f.Open(s.pinned, phases...) }
	}

	var megabytes, cores []float64
	var sampling errgroup.Group
	sampling.Go(func() (err error) {
		megabytes, cores, err = sample(s, calmBefore+surge+calmAfter)
		return err
	})
	t, err := b.take(s, offer(
		driver.Phase{PerSecond: capacity / 2, Duration: calmBefore},
		driver.Phase{PerSecond: capacity * 2, Duration: surge},
		driver.Phase{PerSecond: capacity / 2, Duration: calmAfter},
	), 0)
	if err := errors.Join(err, sampling.Wait()); err != nil {
		return err
	}

	drop := calmBefore + surge
	during, normal := t.Slices.Between(calmBefore, drop), t.Slices.Between(0, calmBefore).Millis(99)
	recovery, recovered := recoveryOf(t.Slices.Between(drop, drop+calmAfter), normal)
	peak := func(from, to time.Duration) float64 { return slices.Max(megabytes[from/time.Second : to/time.Second]) }
	growth := peak(drop-surge/2, drop) / peak(calmBefore, drop-surge/2)

	r := newRow("overload_"+name, "Twice the load that the server can take, of "+words, "requests/s", "")
	r.Values["capacity"], r.Values["goodput"] = spreadOf(capacity), spreadOf(during.Goodput())
	r.Details["BUSY share in the surge"] = during.BusyShare()
	r.Details["p99 ms before"] = normal
	r.Details["p99 ms of those served in the surge"] = during.Millis(99)
	r.Details["RSS in the surge, second half against first"] = growth
	if recovered {
		r.Details["seconds until latency is normal"] = recovery.Seconds()
	} else {
		r.Details["seconds after which latency is still not normal"] = calmAfter.Seconds()
	}
	if t.Skipped > 0 {
		r.Details["not sent, as too many were in flight"] = float64(t.Skipped)
	}
	r.Series = map[string][]float64{"RSS MB after each second": megabytes, "cores used in each second": cores}
	for from := time.Duration(0); from < drop+calmAfter; from += time.Second {
		second := t.Slices.Between(from, from+time.Second)
		for name, figure := range map[string]float64{"goodput": second.Goodput(), "BUSY share": second.BusyShare(), "p99 ms": second.Millis(99)} {
			r.Series[name+" in each second"] = append(r.Series[name+" in each second"], figure)
		}
	}
	b.judge(r, during.BusyShare() > 0 && growth <= mostGrowth && recovered && recovery <= mostRecovery,
		fmt.Sprintf("sheds with BUSY, RSS level within %v times, normal again within %v", mostGrowth, mostRecovery))
	return b.profile("overload-"+name, s, offer(driver.Phase{PerSecond: capacity * 2, Duration: profileSeconds * time.Second}))
}

// sample returns the server's RSS at the end of each second, and the CPU that it
// used in it, which shows whether something else took its core.
func sample(s *server, length time.Duration) (megabytes, cores []float64, err error) {
	before, err := cpuOf(s.PID())
	if err != nil {
		return nil, nil, err
	}
	seconds := time.Tick(time.Second)
	for range length / time.Second {
		<-seconds
		rss, rssErr := s.rss()
		cpu, err := cpuOf(s.PID())
		if err := errors.Join(rssErr, err); err != nil {
			return nil, nil, err
		}
		megabytes, cores = append(megabytes, rss/1e6), append(cores, (cpu-before).Seconds())
		before = cpu
	}
	return megabytes, cores, nil
}

// recoveryOf finds the first stretch without BUSY whose p99 is at most twice the
// normal one, or 5 ms above it.
func recoveryOf(after driver.Slices, normalMillis float64) (_ time.Duration, found bool) {
	for from := time.Duration(0); from+settled <= calmAfter; from += driver.SliceLength {
		stretch := after.Between(from, from+settled)
		if stretch.BusyShare() == 0 && stretch.Goodput() > 0 && stretch.Millis(99) <= max(2*normalMillis, normalMillis+5) {
			return from, true
		}
	}
	return 0, false
}
