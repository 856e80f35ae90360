package dev

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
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

// A node is a center or a game server that this process started.
type node struct {
	launcher.Node
	output       *relay
	stopWatching func() // nil until the node is ready
}

// startNodes starts the nodes of one role together, and waits until all are ready.
func (c *cluster) startNodes(
	ctx context.Context, role string, count int, configure func(i int) (settings.Settings, devcluster.Node),
) (published []devcluster.Node, err error) {
	var nodes []*node
	c.atStop(func() error { return stopAll(nodes, c.shared.Server.LongestStop()+stopMargin) })
	for i := range count {
		s, entry := configure(i)
		n := &node{output: &relay{id: entry.ID, events: logging.Writer(s.Log, os.Stderr), text: os.Stderr}}
		n.ID, n.Role, n.Admin, n.Output = entry.ID, role, entry.Admin, n.output
		if err := n.WriteConfig(filepath.Join(c.Dir, n.ID+".dev.toml"), s); err != nil {
			return nil, err
		}
		if err := n.Start(); err != nil {
			return nil, err
		}
		entry.PID, entry.Command = n.PID(), n.Command()
		nodes, published = append(nodes, n), append(published, entry)
	}
	for _, n := range nodes {
		if err := n.AwaitReady(ctx, readyTimeout); err != nil {
			if n.Ended() {
				return nil, fmt.Errorf("%s did not start: %s", n.ID, n.cause())
			}
			return nil, err
		}
		n.stopWatching = onDeath(n.Done(), func() {
			c.log.Error().Str("again", shellWords(n.Command()...)).Msgf("%s died (%s), and is left dead", n.ID, n.Status())
		})
	}
	return published, nil
}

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
	if n.stopWatching == nil {
		n.Kill() // It has no players to save yet.
		return nil
	}
	n.stopWatching()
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
