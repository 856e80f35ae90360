package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/lamina-mmo/lamina/game/robots"
	"github.com/lamina-mmo/lamina/internal/base/loadheap"
	"github.com/lamina-mmo/lamina/loadtest"
)

const (
	maxWorldP99Millis = 150
	maxBytesPerMove   = 6
	// With fewer than these, the run has not been the load that the targets are for.
	minEntitiesInView     = 45
	minSnapshotsPerSecond = 19
)

// world holds robots that walk in all three zones to the targets.
func (c *command) world(ctx context.Context) error {
	r, err := c.walk(ctx, c.WorldServers, c.WorldRobots)
	if r == nil {
		return err
	}
	w := r.World
	return errors.Join(err, judge(
		target{r.Errors+r.Lost == 0, fmt.Sprintf("no errors (%d), nothing lost (%d)", r.Errors, r.Lost)},
		target{w.EntitiesInView >= minEntitiesInView, fmt.Sprintf("at least %d entities in view (%.1f)", minEntitiesInView, w.EntitiesInView)},
		target{w.SnapshotsPerSecond >= minSnapshotsPerSecond, fmt.Sprintf("at least %d snapshots a second (%.1f)", minSnapshotsPerSecond, w.SnapshotsPerSecond)},
		target{r.Latency.P99 < maxWorldP99Millis, fmt.Sprintf("input to snapshot p99 under %d ms (%.1f ms)", maxWorldP99Millis, r.Latency.P99)},
		target{w.BytesPerMove <= maxBytesPerMove, fmt.Sprintf("at most %d bytes for each entity moved (%.2f)", maxBytesPerMove, w.BytesPerMove)},
	))
}

// crowd shares one zone's crowd among more and more servers.
func (c *command) crowd(ctx context.Context) error {
	for _, servers := range []int{1, 2, 4} {
		if _, err := c.walk(ctx, servers, c.CrowdRobots, "meadow"); err != nil {
			return err
		}
	}
	return nil
}

func (c *command) walk(ctx context.Context, servers, count int, zones ...string) (report *loadtest.Report, err error) {
	fmt.Printf("## %d robots in the world for %v; servers: %d\n\n", count, c.Duration, servers)
	loadheap.Prepare(count)
	err = withCluster(ctx, c.Lamina, servers, nil, func(s *cluster) (err error) {
		report, err = s.play(ctx, robots.World(loadtest.WorldOptions{Zones: zones, DatabaseURL: s.DatabaseURL}), count, c.Duration)
		if report != nil {
			fmt.Println(report.Summary())
		}
		return err
	})
	return report, err
}
