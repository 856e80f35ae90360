package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/logging"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	"github.com/lamina-mmo/lamina/internal/harness/launcher"
)

const (
	readyTimeout = time.Minute
	// stopMargin lets a node report by itself that it missed its deadline.
	stopMargin = 5 * time.Second
)

// A node is a center or a game server that this process runs.
type node struct {
	launcher.Node
	configure    func() (settings.Settings, devcluster.Node)
	entry        devcluster.Node
	output       *relay
	stopWatching func() // nil unless the node has become ready, and has not been stopped
}

func entries(nodes []*node) (list []devcluster.Node) {
	for _, n := range nodes {
		list = append(list, n.entry)
	}
	return list
}

func newNode(role string, configure func() (settings.Settings, devcluster.Node)) *node {
	return &node{Node: launcher.Node{Role: role}, configure: configure}
}

// startNodes starts the centers, and then the game servers.
func (c *cluster) startNodes(ctx context.Context) (err error) {
	for i := range c.Centers {
		c.centers = append(c.centers, newNode("center", func() (settings.Settings, devcluster.Node) { return c.centerSettings(i) }))
	}
	for i := range c.Servers {
		c.servers = append(c.servers, newNode("server", func() (settings.Settings, devcluster.Node) { return c.serverSettings(i) }))
	}
	servers := c.servers
	if c.Watch && c.Servers-c.Passive == 1 {
		if c.spare, err = c.newSpare(); err != nil {
			return err
		}
		servers = append(slices.Clone(servers), c.spare)
	}
	c.atStop(func() error { return stopAll(c.centers, c.patience()) })
	c.atStop(func() error { return stopAll(servers, c.patience()) })
	if err := c.launch(ctx, c.centers...); err != nil {
		return err
	}
	return c.launch(ctx, c.servers...)
}

func (c *cluster) patience() time.Duration { return c.shared.Server.LongestStop() + stopMargin }

// launch starts nodes together, and waits until all are ready.
func (c *cluster) launch(ctx context.Context, nodes ...*node) error {
	for _, n := range nodes {
		var s settings.Settings
		s, n.entry = n.configure()
		n.output = &relay{id: n.entry.ID, events: logging.Writer(s.Log, os.Stderr), text: os.Stderr}
		n.ID, n.Admin, n.Output = n.entry.ID, n.entry.Admin, n.output
		if err := n.WriteConfig(filepath.Join(c.Dir, n.ID+".dev.toml"), s); err != nil {
			return err
		}
		if err := n.Start(); err != nil {
			return err
		}
		n.entry.PID, n.entry.Command = n.PID(), n.Command()
	}
	for _, n := range nodes {
		done := c.step("waiting for " + n.ID + " to be ready")
		err := n.AwaitReady(ctx, readyTimeout)
		done()
		if err != nil && n.Ended() {
			return fmt.Errorf("%s did not start: %s", n.ID, n.cause())
		} else if err != nil {
			return err
		}
		n.stopWatching = onDeath(n.Done(), func() {
			if n.Succeeded() {
				c.log.Info().Msgf("%s has stopped, and is not started again", n.ID)
				return
			}
			c.log.Error().Str("again", shellWords(n.Command()...)).Msgf("%s died (%s), and is left dead", n.ID, n.Status())
		})
	}
	return nil
}

func (n *node) running() bool { return n.stopWatching != nil && !n.Ended() }

// cause says why a node has ended: the error that it printed, or else its exit status.
func (n *node) cause() string { return cmp.Or(n.output.cause, n.Status()) }

func stopAll(nodes []*node, patience time.Duration) error {
	errs := make([]error, len(nodes))
	var group sync.WaitGroup
	for i, n := range nodes {
		group.Go(func() { errs[i] = n.stop(patience) })
	}
	group.Wait()
	return errors.Join(errs...)
}

func (n *node) stop(patience time.Duration) error {
	if n.Process == nil {
		return nil
	}
	if n.stopWatching == nil {
		n.Kill() // It has no players to save yet.
		return nil
	}
	n.stopWatching()
	n.stopWatching = nil
	if n.Ended() {
		return nil // Its death has been reported.
	}
	if err := n.Stop(syscall.SIGTERM, patience); err != nil {
		return fmt.Errorf("%s did not stop cleanly: %s", n.ID, n.cause())
	}
	return nil
}

// onDeath calls report when done is closed, unless stop has been called before.
func onDeath(done <-chan struct{}, report func()) (stop func()) {
	stopped := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-done:
			report()
		case <-stopped:
		}
	})
	return func() {
		close(stopped)
		watcher.Wait()
	}
}
