// Package monitor is the console's functions for seeing into a node: its queues, turns and timings,
// its log level, traces of players, and the switches of packets. The functions that must work while a loop
// is blocked run on the console's goroutines, and the others as turns. The traces belong to the first shard's loop.
package monitor

import (
	"errors"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/flags"
	"github.com/lamina-mmo/lamina/internal/ops/operator"
	"github.com/lamina-mmo/lamina/layers/user"
)

type monitor struct {
	node  *node.Node
	shard *engine.Shard
	flags *flags.Flags
}

// Export gives the functions to a console, and has a game server answer other
// nodes' traces. Call it before the shard runs.
func Export(op *operator.Operator, n *node.Node, shard *engine.Shard, f *flags.Flags) {
	m := &monitor{node: n, shard: shard, flags: f}
	if !shard.Cluster.Self().Center {
		serveTraces(shard)
	}
	op.Console.Export("log.level", "level", "Returns this node's log level, after setting it to trace, debug, info, warn or error.", logLevel)
	op.Console.Export("server.queues", "", "Lists this node's queues, with their depths and waits.", m.queues)
	op.Console.Export("server.parked", "", "Lists up to 1,000 turns that wait on this node, longest first.", m.parked)
	op.Console.Export("server.slowest", "count", "Lists this node's 10 slowest handlers and procedures since its start, or count of each.", m.slowest)
	op.ExportTurn("players.trace", "name, duration", `Follows a player's messages on every server, for "1m" or up to "10m". "0s" ends that.`, startTrace)
	op.Console.Export("players.traced", "name, after", "Lists the events of a player's trace, or those after the time of one.", m.traced)
	op.ExportTurn("packets.disable", "name", "Switches a packet off in the whole cluster, until it is enabled.", m.disable)
	op.ExportTurn("packets.enable", "name", "Switches a packet on again.", m.enable)
	op.ExportTurn("packets.list", "", "Lists the packets that can be switched off, and whether each is on.", m.listPackets)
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

func (m *monitor) disable(t *user.Turn, name string) (bool, error) {
	return true, m.flags.Set(t, engine.SwitchPrefix+name, false)
}

func (m *monitor) enable(t *user.Turn, name string) (bool, error) {
	return true, m.flags.Set(t, engine.SwitchPrefix+name, nil)
}

type packetRow struct {
	Name    string
	Enabled bool
}

func (m *monitor) listPackets(t *user.Turn) (rows []packetRow, _ error) {
	names, err := m.flags.Switchable(t)
	for _, name := range names {
		rows = append(rows, packetRow{name, user.Flag(t, engine.SwitchPrefix+name, true)})
	}
	return rows, err
}
