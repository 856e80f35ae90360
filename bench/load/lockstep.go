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

// traffic is bytes a second, for one player.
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
	// The cluster's members are this program, which then runs tableGame.
	if err := os.Setenv(tableVariable, "1"); err != nil {
		return err
	}
	defer func() { _ = os.Unsetenv(tableVariable) }() // only a malformed name fails
	flags := []string{"--set", "world.tick_rate=30", "--set", "world.snapshot_bytes=60000"}
	err = withCluster(ctx, self, 1, flags, func(s *stage) error {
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

// measureTraffic plays a scenario, and reads the server's count of bytes after the warm-up and before the end.
func (c *command) measureTraffic(ctx context.Context, s *stage, scenario loadtest.Scenario) (used traffic, report *loadtest.Report, err error) {
	measured := make(chan error, 1)
	start := scenario.Start
	scenario.Start = func(all []*loadtest.Robot) func(*loadtest.Robot, time.Time) {
		go func() {
			warm := pause(ctx, arenaWarmUp)
			before, first := s.clientBytes(ctx)
			began := time.Now()
			played := pause(ctx, c.TableDuration)
			after, second := s.clientBytes(ctx)
			shares := time.Since(began).Seconds() * arenaPlayers
			used = traffic{(after.down - before.down) / shares, (after.up - before.up) / shares}
			measured <- errors.Join(warm, first, played, second)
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

// clientBytes returns all that the first server has sent to clients, and had from them.
func (s *stage) clientBytes(ctx context.Context) (sum traffic, err error) {
	metrics := page(ctx, s.Servers[0], "/metrics")
	if sum.down, err = metric(metrics, "lamina_network_sent_bytes_total"); err == nil {
		sum.up, err = metric(metrics, "lamina_network_received_bytes_total")
	}
	return sum, err
}
