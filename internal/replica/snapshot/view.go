package snapshot

import (
	"encoding/binary"
	"math"
	"slices"
)

// A View is what one receiver has, or may have, of a Source.
type View struct {
	// Eye is the entity whose surroundings a client sees. With none, the view is
	// another server's: all of the local entities, with all their variables.
	Eye *Entity
	// Limit, unless it is 0, is the most entities that an eye sees at a time. It also bounds the work of each update.
	Limit int
	// Friends are the players whose entities, like the eye's own, are the last to give way under that limit.
	Friends []int64

	settled  []uint32 // the handles that need no entry, in order; see settled.go
	entries  []entry  // for the other handles, in their order
	whole    uint64   // bit n: the snapshot n before the latest had all that the receiver lacked
	base     uint32   // the tick of the newest such snapshot that is acknowledged
	lookedAt uint32   // the tick of the last update
	rationed bool     // in that update, the limit on entities or the budget of bytes forced a choice
	cursor   int      // how far the search through a crowd has come
	needed   uint32   // a snapshot from this seq on must get through, even if empty
	pace
}

// An entry is what a view keeps for a handle that is not settled.
type entry struct {
	sent    uint64 // bit n: it was in the snapshot n before the latest
	handle  uint32
	base    uint32 // the receiver has all changes up to this tick; 0 before it has the entity
	urgency float32
	held    bool // false while the removal of its entity is not acknowledged
	exposed bool // the receiver may have something under this handle
}

// A pending record is one that the receiver lacks.
type pending struct {
	entry  *entry
	record []byte // nil for a move, which is written from the entity's slot
	size   int32
	chosen bool
}

// Insist makes snapshots go out until one is acknowledged, even with no records.
func (v *View) Insist() { v.needed = v.seq + 1 }

// Encode appends this tick's snapshot to dst, and returns its seq. That is 0 if
// there is nothing to say, or the receiver is behind. The most urgent records are
// taken until budget bytes are used; the rest grow more urgent.
func (v *View) Encode(s *Source, dst []byte, budget int) (_ []byte, seq uint32) {
	if !v.due(s.tick) {
		return dst, 0
	}
	v.look(s)
	start := len(dst)
	// The size of the settled entities' records is known only once they are written.
	all, size := v.lacking(s)
	whole := size+wideGaps(len(all), len(s.slots)) <= budget
	if whole {
		dst = v.write(s, dst, all)
		whole = len(dst)-start <= budget
	}
	if !whole {
		if len(v.settled) > 0 {
			v.unsettle(s)
			all, _ = v.lacking(s)
		}
		all, v.rationed = v.mostUrgent(s, all, budget), true
		dst = v.write(s, dst[:start], all)
	}
	if len(dst) == start && v.acked >= v.needed {
		return dst, 0
	}
	v.whole = v.whole<<1 | uint64(bit(whole))
	for i := range v.entries {
		v.entries[i].sent <<= 1
	}
	for _, p := range all {
		p.entry.sent, p.entry.exposed, p.entry.urgency = p.entry.sent|1, true, 0
	}
	return dst, v.sending(s.tick)
}

// write appends the given records and those of the settled entities, in the order of their handles.
func (v *View) write(s *Source, dst []byte, all []pending) []byte {
	_, _, positionSize := s.format.positionLayout()
	var last uint32
	for settled, slots, base := v.settled, s.slots, v.base; ; all = all[1:] {
		next := uint32(math.MaxUint32)
		if len(all) > 0 {
			next = all[0].entry.handle
		}
		for ; len(settled) > 0 && settled[0] < next; settled = settled[1:] {
			handle := settled[0]
			own := &slots[handle]
			if own.changedAt > base {
				if record := v.record(s, handle, base); record != nil {
					dst, last = appendEncoded(dst, handle-last, record), handle
					continue
				}
			}
			if own.movedAt > base {
				dst, last = appendPosition(appendHead(dst, uint64(handle-last)<<2), own.position, positionSize), handle
			}
		}
		if len(all) == 0 {
			return dst
		}
		if record := all[0].record; record != nil {
			dst = appendEncoded(dst, next-last, record)
		} else {
			dst = appendPosition(appendHead(dst, uint64(next-last)<<2), slots[next].position, positionSize)
		}
		last = next
	}
}

func appendEncoded(dst []byte, gap uint32, record []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(gap)<<2|uint64(record[0])), record[1:]...)
}

// appendHead is binary.AppendUvarint, with no branch between the lengths of one and two bytes, which are both common in a large zone.
func appendHead(dst []byte, head uint64) []byte {
	if head >= 1<<14 {
		return binary.AppendUvarint(dst, head)
	}
	long := bit(head >= 1<<7)
	dst = append(dst, byte(head)|long<<7, byte(head>>7))
	return dst[:len(dst)-1+int(long)]
}

// lacking returns the records that the receiver lacks for the view's entries, and their size. It leaves out the settled entities.
func (v *View) lacking(s *Source) (all []pending, size int) {
	_, _, positionSize := s.format.positionLayout()
	all = slices.Grow(s.pending[:0], len(v.entries))
	for i := range v.entries {
		e := &v.entries[i]
		var record []byte
		switch own := &s.slots[e.handle]; {
		case !e.held:
			record = removal
		case e.base == 0 || own.changedAt > e.base:
			record = v.record(s, e.handle, e.base)
			if record == nil && own.movedAt <= e.base {
				continue
			}
		case own.movedAt <= e.base:
			continue
		}
		bytes := len(record)
		if record == nil {
			bytes = 1 + positionSize
		}
		// Appending a whole struct would copy it through the stack, which takes a fifth of a tick's time.
		all, size = all[:len(all)+1], size+bytes
		p := &all[len(all)-1]
		p.entry, p.record, p.size, p.chosen = e, record, int32(bytes), false
	}
	s.pending = all
	return all, size
}

var removal = []byte{byte(Remove)}

// record returns a create or a change. It returns nil if no variable that the receiver sees has changed.
func (v *View) record(s *Source, handle, base uint32) []byte {
	e, visible := s.entities[handle], ^Mask(0)
	if v.Eye != nil {
		visible = Position | e.Class.Public
		if e.Owner != 0 && e.Owner == v.Eye.Owner {
			visible |= e.Class.Private
		}
	}
	if base == 0 {
		return s.record(e, Create, e.filled(visible))
	}
	mask := e.setSince(base) & visible
	if mask == 0 {
		return nil
	}
	if s.slots[handle].movedAt > base {
		mask |= Position
	}
	return s.record(e, Change, mask)
}
