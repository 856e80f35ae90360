//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/bench/peers/internal/driver"
	"github.com/lamina-mmo/lamina/internal/harness/launcher"
)

// A load drives a fleet for about as long as it is told.
type load func(*driver.Fleet, time.Duration) (driver.Result, error)

func closed(conns, depth int) load {
	return func(f *driver.Fleet, d time.Duration) (driver.Result, error) { return f.Closed(conns, depth, d) }
}

// A lap is one load on one server.
type lap struct {
	driver.Result
	cpu       time.Duration
	driverCPU time.Duration
	grownRSS  float64 // since the server was empty
}

func (t lap) cpuMicros() float64 { return t.cpu.Seconds() * 1e6 / float64(t.Served) }

func (b *bench) take(s *server, load load, length time.Duration) (t lap, err error) {
	drive := func() (err error) {
		t.Result, err = load(s.fleet, length)
		return err
	}
	before, beforeErr := cpuOf(s.PID())
	ownBefore, ownBeforeErr := cpuOf(os.Getpid())
	if s.pinned {
		err = b.cores.asDriver(drive)
	} else {
		err = drive()
	}
	after, afterErr := cpuOf(s.PID())
	ownAfter, ownAfterErr := cpuOf(os.Getpid())
	rss, rssErr := s.rss()
	if err == nil && t.Served == 0 {
		err = fmt.Errorf("no request was served, and %d got BUSY", t.Busy)
	}
	if err := errors.Join(err, beforeErr, afterErr, ownBeforeErr, ownAfterErr, rssErr); err != nil {
		return t, launcher.WithLog(fmt.Errorf("%s: %w", s.name, err), s.LogFile)
	}
	t.cpu, t.driverCPU, t.grownRSS = after-before, ownAfter-ownBefore, rss-s.emptyRSS
	return t, nil
}

// alternate calls each of count contenders once in every round. The order is
// reversed each time, so that a machine whose speed drifts favours nobody.
func alternate(ctx context.Context, rounds, count int, run func(i int) error) error {
	for round := range rounds {
		for i := range count {
			if round%2 == 1 {
				i = count - 1 - i
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := run(i); err != nil {
				return err
			}
		}
	}
	return nil
}

// A match holds each server's laps under its name, in the order of the rounds.
type match map[string][]lap

// play warms the servers up, and then gives them their laps.
func (b *bench) play(ctx context.Context, rounds int, load load, length time.Duration, servers ...*server) (match, error) {
	for _, s := range servers {
		if _, err := b.take(s, load, length/2); err != nil {
			return nil, err
		}
	}
	m := match{}
	return m, alternate(ctx, rounds, len(servers), func(i int) error {
		t, err := b.take(servers[i], load, length)
		m[servers[i].name] = append(m[servers[i].name], t)
		return err
	})
}

// figures reduces each lap to a number.
func (m match) figures(of func(lap) float64) map[string][]float64 {
	all := map[string][]float64{}
	for name, laps := range m {
		for _, t := range laps {
			all[name] = append(all[name], of(t))
		}
	}
	return all
}

// total adds up a server's laps.
func (m match) total(name string) (sum lap) {
	for _, t := range m[name] {
		sum.Served += t.Served
		sum.Busy += t.Busy
		sum.Skipped += t.Skipped
		sum.Elapsed += t.Elapsed
		sum.cpu += t.cpu
		sum.driverCPU += t.driverCPU
	}
	return sum
}

// A spread sums up some figures.
type spread struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
}

func spreadOf(figures ...float64) spread {
	sorted := slices.Sorted(slices.Values(figures))
	n := len(sorted)
	return spread{(sorted[(n-1)/2] + sorted[n/2]) / 2, sorted[0], sorted[n-1]}
}

// ratios divides each figure by the baseline's of the same round.
func ratios(figures, baseline []float64) []float64 {
	all := make([]float64, len(figures))
	for i := range all {
		all[i] = figures[i] / baseline[i]
	}
	return all
}
