// Package operator opens the console of a game server or a center, and joins it to
// the cluster: the audit log, commands for every server, and scripts.
//
// Nothing here makes the user layer wait. The audit log, the scripts' folder and each
// script have a goroutine, and reach the layer with user.Do.
package operator

import (
	"context"
	"sync"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/ops/scripts"
)

// An Operator is one member's console, and what stands behind it.
type Operator struct {
	// Console takes the member's functions, between New and Open.
	Console *console.Console

	node     *node.Node
	shard    *engine.Shard
	settings settings.Console
	audit    *audit
	visitors *visitors
	scripts  *scripts.Folder // nil on a center
}

// New prepares a console. Call it before the layer runs.
func New(n *node.Node, shard *engine.Shard, s settings.Settings, log zerolog.Logger) *Operator {
	o := &Operator{node: n, shard: shard, settings: s.Console, audit: newAudit(shard, s.Database.URL, log)}
	o.Console = console.New(console.Config{Timeout: s.Console.Timeout, MemoryBytes: s.Console.MemoryBytes, Audit: o.audit.add, Log: log})
	o.Console.Export("audit.list", "limit, before_id", "Lists the cluster's recorded commands, newest first: 20 of them, or up to 1,000.", o.audit.list)
	o.Console.Export("cluster.each", "code, as_text", "Runs Lua on every game server, and returns each one's value, output or error.", o.each)
	o.Console.Export("clock.now", "zone", `Returns the time in UTC, or in a zone such as "Asia/Seoul".`, now)
	if !shard.Cluster.Self().Center {
		o.visitors = newVisitors(o.Console, shard)
		o.scripts = scripts.New(s.Console.Scripts, o.Console, shard, log)
	}
	return o
}

// Open starts the scripts, and serves Lua on the socket, if one is set, and on the
// member's own terminal, if it has one. There, Ctrl-C calls stop. Call it once the
// layer runs.
func (o *Operator) Open(ctx context.Context, stop func()) error {
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	// ctx ends when a stop begins, but players stay through the drain that follows.
	untilClose, end := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, end)() // a stop does not wait for the scripts' first load
	o.node.OnClose(func() {
		cancel()
		end()
		running.Wait()
		o.audit.close()
	})
	running.Go(func() { o.audit.run(untilClose) })
	if o.scripts != nil {
		running.Go(func() { o.visitors.run(untilClose) })
		if err := o.scripts.Start(untilClose, &running); err != nil {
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
	running.Go(func() { o.Console.Terminal(ctx, stop) })
	return nil
}
