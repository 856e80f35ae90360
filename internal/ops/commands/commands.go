// Package commands is what operators can ask and order about players, parties,
// servers and flags. The consoles of game servers and centers, and the admin page,
// all offer these.
//
// A command needs none of a game server's features: it calls the database, and
// asks the servers concerned by letter, also if that is its own. So it works alike
// from any member. Any goroutine may call a command; the work is done in a turn.
package commands

import (
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lamina-mmo/lamina/console"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/clusterpb"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/flags"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/packets"
	"github.com/lamina-mmo/lamina/server/chat"
)

const (
	// lookPatience keeps a server that has just died from holding up a look-up.
	lookPatience = time.Second
	maxReason    = 500
)

// Commands is the commands of one member.
type Commands struct {
	node    *node.Node
	shard   *engine.Shard
	flags   *flags.Flags
	center  bool
	started time.Time

	countdown countdown // a game server's own
}

// New returns a member's commands. Call it before the layer runs.
func New(n *node.Node, shard *engine.Shard, f *flags.Flags) *Commands {
	return &Commands{node: n, shard: shard, flags: f, center: shard.Cluster.Self().Center, started: time.Now()}
}

// Serve has a game server answer every member's commands. stop begins its clean stop.
func (c *Commands) Serve(stop func()) {
	r := builtin.Registry(c.shard)
	user.Serve(r, c.playersAsked)
	for _, shard := range c.shard.Shards() {
		user.Serve(builtin.Registry(shard), func(_ *user.Turn, req *clusterpb.GSGS_INSPECT_REQ) (*clusterpb.GSGS_INSPECT_ACK, error) {
			return inspectOn(shard, req.Player)
		})
	}
	user.Serve(r, c.statsAsked)
	c.countdown.register(c.shard, stop)
}

// Export gives the commands to a console.
func (c *Commands) Export(to *console.Console) {
	to.Export("players.find", "text", "Finds up to 50 players, online or not, by id or by part of a name.", c.findPlayers)
	to.Export("players.inspect", "name", "Returns a player's account, login, party and state in memory.", c.inspectPlayer)
	to.Export("players.list", "server_id", "Lists the players on a server: by default this one, or on a center all.", c.listPlayers)
	to.Export("players.kick", "name, reason", "Disconnects a player on any server, and ends its login.", c.kick)
	to.Export("players.ban", "name, duration, reason", `Kicks a player, and refuses its logins for a time such as "90m"; nil is for good.`, c.ban)
	to.Export("players.unban", "name", "Lifts a ban, and returns whether there was one.", c.unban)
	to.Export("players.bans", "", "Lists up to 1,000 bans, those that end soonest first.", c.bans)
	to.Export("players.revoke", "name", "Ends a player's device key and resume tokens, and disconnects it.", c.revoke)
	to.Export("players.reset_password", "name", "Is players.revoke, and also replaces the password. Returns the new one.", c.resetPassword)
	to.Export("players.mute", "name, duration, reason", `Refuses a player's chat for a time such as "90m"; nil is for good.`, c.mute)
	to.Export("players.unmute", "name", "Lifts a mute.", c.unmute)
	to.Export("players.move", "name, server_id, hard", "Sends a player to another server. If hard is true, it logs in afresh there.", c.move)

	to.Export("parties.list", "after_id", "Lists up to 100 parties, in order of id.", c.listParties)
	to.Export("parties.inspect", "party_id", "Returns a party's members, where they are, and who is invited.", c.inspectParty)
	to.Export("parties.disband", "party_id", "Ends a party, and tells its members.", c.disband)

	to.Export("chat.announce", "text", "Tells every player in the cluster.", c.announce)

	to.Export("cluster.plan", "", "Lists the centers and servers.", c.Plan)
	to.Export("cluster.drain", "server_id", "Has a server move its players away, and stay passive. Returns at once.", c.drain)
	to.Export("cluster.activate", "server_id", "Has a server take players, and leaves it to the center again.", c.activate)
	to.Export("cluster.shutdown", "delay, reason", "Is server.shutdown for every game server. Returns their ids.", c.shutDownAll)
	to.Export("cluster.cancel_shutdown", "", "Cancels every countdown. Returns the ids of the servers that had one.", c.cancelAll)

	to.Export("server.stats", "server_id", "Returns the figures of this member, or of a game server.", c.Stats)
	to.Export("server.shutdown", "delay, reason, server_id", `Counts down to a game server's players for a time such as "5m", and then stops it cleanly.`, c.shutDown)
	to.Export("server.cancel_shutdown", "server_id", "Cancels a countdown, and returns whether there was one.", c.cancelShutdown)

	to.Export("flags.set", "name, value", "Stores a flag for the whole cluster: a boolean, a number or a string. nil removes it.", c.setFlag)
	to.Export("flags.get", "name", "Returns a flag, or nil.", c.flag)
	to.Export("flags.list", "", "Returns every flag.", c.allFlags)
}

// act does something in a turn, and reports whether it was done.
func (c *Commands) act(ctx context.Context, fn func(*user.Turn) error) (bool, error) {
	return builtin.Do(ctx, c.shard, func(t *user.Turn) (bool, error) {
		err := fn(t)
		return err == nil, err
	})
}

// reasonOr returns an operator's optional reason in a form that a packet can carry.
func reasonOr(reason *string, fallback string) (string, error) {
	if reason == nil || strings.TrimSpace(*reason) == "" {
		return fallback, nil
	}
	if n := utf8.RuneCountInString(*reason); n > maxReason {
		return "", packets.Errorf(packets.BadRequest, "a reason has at most %d characters, not %d", maxReason, n)
	}
	return strings.ToValidUTF8(*reason, "\uFFFD"), nil
}

func (c *Commands) announce(ctx context.Context, text string) (bool, error) {
	return c.act(ctx, func(t *user.Turn) error { return chat.Announce(t, text) })
}

func (c *Commands) setFlag(ctx context.Context, name string, value any) (bool, error) {
	return c.act(ctx, func(t *user.Turn) error { return c.flags.Set(t, name, value) })
}

func (c *Commands) flag(ctx context.Context, name string) (any, error) {
	all, err := c.allFlags(ctx)
	return all[name], err
}

// KnownFlags returns the flags as last read, or nil if they never were. It waits for no database.
func (c *Commands) KnownFlags(ctx context.Context) (map[string]any, error) {
	return builtin.Do(ctx, c.shard, func(*user.Turn) (map[string]any, error) { return c.flags.All(), nil })
}

func (c *Commands) allFlags(ctx context.Context) (map[string]any, error) {
	return builtin.Do(ctx, c.shard, func(t *user.Turn) (map[string]any, error) {
		// Word of a change goes only to game servers.
		if c.center {
			if err := c.flags.Load(t); err != nil && c.flags.All() == nil {
				return nil, err
			}
		}
		return c.flags.All(), nil
	})
}
