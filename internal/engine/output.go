package engine

import (
	"slices"
	"time"

	"github.com/lamina-mmo/lamina/layers/queue"
	"github.com/lamina-mmo/lamina/packets"
)

// An output leaves before the step has ended once it is this large, or this old.
const (
	flushBytes = 128 << 10
	flushTime  = 2 * time.Millisecond
)

// outputs gathers what a step has for the network layer, by the loop that has each connection.
type outputs struct {
	queues    []*queue.Queue[*queue.Output]
	pending   []output
	flushedAt time.Duration // by Config.Clock
	drafted   []byte
}

// An output is what waits for one network loop.
type output struct {
	*queue.Output
	// tailConn is the connection of the last departure, whose frames run from tailStart to the end of
	// Bytes. More frames for that connection extend the departure.
	tailConn  queue.ConnID
	tailStart int
}

func (all *outputs) of(id queue.ConnID) *output {
	o := &all.pending[id.Loop()]
	if o.Output != nil && len(o.Bytes) >= flushBytes {
		all.flushLoop(id.Loop())
	}
	if o.Output == nil {
		o.Output = queue.NewOutput()
	}
	return o
}

// draft encodes p into a buffer that the next draft reuses.
func (all *outputs) draft(p packets.Packet, seq uint32) []byte {
	all.drafted = packets.AppendFrame(all.drafted[:0], p, seq)
	return all.drafted
}

// extend takes Bytes with frames for conn appended.
func (o *output) extend(conn queue.ConnID, bytes []byte) {
	if o.tailConn != conn {
		o.tailConn, o.tailStart = conn, len(o.Bytes)
		o.Departures = append(o.Departures, queue.Departure{Conn: conn})
	}
	o.Bytes = bytes
	o.Departures[len(o.Departures)-1].Frames = bytes[o.tailStart:len(bytes):len(bytes)]
}

func (o *output) addDatagram(conn queue.ConnID, frame []byte) {
	start := len(o.Bytes)
	o.Bytes, o.tailConn = append(o.Bytes, frame...), 0
	o.Departures = append(o.Departures, queue.Departure{Conn: conn, Frames: slices.Clip(o.Bytes[start:]), Datagram: true})
}

// depart sends d as it is, without copying its frames.
func (all *outputs) depart(d queue.Departure) {
	o := all.of(d.Conn)
	o.Departures, o.tailConn = append(o.Departures, d), 0
}

func (all *outputs) flush(now time.Duration) {
	all.flushedAt = now
	for loop := range all.pending {
		all.flushLoop(loop)
	}
}

func (all *outputs) flushLoop(loop int) {
	if o := all.pending[loop].Output; o != nil {
		all.pending[loop] = output{}
		// A network loop never waits for us, so it is safe to wait for it.
		all.queues[loop].PutWait(o)
	}
}

// NetworkLag returns how long a client's bytes have lately waited to be read, on the network loop that is furthest behind.
func (s *Shard) NetworkLag() (lag time.Duration) {
	for _, q := range s.out.queues {
		lag = max(lag, q.Lag())
	}
	return lag
}
