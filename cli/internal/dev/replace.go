package dev

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
	"github.com/lamina-mmo/lamina/internal/harness/launcher"
)

// newSpare returns a server on free ports that has not been started.
func (c *cluster) newSpare() (*node, error) {
	clients, clientsErr := launcher.FreeAddr()
	ws, wsErr := launcher.FreeAddr()
	admin, adminErr := launcher.FreeAddr()
	spare := newNode("server", func() (settings.Settings, devcluster.Node) {
		s, _ := c.serverSettings(c.Servers)
		s.Server.ID, s.Server.Start, s.Server.Admin = "server-spare", "active", admin
		s.Server.Listen, s.Server.ListenQUIC, s.Server.ListenWS = clients, clients, ws
		s.Console.Socket = filepath.Join(c.consoles, s.Server.ID+".sock")
		return s, entryOf(s)
	})
	_, spare.entry = spare.configure()
	return spare, cmp.Or(clientsErr, wsErr, adminErr)
}

// replaceServers restarts the game servers one at a time, with a new binary and new settings. A server
// that stops moves its players to the others. If the new build does not start, the old one goes on.
func (c *cluster) replaceServers(ctx context.Context, binary string, shared settings.Settings) (err error) {
	old := c.shared
	c.shared = shared
	defer func() { err = errors.Join(err, c.publish()) }()
	if c.spare != nil {
		c.spare.Binary = binary
		defer func() {
			if ctx.Err() == nil {
				err = errors.Join(err, c.spare.stop(c.patience()))
			}
		}()
		if err := c.join(ctx, c.spare); err != nil {
			c.shared = old
			return err
		}
	}
	// Those that have died come first, so that the others' players have somewhere to go.
	dead := slices.DeleteFunc(slices.Clone(c.servers), (*node).running)
	alive := slices.DeleteFunc(slices.Clone(c.servers), func(n *node) bool { return !n.running() })
	for _, n := range append(dead, alive...) {
		done := c.step("moving the players away from " + n.ID)
		stopErr := n.stop(c.patience())
		done()
		if stopErr != nil {
			c.log.Warn().Msg(stopErr.Error())
		}
		previous := n.Binary
		n.Binary = binary
		if err := c.join(ctx, n); err != nil {
			n.Binary, c.shared = previous, old
			if ctx.Err() != nil {
				return err
			}
			return errors.Join(err, n.stop(c.patience()), c.join(ctx, n))
		}
	}
	return nil
}

// join starts a server, and waits until it and the other servers know one another.
func (c *cluster) join(ctx context.Context, n *node) error {
	if err := c.launch(ctx, n); err != nil {
		return err
	}
	var running launcher.Cluster
	for _, other := range append(slices.Clone(c.servers), c.spare) {
		if other != nil && other.running() {
			running.Servers = append(running.Servers, &other.Node)
		}
	}
	// This times out if the user has added a server of their own, which does no harm.
	_ = running.AwaitJoined(ctx, stopMargin)
	return ctx.Err()
}
