package node

import (
	"cmp"
	crand "crypto/rand"
	"math/rand/v2"
	"time"

	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// NewUserLayer makes the node's user layer, which writes to the given network
// loops. Clients reach those at the given addresses. It returns the first shard.
func (n *Node) NewUserLayer(outputs []*queue.Queue[*queue.Output], addresses map[queue.Transport]string) *engine.Shard {
	n.measureQueues(outputs)
	n.shard = engine.New(n.layerConfig(outputs, addresses), time.Now())
	if !n.role.Center {
		n.followLeader()
	}
	return n.shard
}

func (n *Node) layerConfig(outputs []*queue.Queue[*queue.Output], addresses map[queue.Transport]string) engine.Config {
	s := n.settings
	return engine.Config{
		ID: n.role.ID, Center: n.role.Center, Addresses: addresses, Build: n.role.Build, GameSettings: cmp.Or(n.role.Game, new(Game)).Settings,
		Capacity: s.Server.Capacity, Mailbox: s.Limits.Mailbox, RequestWait: s.Limits.RequestWait, LoginTimeout: s.Limits.LoginTimeout,
		DatabaseTime: s.Limits.DatabaseTime, BytesPerSecond: s.Limits.BytesPerSecond, OffloadTimeout: s.User.OffloadTimeout,
		Linger: s.Account.Linger,
		// A dead connection may go unnoticed for the idle limit before the player lingers.
		KeepFrames:  s.Limits.IdleTimeout + s.Account.Linger,
		WriteBehind: s.User.WriteBehind, RequestTimeout: s.Cluster.RequestTimeout, StopTimeout: s.Server.StopTimeout,
		ActorsPerShard: s.Actors.PerShard, ActorIdleTime: s.Actors.IdleTime,
		Arrivals: n.Arrivals, Outputs: outputs, Deliveries: n.deliveries, Messages: n.messages, Calls: n.calls,
		Watchdog: s.User.Watchdog, Clock: queue.Clock,
		Rand: secretRand(), Log: n.log,
	}
}

func secretRand() *rand.Rand {
	var seed [32]byte
	_, _ = crand.Read(seed[:]) // it never fails
	return rand.New(rand.NewChaCha8(seed))
}
