package assembly

import (
	"math"
	"net/netip"

	"github.com/lamina-mmo/lamina/layers/queue"
)

// A Login says which stay of which player this is.
type Login struct {
	Player int64
	Name   string
	Epoch  int64 // raised each time that a server takes the player
	First  int64 // the epoch at LOGIN; a resume keeps it
}

// A Resumption is how far a login had come on the server before this one.
type Resumption struct {
	LastPush uint32
	Stored   []int64 // the seqs of its latest requests that have receipts
	Handover []byte  // from that server's Evict, if it answered
	Missed   bool    // that server knows that the client may lack something
	// Digests has those requests' digests, by seq. It is needed only without a handover.
	Digests map[uint32][]byte
}

// A Continuation says what a client that resumes can be given of what it has missed.
type Continuation struct {
	Complete bool // it can be given everything
	Replayed bool // it can be given every numbered push, under the number that the push had before
	// NeedsGoodbye says that Complete is false only because the client's old connection might have died unnoticed.
	// A client that reads that connection to its end has missed nothing.
	NeedsGoodbye bool
}

// A Stay describes a player on this layer.
type Stay struct {
	Login
	Connected bool // false while the player lingers
	Confirmed bool // its client is known to have read the answer to its latest LOGIN or RESUME
	Addr      netip.Addr
	Transport queue.Transport
}

// An Inspection is what an operator may see of a player on this layer.
type Inspection struct {
	Stay
	Mailbox  int            // turns that have not started
	Parked   string         // the handler of the turn in progress, if there is one
	Features map[string]any // what each OnInspect function returns, by the type of its state
}

// A Connection is how a turn's client is connected.
type Connection struct {
	Open      bool
	Transport queue.Transport
	Arrival   Continuation // of the resume that began the player's stay here; zero after a LOGIN
}

// A PushState is what has become of a push that a feature watches.
type PushState uint8

// The states of a push. All are final except PushPending.
const (
	PushPending PushState = iota // the client may not have it yet
	PushSeen                     // the client has it
	PushLost                     // it was dropped before the client resumed
)

// ForGood is when a mute ends that has no end.
const ForGood = math.MaxInt64
