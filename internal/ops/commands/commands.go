// Package commands is the console's commands about players, servers, flags, game data, actors and jobs, and the look-ups that
// the built-in features' own commands share. Game servers, centers and the admin page all offer them.
//
// A command needs none of a game server's features. It calls the database, and sends messages to the
// servers concerned, even if that is its own. So it works alike on any node. A function that takes a
// turn runs on the first shard's loop, and one that takes a context may be called from any goroutine.
package commands

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/flags"
	"github.com/lamina-mmo/lamina/internal/ops/operator"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
)

const (
	// lookPatience keeps a server that has just died from holding up a look-up.
	lookPatience = time.Second
	maxReason    = 500
)

// Commands is the commands of one node.
type Commands struct {
	node    *node.Node
	shard   *engine.Shard
	flags   *flags.Flags
	started time.Time

	countdown countdown // only a game server runs one
}

// Export gives a node's console the commands. Call it before the shard runs.
func Export(op *operator.Operator, n *node.Node, first *engine.Shard, f *flags.Flags) *Commands {
	c := &Commands{node: n, shard: first, flags: f, started: time.Now()}
	op.ExportTurn("players.find", "text", "Finds up to 50 players, online or not, by id or by part of a name.", findPlayers)
	op.ExportTurn("players.inspect", "name", "Returns a player's account, login, party and state in memory.", inspectPlayer)
	op.Console.Export("players.list", "server_id", "Lists the players on a server: by default this one, or on a center all.", c.listPlayers)

	op.ExportTurn("cluster.plan", "", "Lists the centers and servers.", Plan)
	op.Console.Export("cluster.shutdown", "delay, reason", "Is server.shutdown for every game server. Returns their ids.", c.shutDownAll)
	op.Console.Export("cluster.cancel_shutdown", "", "Cancels every countdown. Returns the ids of the servers that had one.", c.cancelAll)

	op.ExportTurn("server.stats", "server_id", "Returns the figures of this node, or of a game server.", c.Stats)
	op.ExportTurn("server.shutdown", "delay, reason, server_id", `Counts down to a game server's players for a time such as "5m", and then stops it cleanly.`, shutDown)
	op.ExportTurn("server.cancel_shutdown", "server_id", "Cancels a countdown, and returns whether there was one.", cancelShutdown)

	op.ExportTurn("flags.set", "name, value", "Stores a flag for the whole cluster: a boolean, a number or a string. nil removes it.", c.setFlag)
	op.ExportTurn("flags.get", "name", "Returns a flag, or nil.", c.flag)
	op.ExportTurn("flags.list", "", "Returns every flag.", c.allFlags)

	op.ExportTurn("clients.require", "version, message", `Has the cluster turn away clients below a version such as "1.4", with a message. nil lifts that.`, c.requireClients)
	op.Console.Export("clients.versions", "", "Counts the cluster's players by the version of their client.", c.clientVersions)

	op.Console.Export("data.load", "folder", "Puts the tables in a folder of this machine in use on every game server, or on none. Returns their version.", c.loadData)
	op.ExportTurn("data.reset", "", "Has every game server go back to the tables that it was built with.", resetData)

	op.ExportTurn("actors.list", "kind, limit, after_key", "Lists the cluster's live actors by kind and key: 100 of them, or up to 1,000.", listActors)
	op.ExportTurn("actors.inspect", "kind, key", "Shows what an actor's server holds in memory for it, or nil if it is not loaded.", inspectActor)
	op.ExportTurn("jobs.list", "state, kind, limit", `Lists jobs in the order in which they are due. The state is "waiting", "running" or "failed".`, listJobs)
	op.ExportTurn("jobs.retry", "id", "Has a job that has failed tried again at once, and returns whether there was one.", retryJob)
	op.ExportTurn("jobs.cancel", "id", "Cancels a job that is not running, and returns whether there was one. Of a job that repeats, it skips one run.", cancelJob)
	for _, shard := range first.Shards() {
		user.Serve(builtin.Registry(shard), inspectHere)
	}
	return c
}

// Serve has a game server answer every node's commands. stop begins its clean stop.
func (c *Commands) Serve(stop func()) {
	r := builtin.Registry(c.shard)
	user.Serve(r, playersAsked)
	user.Serve(r, c.statsAsked)
	for _, shard := range c.shard.Shards() {
		user.Serve(builtin.Registry(shard), inspectionAsked)
	}
	c.countdown.register(c.shard, stop)
}

// ReasonOr returns an operator's optional reason in a form that a packet can carry.
func ReasonOr(reason *string, fallback string) (string, error) {
	if reason == nil || strings.TrimSpace(*reason) == "" {
		return fallback, nil
	}
	if n := utf8.RuneCountInString(*reason); n > maxReason {
		return "", packets.Errorf(packets.BadRequest, "a reason has at most %d characters, not %d", maxReason, n)
	}
	return strings.ToValidUTF8(*reason, "\uFFFD"), nil
}

// CheckPenalty checks the arguments of a ban or a mute, and returns the reason as [ReasonOr] does.
func CheckPenalty(duration *time.Duration, reason *string, fallback string) (string, error) {
	if duration != nil && *duration <= 0 {
		return "", packets.Errorf(packets.BadRequest, "the duration must be above zero; nil is for good")
	}
	return ReasonOr(reason, fallback)
}

func (c *Commands) setFlag(t *user.Turn, name string, value any) (bool, error) {
	return true, c.flags.Set(t, name, value)
}

func (c *Commands) flag(t *user.Turn, name string) (any, error) {
	all, err := c.allFlags(t)
	return all[name], err
}

func (c *Commands) allFlags(t *user.Turn) (map[string]any, error) {
	// Only game servers are told of a change, so a center reads the flags again.
	if c.shard.Cluster.Self().Center {
		if err := c.flags.Load(t); err != nil && c.flags.All() == nil {
			return nil, err
		}
	}
	return c.flags.All(), nil
}
