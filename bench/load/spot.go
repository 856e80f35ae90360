package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/internal/base/loadheap"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	millStep = 50 * time.Millisecond
	// A miller stays within millSteps of where it has entered, which is one unit.
	millSteps = 32

	maxBystanderWait = 250 * time.Millisecond
	loginsAtOnce     = 64
)

// A miller walks to and fro, and acknowledges every snapshot without decoding it. So it costs the server
// what a fast client does, and costs this process little.
type miller struct {
	*client.Client
	mu        sync.Mutex
	zone      *pb.GSCL_ZONE_NOT
	input     pb.CLGS_INPUT_NOT
	x, y      uint32
	snapshots int
}

func (m *miller) enter(ctx context.Context) error {
	client.On(m.Client, func(zone *pb.GSCL_ZONE_NOT) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.zone, m.x, m.y, m.input.View = zone, zone.X, zone.Y, zone.View
	})
	client.On(m.Client, func(s *pb.GSCL_SNAPSHOT_NOT) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.input.Ack, m.input.Corrections, m.snapshots = s.Seq, s.Corrections, m.snapshots+1
	})
	_, err := client.Call(ctx, m.Client, &pb.CLGS_WORLD_ENTER_REQ{Meshes: true})
	return err
}

func (m *miller) step() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.zone == nil {
		return
	}
	near := func(at, home uint32) uint32 { return min(max(at+rand.Uint32N(9)-4, home-millSteps), home+millSteps) }
	m.x, m.y = near(m.x, m.zone.X), near(m.y, m.zone.Y)
	m.input.Path, m.input.Input = append(m.input.Path[:0], m.x, m.y), m.input.Input+1
	_ = m.Send(&m.input) // A connection that has ended shows in the figures.
}

// mill has each miller take a step in every millStep, until ctx ends. It returns how many steps each has taken in a second, and how many snapshots it has had.
func mill(ctx context.Context, millers []*miller) (steps, snapshots float64) {
	const groups = 10
	began, rounds := time.Now(), 0
	for _, m := range millers {
		m.mu.Lock()
		m.snapshots = 0
		m.mu.Unlock()
	}
	for ticks := time.Tick(millStep / groups); ctx.Err() == nil; rounds++ {
		for i := rounds % groups; i < len(millers); i += groups {
			millers[i].step()
		}
		if time.Since(began) < time.Duration(rounds)*millStep/groups {
			<-ticks
		}
	}
	for _, m := range millers {
		m.mu.Lock()
		snapshots += float64(m.snapshots)
		m.mu.Unlock()
	}
	seconds := time.Since(began).Seconds()
	return float64(rounds) / groups / seconds, snapshots / float64(len(millers)) / seconds
}

// gather logs in so many players, on all servers in turn, and calls then for each.
func gather(ctx context.Context, s *cluster, count int, then func(*miller) error) ([]*miller, error) {
	millers := make([]*miller, count)
	group, joining := errgroup.WithContext(ctx)
	group.SetLimit(loginsAtOnce)
	for i := range millers {
		group.Go(func() error {
			c, err := newPlayer(joining, s.Servers[i%len(s.Servers)].Addr)
			if err != nil {
				return err
			}
			millers[i] = &miller{Client: c}
			return then(millers[i])
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(millers, func(m *miller) bool { return m == nil }), err
}

func closeAll(millers []*miller) {
	for _, m := range millers {
		m.Close()
	}
}

// spot has a crowd mill about on one spot, and measures what that does to players outside its zone.
func (c *command) spot(ctx context.Context) error {
	fmt.Printf("## %d robots on one spot for %v; servers: 2\n\n", c.SpotRobots, c.Duration)
	loadheap.Prepare(c.SpotRobots)
	return withCluster(ctx, c.Lamina, 2, nil, func(s *cluster) error {
		stopBystanders, err := startBystanders(ctx, s)
		if err != nil {
			return err
		}
		defer func() { _, _ = stopBystanders() }() // if the crowd fails first
		crowd, err := gather(ctx, s, c.SpotRobots, func(m *miller) error { return m.enter(ctx) })
		defer closeAll(crowd)
		if err != nil {
			return err
		}
		playing, cancel := context.WithTimeout(ctx, c.Duration)
		defer cancel()
		steps, snapshots := mill(playing, crowd)
		fmt.Printf("Each robot took %.1f steps and had %.1f snapshots a second.\n", steps, snapshots)
		left, after, err := disperse(ctx, crowd)
		all, failure := stopBystanders()
		if err := errors.Join(err, failure); err != nil {
			return err
		}
		longest, lost := all[len(all)-1], s.logged("member is gone")
		fmt.Printf("The bystanders' %d requests took %v at p50 and %v at p99.\n\n", len(all), all[len(all)/2], all[len(all)*99/100])
		return judge(
			target{longest < maxBystanderWait, fmt.Sprintf("a player outside the zone is answered within %v (%v)", maxBystanderWait, longest)},
			target{lost == 0, fmt.Sprintf("no node is taken for dead (%d)", lost)},
			target{left == 1 && after >= minSnapshotsPerSecond, fmt.Sprintf("the last robot then sees only itself (%d avatars), at %.1f snapshots a second", left, after)},
		)
	})
}

// disperse has all but one of a crowd leave the world. It returns how many avatars that one then sees, and how many snapshots it gets in a second.
func disperse(ctx context.Context, crowd []*miller) (avatars int, snapshots float64, _ error) {
	var leaving errgroup.Group
	leaving.SetLimit(loginsAtOnce)
	for _, m := range crowd[1:] {
		leaving.Go(func() error {
			_, err := client.Call(ctx, m.Client, &pb.CLGS_WORLD_EXIT_REQ{})
			return err
		})
	}
	if err := leaving.Wait(); err != nil {
		return 0, 0, err
	}
	var count atomic.Int64
	view, err := world.Enter(ctx, crowd[0].Client, world.Options{OnSnapshot: func(world.Snapshot) { count.Add(1) }})
	if err != nil {
		return 0, 0, err
	}
	const span = 2 * time.Second
	x, y := view.Position()
	for i, ticks := 0, time.Tick(millStep); i < int(span/millStep); i++ {
		view.Walk(x+float64(i%2)/8, y)
		<-ticks
	}
	others := slices.DeleteFunc(view.Entities(), func(e world.Entity) bool { return e.Class != "avatar" })
	return len(others), float64(count.Load()) / span.Seconds(), nil
}
