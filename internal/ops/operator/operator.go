// Package operator opens the console of a game server or a center, and joins it to
// the cluster: the audit log, commands for every server, and scripts.
//
// Nothing here makes the user layer wait. Lua runs on goroutines of its own, and the functions
// that it calls reach the first shard's loop with engine.Do.
package operator

import (
	"context"
	"sync"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/ops/scripts"
	"github.com/lamina-mmo/lamina/layers/user"
)

// An Operator is one node's console, with its audit log and its scripts.
type Operator struct {
	// Console takes the node's functions, between New and Open.
	Console *console.Console

	node     *node.Node
	shard    *engine.Shard
	settings settings.Console
	audit    *audit
	scripts  *scripts.Folder // nil on a center
	remote   *user.Pool      // of the turns that run Lua for another node

	// untilClose ends when the node closes. That is later than the start of a stop, as players stay through the drain.
	untilClose context.Context
	end        context.CancelFunc
	running    sync.WaitGroup
}

// New prepares a console. Call it before the shard runs.
func New(n *node.Node, shard *engine.Shard, s settings.Settings, log zerolog.Logger) *Operator {
	o := &Operator{node: n, shard: shard, settings: s.Console, remote: user.NewPool(maxRemote, maxRemote)}
	o.untilClose, o.end = context.WithCancel(context.Background())
	o.audit = &audit{nodeID: shard.NodeID(), databaseURL: s.Database.URL, log: log}
	builtin.Registry(shard).Every(storePause, o.audit.store)
	o.Console = console.New(console.Config{Timeout: s.Console.Timeout, MemoryBytes: s.Console.MemoryBytes, Audit: o.audit.add, Log: log})
	o.ExportTurn("audit.list", "limit, before_id", "Lists the cluster's recorded commands, newest first: 20 of them, or up to 1,000.", o.audit.list)
	o.Console.Export("cluster.each", "code, as_text", "Runs Lua on every game server, and returns each one's value, output or error.", o.each)
	o.Console.Export("clock.now", "zone", `Returns the time in UTC, or in a zone such as "Asia/Seoul".`, now)
	if !shard.Cluster.Self().Center {
		user.Serve(builtin.Registry(shard), o.runRemote)
		o.scripts = scripts.New(s.Console.Scripts, o.Console, shard, n.Jobs, log)
	}
	return o
}

// Open starts the scripts, and serves Lua on the socket, if one is set, and on the
// node's own terminal, if it has one. There, Ctrl-C calls stop. Call it once the
// shard runs.
func (o *Operator) Open(ctx context.Context, stop func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer context.AfterFunc(ctx, o.end)() // a stop does not wait for the scripts' first load
	o.node.OnClose(func() {
		cancel()
		o.end()
		o.running.Wait()
		o.audit.close()
	})
	if o.scripts != nil {
		if err := o.scripts.Start(o.untilClose, &o.running); err != nil {
			return err
		}
	}
	if o.settings.Socket != "" {
		socket, err := o.Console.Listen(o.settings.Socket)
		if err != nil {
			return err
		}
		o.node.OnClose(func() { _ = socket.Close() })
	}
	o.running.Go(func() { o.Console.Terminal(ctx, stop) })
	return nil
}
