package user

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/base/names"
)

// An Address says whom a packet is for, wherever in the cluster they are.
type Address struct {
	reach    reach
	who      identity // the one player, or the one that a crowd leaves out
	member   string
	resident int64 // picks one of the member's shards
	channel  string
	sender   int64
	patience time.Duration
	longest  time.Duration // see UpTo
	readOnly bool
}

type reach uint8

const (
	onePlayer reach = iota
	oneServer
	allServers
	leader
)

// An identity is a player's id, or else its name key.
type identity struct {
	id      int64
	nameKey string
}

func (i identity) is(p *player) bool {
	return i.id == p.Player || i.id == 0 && i.nameKey == p.nameKey
}

// Player addresses the player with this id.
func Player(id int64) Address { return Address{who: identity{id: id}} }

// Named addresses the player with this name, in any case or Unicode form.
func Named(name string) Address { return Address{who: identity{nameKey: names.Key(name)}} }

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
	return Address{reach: allServers, channel: name}
}

// Server addresses one game server or one shard, which may be this one. A one-way
// packet for a server goes to each of its shards, and a request to the first.
func Server(id string) Address { return Address{reach: oneServer, member: id} }

// ShardOf addresses the shard of a server on which a player is, or would be.
func ShardOf(server string, player int64) Address {
	return Address{reach: oneServer, member: server, resident: player}
}

// AllServers addresses every game server, this one too.
func AllServers() Address { return Address{reach: allServers} }

// Center addresses the center that leads.
func Center() Address { return Address{reach: leader} }

// But leaves one player out of a crowd. For all but the sender, write
// Everyone().But(Player(t.Player())).
func (a Address) But(player Address) Address {
	if a.reach == onePlayer || player.reach != onePlayer {
		panic("user: But leaves one player out of a crowd")
	}
	a.who = player.who
	return a
}

// From names the player who speaks. Those who block it get
// nothing, and the sender is not told.
func (a Address) From(player int64) Address {
	a.sender = player
	return a
}

// Within gives a time limit in place of cluster.request_timeout.
func (a Address) Within(d time.Duration) Address {
	a.patience = d
	return a
}

// UpTo lets a server that has accepted a request work on it for up to d. The request still fails if
// that server is silent for the time given to [Address.Within].
func (a Address) UpTo(d time.Duration) Address {
	a.longest = d
	return a
}

// ReadOnly says that a request stores nothing. Its handler cannot write, so if it goes
// unanswered, [Ask] fails with UNAVAILABLE and never with OUTCOME_UNKNOWN.
func (a Address) ReadOnly() Address {
	a.readOnly = true
	return a
}

// describe tells an operator who is waited for.
func (a Address) describe() string {
	return [...]string{onePlayer: "a player's server", oneServer: a.member, allServers: "every server", leader: "the center"}[a.reach]
}
