package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/wait"
	"github.com/lamina-mmo/lamina/loadtest"
)

const (
	waves    = 5
	waveStep = 4 * time.Second
	// Each server holds two waves. Two are active at first, and the peak needs all four.
	rampServers, rampPassive = 4, 2
)

// ramp has waves of robots come one after another, and go in the opposite order.
func (c *command) ramp(ctx context.Context) error {
	size := max(c.Robots/waves, 1)
	fmt.Printf("## A ramp to %d robots and back, in waves of %d\n\n", waves*size, size)
	flags := []string{
		"--passive", strconv.Itoa(rampPassive),
		"--set", "server.capacity=" + strconv.Itoa(2*size), "--set", "placement.shrink_after=2s",
	}
	return withCluster(ctx, c.Lamina, rampServers, flags, func(s *cluster) error {
		var (
			playing  sync.WaitGroup
			reports  [waves]*loadtest.Report
			failures [waves]error
		)
		for i := range waves {
			playing.Go(func() { reports[i], failures[i] = playWave(ctx, s, i, size) })
		}
		watching, stop := context.WithCancel(context.WithoutCancel(ctx))
		go func() { playing.Wait(); stop() }()
		activated, retired, flaps := watchStates(watching, s)
		if err := errors.Join(failures[:]...); err != nil {
			return err
		}
		var sum loadtest.Report
		for _, r := range reports {
			sum.Requests, sum.Moves, sum.Reconnects = sum.Requests+r.Requests, sum.Moves+r.Moves, sum.Reconnects+r.Reconnects
			sum.Latency.P99 = max(sum.Latency.P99, r.Latency.P99)
		}
		fmt.Printf("\n%d requests, no errors, nothing lost, %d moves. The worst wave's p99 was %.1f ms.\n\n", sum.Requests, sum.Moves, sum.Latency.P99)
		return judge(
			target{sum.Reconnects == 0, fmt.Sprintf("nobody was dropped (%d)", sum.Reconnects)},
			target{activated == rampPassive && retired == rampPassive, fmt.Sprintf("%d servers were activated (%d) and retired (%d)", rampPassive, activated, retired)},
			target{flaps == 0, fmt.Sprintf("none was activated after one had been retired (%d)", flaps)},
		)
	})
}

func playWave(ctx context.Context, s *cluster, i, size int) (*loadtest.Report, error) {
	if err := pause(ctx, time.Duration(i)*waveStep); err != nil {
		return nil, err
	}
	duration := time.Duration(2*(waves-i)-1) * waveStep
	if i == 0 {
		duration += waveStep // it sees the last server retired
	}
	r, err := loadtest.Run(ctx, loadtest.Options{Scenario: standard(), Addrs: s.Addrs()[:rampServers-rampPassive], Robots: size, Duration: duration})
	if err == nil && r.Err() != nil {
		err = fmt.Errorf("wave %d: %w\n%s", i+1, r.Err(), r.Summary())
	}
	return r, err
}

// watchStates prints and counts the changes of state that the center reports, until ctx ends.
func watchStates(ctx context.Context, s *cluster) (activated, retired, flaps int) {
	began, was := time.Now(), map[string]string{}
	for wait.Pause(ctx, 100*time.Millisecond) {
		var scale struct {
			Players int
			Servers map[string][]string
		}
		page, _ := s.nodes.Centers[0].Page(ctx, "/scale")
		_ = json.Unmarshal([]byte(page), &scale) // a new leader has no page yet
		for state, ids := range scale.Servers {
			for _, id := range ids {
				before := was[id]
				if was[id] = state; before == "" || before == state {
					continue
				}
				fmt.Printf("%5.1f s, %d players: %s is %s.\n", time.Since(began).Seconds(), scale.Players, id, state)
				switch {
				case state == "active":
					activated, flaps = activated+1, flaps+min(retired, 1)
				case before == "active":
					retired++
				}
			}
		}
	}
	return activated, retired, flaps
}
