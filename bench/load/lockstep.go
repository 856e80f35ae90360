package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/lamina-mmo/lamina/game/robots"
	"github.com/lamina-mmo/lamina/loadtest"
)

const (
	arenaPlayers = 8
	// arenaWarmUp leaves entry, and the snapshots that it takes, out of the figures.
	arenaWarmUp = 2 * time.Second
	// maxGrowth allows for the noise between two runs.
	maxGrowth = 1.1
)

// traffic is the bytes a second that a server sends to its clients, and receives from them.
type traffic struct{ down, up float64 }

// lockstep measures the arena's traffic with few balls and with many, as a
// lockstep match and as a zone that the server simulates.
func (c *command) lockstep(ctx context.Context) error {
	fmt.Printf("## Bytes a second for each of %d players in the arena, %v for each row\n\n", arenaPlayers, c.TableDuration)
	fmt.Println("| played as | balls | from the server | to the server | checksums compared |")
	fmt.Println("|---|---:|---:|---:|---:|")
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var totals []float64
	// The cluster's nodes are this program, which then runs tableGame.
	if err := os.Setenv(tableVariable, "1"); err != nil {
		return err
	}
	defer func() { _ = os.Unsetenv(tableVariable) }() // only a malformed name fails
	flags := []string{"--set", "world.tick_rate=30", "--set", "world.snapshot_bytes=60000"}
	err = withCluster(ctx, self, 1, flags, func(s *cluster) error {
		for _, scenario := range []func(balls int) loadtest.Scenario{robots.Lockstep, tableScenario} {
			for _, balls := range []int{10, 1000} {
				used, report, err := c.measureTraffic(ctx, s, scenario(balls))
				if err != nil {
					return fmt.Errorf("%d balls: %w", balls, err)
				}
				fmt.Printf("| %s | %d | %.0f | %.0f | %d |\n", report.Scenario, balls, used.down, used.up, report.Pushes["checksum"].Count)
				totals = append(totals, used.down+used.up)
			}
		}
		return nil
	})
	if fmt.Println(); err != nil {
		return err
	}
	growth := totals[1] / totals[0]
	return judge(target{growth < maxGrowth, fmt.Sprintf("lockstep's bytes do not grow with the balls (%.2f times)", growth)})
}

// measureTraffic plays a scenario, and returns one player's share of the traffic after the warm-up.
func (c *command) measureTraffic(ctx context.Context, s *cluster, scenario loadtest.Scenario) (used traffic, report *loadtest.Report, err error) {
	measured := make(chan error, 1)
	start := scenario.Start
	scenario.Start = func(all []*loadtest.Robot) func(*loadtest.Robot, time.Time) {
		go func() {
			warm := pause(ctx, arenaWarmUp)
			total, err := s.clientTraffic(ctx, c.TableDuration)
			used = traffic{total.down / arenaPlayers, total.up / arenaPlayers}
			measured <- errors.Join(warm, err)
		}()
		return start(all)
	}
	report, err = loadtest.Run(ctx, loadtest.Options{
		Scenario: scenario, Addrs: s.Addrs(), Robots: arenaPlayers, Duration: arenaWarmUp + c.TableDuration + time.Second/2,
	})
	if err != nil {
		return traffic{}, nil, err
	}
	if err := report.Err(); err != nil {
		return traffic{}, nil, fmt.Errorf("%w\n%s", err, report.Summary())
	}
	err = <-measured
	return used, report, err
}

// clientTraffic measures the first server's traffic for a while.
func (s *cluster) clientTraffic(ctx context.Context, d time.Duration) (traffic, error) {
	const sent, received = "lamina_network_sent_bytes_total", "lamina_network_received_bytes_total"
	before, beforeErr := s.nodes.Servers[0].Metrics(ctx, sent, received)
	began := time.Now()
	played := pause(ctx, d)
	after, afterErr := s.nodes.Servers[0].Metrics(ctx, sent, received)
	rate := func(name string) float64 { return (after[name] - before[name]) / time.Since(began).Seconds() }
	return traffic{rate(sent), rate(received)}, errors.Join(beforeErr, played, afterErr)
}
