package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lamina-mmo/lamina/client"
	gamepb "github.com/lamina-mmo/lamina/game/pb"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	maxIdlePercent = 10
	// idleSpan is within the time for which the reference game keeps an empty crypt open.
	idleSpan = 5 * time.Second
)

// instances measures what open instances cost, first with a player standing in each, and then empty.
func (c *command) instances(ctx context.Context) error {
	fmt.Printf("## %d instances; servers: 1\n\n", c.Instances)
	return withCluster(ctx, c.Lamina, 1, nil, func(s *cluster) error {
		players, err := gather(ctx, s, c.Instances, func(m *miller) error {
			if err := m.enter(ctx); err != nil {
				return err
			}
			client.On(m.Client, func(s *pb.GSCL_SNAPSHOT_NOT) { _ = m.Send(&pb.CLGS_INPUT_NOT{View: s.View, Ack: s.Seq}) })
			_, err := client.Call(ctx, m.Client, &gamepb.CLGS_DUNGEON_REQ{})
			return err
		})
		defer closeAll(players)
		if err != nil {
			return err
		}
		occupied, _, err := s.idleCost(ctx)
		if err != nil {
			return err
		}
		var leaving errgroup.Group
		for _, m := range players {
			leaving.Go(func() error { return m.Logout(ctx) })
		}
		if err := leaving.Wait(); err != nil {
			return err
		}
		empty, open, err := s.idleCost(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("With a player standing in each, the server and its center use %.1f%% of a core.\n\n", occupied)
		return judge(target{open == c.Instances && empty < maxIdlePercent, fmt.Sprintf("%d empty instances cost under %d%% of a core (%.1f%%)", open, maxIdlePercent, empty)})
	})
}

// idleCost returns the share of a core that all nodes together use, and how many instances are open at the end of that time.
func (s *cluster) idleCost(ctx context.Context) (percent float64, open int, _ error) {
	for _, step := range []struct {
		wait time.Duration
		sign float64
	}{{time.Second, -1}, {idleSpan, 1}} {
		if err := pause(ctx, step.wait); err != nil {
			return 0, 0, err
		}
		open = 0
		for _, n := range s.nodes.Nodes() {
			metrics, err := n.Metrics(ctx, "process_cpu_seconds_total")
			if err != nil {
				return 0, 0, err
			}
			percent += step.sign * 100 * metrics.Sum("process_cpu_seconds_total") / idleSpan.Seconds()
			open += int(metrics.Sum("lamina_world_instances"))
		}
	}
	return percent, open, nil
}
