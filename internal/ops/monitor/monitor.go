// Package monitor is the console's functions for seeing into a member: its
// queues, turns and timings, its log level, traces of players, and the switches
// of packets. They run on the console's goroutines, and reach the user layer with
// [user.Do]. The traces belong to the loop.
package monitor

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/flags"
)

type monitor struct {
	node  *node.Node
	shard *engine.Shard
	flags *flags.Flags
}

// Export gives the functions to a console, and has a game server answer other
// members' traces. Call it before the layer runs.
func Export(to *console.Console, from *node.Node, shard *engine.Shard, f *flags.Flags) {
	m := &monitor{node: from, shard: shard, flags: f}
	if !shard.Cluster.Self().Center {
		serveTraces(shard)
	}
	to.Export("log.level", "level", "Returns this member's log level, after setting it to trace, debug, info, warn or error.", logLevel)
	to.Export("server.queues", "", "Lists this member's queues, with their depths and waits.", m.queues)
	to.Export("server.parked", "", "Lists up to 1,000 turns that wait on this member, longest first.", m.parked)
	to.Export("server.slowest", "count", "Lists this member's 10 slowest handlers and procedures since its start, or count of each.", m.slowest)
	to.Export("players.trace", "name, duration", `Follows a player's messages on every server, for "1m" or up to "10m". "0s" ends that.`, m.trace)
	to.Export("players.traced", "name, after", "Lists the events of a player's trace, or those after the time of one.", m.traced)
	to.Export("packets.disable", "name", "Switches a packet off in the whole cluster, until it is enabled.", m.disable)
	to.Export("packets.enable", "name", "Switches a packet on again.", m.enable)
	to.Export("packets.list", "", "Lists the packets that can be switched off, and whether each is on.", m.listPackets)
}

func logLevel(name *string) (string, error) {
	if name == nil {
		return zerolog.GlobalLevel().String(), nil
	}
	for level := zerolog.TraceLevel; level <= zerolog.ErrorLevel; level++ {
		if level.String() == *name {
			zerolog.SetGlobalLevel(level)
			return *name, nil
		}
	}
	return "", errors.New("the level must be one of trace, debug, info, warn, error")
}

// look reads something that the loop owns.
func look[R any](ctx context.Context, shard *engine.Shard, read func(*engine.Turn) R) (R, error) {
	if shard.Pulse().Stalled {
		var none R
		return none, errors.New("the user loop is blocked; the log has its stack")
	}
	return engine.Do(ctx, shard, func(t *engine.Turn) (R, error) { return read(t), nil })
}
