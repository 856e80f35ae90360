package server

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/node"
	"github.com/lamina-mmo/lamina/internal/node/builtin"
	"github.com/lamina-mmo/lamina/internal/node/flags"
	"github.com/lamina-mmo/lamina/internal/node/presence"
	"github.com/lamina-mmo/lamina/internal/ops/commands"
	"github.com/lamina-mmo/lamina/internal/ops/monitor"
	"github.com/lamina-mmo/lamina/internal/ops/operator"
	"github.com/lamina-mmo/lamina/layers/user"
	"github.com/lamina-mmo/lamina/server/chat"
	"github.com/lamina-mmo/lamina/server/internal/accounts"
	"github.com/lamina-mmo/lamina/server/internal/friends"
	"github.com/lamina-mmo/lamina/server/internal/parties"
	"github.com/lamina-mmo/lamina/server/internal/placement"
	"github.com/lamina-mmo/lamina/server/internal/social"
	"github.com/lamina-mmo/lamina/server/room"
	"github.com/lamina-mmo/lamina/server/world"
)

// Assemble gives each shard the features, in the order in which they are loaded. It is for
// the framework: a game has no node to pass.
func Assemble(n *node.Node, first *engine.Shard, game Game, s settings.Settings) error {
	if data := n.Game().Data; data != nil {
		data.Register(first)
	}
	places := placement.Register(first, s.Server)
	n.Gauge("login_queue_length", "Logins that wait for a place.", places[0].Waiting)
	n.AtExit(places[0].CutShort)
	logins := accounts.Config{
		Account: s.Account, Limits: s.Limits, VerifyToken: game.VerifyToken,
		Throttled: promauto.With(n.Metrics).NewCounter(prometheus.CounterOpts{
			Name: "lamina_logins_throttled_total", Help: "Logins refused for too many failures, hashes, logins or new accounts.",
		}),
	}

	var chats []*chat.Outlets
	for i, shard := range first.Shards() {
		logins.Admit = places[i].Admit
		accounts.Register(shard, logins)
		presence.Publish(shard)
		parties.Register(shard, s.Party)
		records := social.New(shard, s.Chat)
		chats = append(chats, chat.Register(shard, records, s, game.FilterChat))
		friends.Register(shard, records)
		records.Register()
		if game.Register != nil {
			game.Register(builtin.Registry(shard))
		}
	}
	if game.World != nil {
		if err := world.Register(n, first, places, s, game.World); err != nil {
			return err
		}
	}
	if game.Rooms != nil {
		room.Register(n, first, places, chats, s.Rooms, game.Rooms)
	}
	n.StartSharedState()
	return nil
}

// AssembleCenter gives a center its half of each feature. informed reports whether it has led
// for long enough to know the cluster. It is for the framework.
func AssembleCenter(center *engine.Shard, online *presence.Tracker, informed func(*user.Turn) bool, s settings.Settings) {
	parties.RegisterCenter(center, s.Party, online, informed)
	world.RegisterCenter(center, informed)
	room.RegisterCenter(center)
}

// AssembleConsole returns a console with the commands that game servers and centers both have. It is for the framework.
func AssembleConsole(n *node.Node, first *engine.Shard, stored *flags.Flags, s settings.Settings, log zerolog.Logger) (*operator.Operator, *commands.Commands) {
	op := operator.New(n, first, s, log)
	monitor.Export(op, n, first, stored)
	accounts.Export(op.ExportTurn)
	parties.Export(op.ExportTurn)
	placement.Export(op.ExportTurn)
	social.Export(op.ExportTurn)
	op.ExportTurn("chat.announce", "text", "Tells every player in the cluster.",
		func(t *user.Turn, text string) (bool, error) { return true, chat.Announce(t, text) })
	return op, commands.Export(op, n, first, stored)
}
