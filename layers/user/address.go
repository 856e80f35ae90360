package user

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/base/names"
	"github.com/lamina-mmo/lamina/internal/engine"
	"github.com/lamina-mmo/lamina/internal/engine/cluster"
)

// An Address says whom a packet is for, wherever in the cluster they are.
type Address engine.Address

func address(to cluster.Address) Address { return Address(engine.AddressOf(to)) }

func (a Address) inner() cluster.Address { return engine.Address(a).Unwrap() }

// Player addresses the player with this id.
func Player(id int64) Address { return address(cluster.Address{Who: cluster.Identity{ID: id}}) }

// Named addresses the player with this name, in any case or Unicode form.
func Named(name string) Address {
	return address(cluster.Address{Who: cluster.Identity{NameKey: names.Key(name)}})
}

// NameKey returns the form in which names are compared, which is the one in the
// name_key column of lamina.players.
func NameKey(name string) string { return names.Key(name) }

// Everyone addresses every player. It is [AllServers] by another name: the packet
// decides whether a server or each of its players takes it.
func Everyone() Address { return AllServers() }

// Channel addresses the players who have called [Turn.Join] with this name.
func Channel(name string) Address {
	if name == "" {
		panic("user: a channel needs a name")
	}
	return address(cluster.Address{Reach: cluster.AllServers, Channel: name})
}

// Server addresses one game server or one shard, which may be this one. A one-way
// packet for a server goes to each of its shards, and a request to the first.
func Server(id string) Address { return ShardOf(id, 0) }

// ShardOf addresses the shard of a server on which a player is, or would be.
func ShardOf(server string, player int64) Address {
	return address(cluster.Address{Reach: cluster.OneServer, Server: server, Resident: player})
}

// AllServers addresses every game server, this one too.
func AllServers() Address { return address(cluster.Address{Reach: cluster.AllServers}) }

// But leaves one player out of a broadcast. For all but the sender, write
// Everyone().But(Player(t.Player())).
func (a Address) But(player Address) Address {
	to := a.inner()
	if to.Reach == cluster.OnePlayer || to.Reach == cluster.OneActor || player.inner().Reach != cluster.OnePlayer {
		panic("user: But leaves one player out of a broadcast")
	}
	to.Who = player.inner().Who
	return address(to)
}

// From names the player who speaks. Those who block it get
// nothing, and the sender is not told.
func (a Address) From(player int64) Address {
	to := a.inner()
	to.Sender = player
	return address(to)
}

// Within gives a time limit in place of cluster.request_timeout.
func (a Address) Within(d time.Duration) Address {
	to := a.inner()
	to.Timeout = d
	return address(to)
}

// UpTo lets a server that has accepted a request work on it for up to d. The request still fails if
// that server is silent for the time given to [Address.Within].
func (a Address) UpTo(d time.Duration) Address {
	to := a.inner()
	to.Longest = d
	return address(to)
}

// ReadOnly says that a request stores nothing. Its handler cannot write, so if it goes
// unanswered, [Ask] fails with UNAVAILABLE and never with OUTCOME_UNKNOWN.
func (a Address) ReadOnly() Address {
	to := a.inner()
	to.ReadOnly = true
	return address(to)
}
