package network

import (
	"github.com/lamina-mmo/lamina/packets"
)

// maxWrite is the size at which a connection's gathered frames go out without
// waiting for the rest of its batch. It bounds the outbox's buffer.
const maxWrite = 256 << 10

// An outbox gathers the frames of one batch by connection, so that each gets one
// write. It chains them where they lie, and so no connection needs a buffer.
type outbox struct {
	waiting  []*conn // those with a chain, in the order of their first frames
	segments []segment
	encoded  []byte // the frames that this layer made itself
	joined   []byte // the write being put together
}

// A chain is a connection's part of the outbox. Its ends, like segment.next, are
// places in segments counted from 1, with 0 for none.
type chain struct {
	first, last int32
	bulkBytes   int32 // how much of it was held
}

type segment struct {
	frames []byte
	next   int32
}

// add queues frames, which must stay as they are until reset.
func (o *outbox) add(c *conn, frames []byte) {
	o.segments = append(o.segments, segment{frames: frames})
	place := int32(len(o.segments))
	if c.chain.first == 0 {
		c.chain.first = place
		o.waiting = append(o.waiting, c)
	} else {
		o.segments[c.chain.last-1].next = place
	}
	c.chain.last = place
}

func (o *outbox) addPacket(c *conn, p packets.Packet, seq uint32) {
	start := len(o.encoded)
	o.encoded = packets.AppendFrame(o.encoded, p, seq)
	o.add(c, o.encoded[start:])
}

// addCopy queues a frame that is encoded already, under another seq.
func (o *outbox) addCopy(c *conn, frame []byte, seq uint32) {
	start := len(o.encoded)
	o.encoded = append(o.encoded, frame...)
	packets.SetSeq(o.encoded[start:], seq)
	o.add(c, o.encoded[start:])
}

// take removes the connection's next write from its chain, which must not be
// empty. The bytes are valid until the next take.
func (o *outbox) take(c *conn) []byte {
	if head := o.segments[c.chain.first-1]; head.next == 0 || len(head.frames) >= maxWrite {
		c.chain.first = head.next
		return head.frames
	}
	o.joined = o.joined[:0]
	for c.chain.first != 0 {
		head := o.segments[c.chain.first-1]
		if len(o.joined)+len(head.frames) > maxWrite {
			break
		}
		o.joined = append(o.joined, head.frames...)
		c.chain.first = head.next
	}
	return o.joined
}

func (o *outbox) reset() {
	for _, c := range o.waiting {
		c.chain = chain{}
	}
	clear(o.waiting)
	clear(o.segments)
	o.waiting, o.segments, o.encoded = o.waiting[:0], o.segments[:0], o.encoded[:0]
}
