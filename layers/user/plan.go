package user

import (
	"time"

	"github.com/lamina-mmo/lamina/internal/engine/cluster"
	"github.com/lamina-mmo/lamina/layers/queue"
)

// A State says whether a server takes players. It is a string.
type State = cluster.State

// The states. A server sets its own, when the center or an operator asks it to.
const (
	Passive  State = cluster.Passive  // ready, and empty
	Active   State = cluster.Active   // takes players
	Draining State = cluster.Draining // moves its players away, and then turns passive
	Dead     State = cluster.Dead     // has stopped or fallen silent, in the last ten minutes
)

// A Member is a game server or a center, as of its last heartbeat.
type Member struct {
	ID     string
	Center bool
	Term   int64    // of a center that leads; else 0
	Shards []string // their ids; do not change them

	State State
	// Pinned says that an operator or a stop has set the state, so the center leaves it alone.
	Pinned            bool
	Players, Capacity int // Players counts those who linger or have a place held
	Addresses         map[queue.Transport]string
	Delay             time.Duration // of a round trip to the leader, smoothed

	Build string // which build of the game it runs
	Data  string // the version of the game's data that a game server has; "" if the game has none
}

// Plan returns every member of the cluster, this one too, in order of id.
func Plan(t *Turn) (members []Member) {
	for _, n := range t.inner().Shard().Cluster.Nodes() {
		members = append(members, Member(n))
	}
	return members
}
