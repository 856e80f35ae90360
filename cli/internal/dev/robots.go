package dev

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/lamina-mmo/lamina/client"
	"github.com/lamina-mmo/lamina/client/world"
	"github.com/lamina-mmo/lamina/internal/base/version"
	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	"github.com/lamina-mmo/lamina/loadtest/rover"
	"github.com/lamina-mmo/lamina/packets/pb"
)

const (
	maxRobots = 200
	stepTime  = 50 * time.Millisecond
	// robotPace is the share of the zone's speed at which robots amble.
	robotPace = 0.6
)

// startRobots has robots wander in the game's world, each on its own goroutine.
// One that cannot go on says why, and stays away.
func (c *cluster) startRobots(ctx context.Context, servers []devcluster.Node) error {
	if c.Robots == 0 {
		return nil
	}
	// The secret is kept beside the database, so that each run has the same accounts.
	secret, err := keptSecret(filepath.Join(c.Dir, "robots.key"))
	if err != nil {
		return fmt.Errorf("--robots: %w", err)
	}
	var (
		robots sync.WaitGroup
		atlas  rover.Atlas
	)
	ctx, stop := context.WithCancel(ctx)
	for i := range c.Robots {
		name := fmt.Sprintf("Robot%d", i+1)
		key := sha256.Sum256([]byte(secret + name))
		login := &pb.CLGS_LOGIN_REQ{Name: name, DeviceKey: hex.EncodeToString(key[:]), Create: true}
		robots.Go(func() {
			if err := wander(ctx, servers[i%len(servers)].Addr, login, &atlas); ctx.Err() == nil {
				c.log.Warn().Err(err).Str("robot", name).Msg("a robot has stopped")
			}
		})
	}
	c.atStop(func() error { stop(); robots.Wait(); return nil })
	return nil
}

func wander(ctx context.Context, addr string, login *pb.CLGS_LOGIN_REQ, atlas *rover.Atlas) error {
	c, err := client.Dial(ctx, addr, client.Options{Version: version.Newest})
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := c.Login(ctx, login); err != nil {
		return err
	}
	view, err := world.Enter(ctx, c, world.Options{})
	if err != nil {
		return err
	}
	walker, steps := rover.New(view, atlas), time.Tick(stepTime)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.Done():
			return c.Err()
		case <-steps:
		}
		if _, gate := walker.Step(robotPace * stepTime.Seconds()); gate != "" {
			_ = view.Gate(ctx, gate) // if it is refused, it strolls on
		}
	}
}
