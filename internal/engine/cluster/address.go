package cluster

import "time"

// A Reach is the sort of receiver that an address has.
type Reach uint8

// The reaches.
const (
	OnePlayer Reach = iota
	OneServer
	AllServers
	Leader
	OneActor
)

// An Identity is a player's id, or else its name key.
type Identity struct {
	ID      int64
	NameKey string
}

// An Address says whom a packet is for, wherever in the cluster they are.
type Address struct {
	Reach    Reach
	Who      Identity // the one player, or the one that a broadcast leaves out
	Server   string   // a server's or a shard's id
	Resident int64    // if not 0, it picks the server's shard that has this player
	Channel  string
	Actor    ActorID
	Placed   bool          // the actor's feature decides where it is, so no other server takes it over at once
	Sender   int64         // the player who speaks, whom others may block
	Timeout  time.Duration // if not 0, it takes the place of the usual time limit
	Longest  time.Duration // if not 0, how long a receiver that keeps answering may work on a request
	ReadOnly bool
}

// String tells an operator who is waited for.
func (a Address) String() string {
	return [...]string{OnePlayer: "a player's server", OneServer: a.Server, AllServers: "every server", Leader: "the center", OneActor: a.Actor.Kind}[a.Reach]
}
