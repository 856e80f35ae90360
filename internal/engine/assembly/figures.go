package assembly

import (
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// Stats is the state of a layer, and its counts since it started.
type Stats struct {
	Online    int // players with a connection
	Lingering int // players whose connection has dropped
	Guests    int // connections that have not logged in
	Parked    int // turns that wait
	Servers   int // game servers that are heard, this one included
	LinkUp    bool
	Linked    bool          // the link is up, and a game server hears a leading center
	Leader    bool          // a leading center is heard, or is this member
	RoundTrip time.Duration // to it, smoothed
	Stopping  bool

	Packets   uint64 // from clients
	Logins    uint64 // players loaded, for a LOGIN or a RESUME
	Resumes   uint64 // connections given to a player that was still here
	Shed      uint64 // packets and calls refused with BUSY
	Panics    uint64
	LostSaves uint64 // parts of players that could not be saved

	Connects uint64 // times that the link has come up
	Retries  uint64 // letters sent again
	Unsent   uint64 // letters dropped, as the link was down or its queue full
}

// A Timing is what one handler has done since the layer started.
type Timing struct {
	Name     string          // of its packet, or of work that no packet causes
	Packet   bool            // which of the two
	Latency  queue.Histogram // of its turns, from arrival to answer
	OnLoop   time.Duration   // for which it kept every other turn waiting
	Longest  time.Duration   // the longest stretch of that
	OK       uint64
	Refusals map[string]uint64 // by code, also of packets that got no turn
}

// A ParkedTurn is a turn that waits.
type ParkedTurn struct {
	Turn     string // its packet, or its work
	Player   string // empty if it has none
	WaitsFor string
	Waited   time.Duration
	Behind   int // turns in the same mailbox
}

// A Pulse is the state of the loop itself.
type Pulse struct {
	Busy    time.Duration // spent in steps that have ended, on average over the shards
	Stalls  uint64        // that the watchdog has logged
	Stalled bool          // the latest of them still lasts
	// Results and Tasks are the layer's own queues: from the database layer, and from Do.
	Results, Tasks queue.Stats
}
