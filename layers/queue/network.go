package queue

import (
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"
	"unique"

	"github.com/lamina-mmo/lamina/packets"
)

// A ConnID names a connection. It is never 0 and never reused, so a late reply
// cannot reach a stranger.
type ConnID uint64

// MaxLoops is the number of network loops that a ConnID can tell apart.
const MaxLoops = 256

// NewConnID returns the id of a loop's nth connection, counted from 1.
func NewConnID(loop int, n uint64) ConnID { return ConnID(n*MaxLoops + uint64(loop)) }

// Loop returns the index of the network loop that owns the connection.
func (id ConnID) Loop() int { return int(id % MaxLoops) }

// An Event is what happened to a connection.
type Event uint8

// Each connection that completes its HELLO gives one Opened, any number of
// Received, and one Closed, in that order.
const (
	Opened Event = iota + 1
	Received
	Closed
	// A [Pass] gives Passed to the shard that had the connection, as its last event,
	// and Expected to the one that gets it, as its first.
	Passed
	Expected
)

// A Transport is what carries a connection's frames.
type Transport uint8

// The transports.
const (
	TCP Transport = iota
	TLS
	WebSocket
	SecureWebSocket
	QUIC
)

// A ClientVersion is what a client has stated in its HELLO. It takes one word of memory, as
// all the connections that have stated the same share the text.
type ClientVersion struct{ text unique.Handle[string] }

// NewClientVersion returns the version with this text.
func NewClientVersion(text string) ClientVersion { return ClientVersion{unique.Make(text)} }

func (v ClientVersion) String() string {
	if v == (ClientVersion{}) {
		return ""
	}
	return v.text.Value()
}

// An Arrival goes from the network layer to the user layer.
type Arrival struct {
	Conn      ConnID
	Event     Event
	Transport Transport     // Opened, Expected
	Addr      netip.Addr    // Opened, Expected: the client's address
	Version   ClientVersion // Opened, Expected
	Frames    []byte        // Received: one or more whole frames that a client may send
	At        time.Duration // Received: when they were read, by Clock
	Datagram  bool          // Received: the frames came in a datagram, which may hold no request
}

// A Departure is frames for one connection, its end, or first one and then the other.
type Departure struct {
	Conn   ConnID
	Frames []byte         // read-only, as many departures may share them
	Close  *packets.Error // if set, the goodbye
	// Bulk lets the frames wait behind other connections' answers, and be dropped if the
	// client is far behind. They must not be cut from Output.Bytes, which is reused before then.
	Bulk bool
	// Datagram lets the frames be lost or overtaken, if the transport gains by it.
	Datagram bool
}

// An Output is all that one step of the user layer has for one network loop.
// It changes hands whole, and the loop releases it.
type Output struct {
	Departures []Departure
	Bytes      []byte // the buffer that unshared frames are cut from
	Taps       []Tap  // take effect before the departures
	Passes     []Pass
	Logins     []Login
}

// A Login says that a connection now has a player. HighestSeq is the highest seq that the player has
// used on earlier connections.
type Login struct {
	Conn       ConnID
	HighestSeq uint32
}

// A Pass sends what a connection does from now on to another shard of the user layer.
// Every connection starts on the first.
type Pass struct {
	Conn  ConnID
	Shard int
}

var outputs = sync.Pool{New: func() any { return new(Output) }}

// NewOutput returns an empty Output, with the buffers of an earlier one.
func NewOutput() *Output { return outputs.Get().(*Output) }

// Release gives o back for reuse. Its frames are no longer valid.
func (o *Output) Release() {
	clear(o.Departures)
	*o = Output{Departures: o.Departures[:0], Bytes: o.Bytes[:0]}
	if cap(o.Bytes) <= keepBytes {
		outputs.Put(o)
	}
}

// ToAll addresses a message to every node but its sender. Any other address is
// the id of one node, for all its shards, or of one shard.
const ToAll = "@all"

// ShardIDs returns the ids of a node's shards. If there is just one shard, it has the node's id.
func ShardIDs(node string, shards int) []string {
	if shards <= 1 {
		return []string{node}
	}
	ids := make([]string, shards)
	for i := range ids {
		ids[i] = node + "/" + strconv.Itoa(i)
	}
	return ids
}

// NodeOf returns the id of the node that a shard belongs to.
func NodeOf(shard string) string {
	node, _, _ := strings.Cut(shard, "/")
	return node
}

// A Message goes from the user layer over the cluster link. It may be lost.
type Message struct {
	To   string
	Data []byte
}

// A Delivery goes from the cluster link to the user layer. Opened and Closed
// say that the link came up or went down.
type Delivery struct {
	Event Event
	Data  []byte // Received: a message's data
}
