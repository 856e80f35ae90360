// Package assembly holds the plain data that passes between the user layer and the code that
// assembles a member from it. No game can name these types, so none can make a user.Layer, and
// that type's methods are free to change.
package assembly

import (
	"math/rand/v2"
	"time"

	"github.com/rs/zerolog"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// Config is a layer's identity, limits and queues.
type Config struct {
	ID        string                     // this member's name in the cluster
	Center    bool                       // this member is a center, and has no players
	Addresses map[queue.Transport]string // what clients dial

	Capacity       int           // the most players
	Mailbox        int           // the most requests that wait for one player
	RequestWait    time.Duration // how long requests may queue before new ones are refused; 0 is for ever
	DatabaseTime   time.Duration // how much of PostgreSQL's time one account may use in a second; 0 is no limit
	BytesPerSecond int           // how much a client may send, which also sets the limit on its answers; 0 is no limit
	OffloadTimeout time.Duration // how long a function given to Offload may run; 0 is no limit
	LoginTimeout   time.Duration // from HELLO to login
	Linger         time.Duration // how long a player outlasts its connection
	KeepFrames     time.Duration // how long answers and pushes are kept for a resume
	WriteBehind    time.Duration // how long SaveLater may wait
	RequestTimeout time.Duration // for other members to answer
	StopTimeout    time.Duration // for every player to be saved
	Watchdog       time.Duration // how long a handler may block Run before it is logged; 0 is for ever

	Arrivals   []*queue.Queue[queue.Arrival]  // from the network layer; there is a shard for each
	Outputs    []*queue.Queue[*queue.Output]  // to each of its loops
	Deliveries []*queue.Queue[queue.Delivery] // from the cluster link, by shard
	Letters    *queue.Queue[queue.Letter]     // to it
	Calls      *queue.Queue[*queue.Call]      // to the database layer

	// Clock times the work, for metrics and to tell overload. It is [queue.Clock], or
	// nil for all work to take no time.
	Clock func() time.Duration
	Rand  *rand.Rand
	Log   zerolog.Logger
}

// SwitchPrefix and a packet's name make the flag that, while false, switches it off.
const SwitchPrefix = "packet."
