package snapshot

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"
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

	entries []entry // in the order of their handles
	cursor  int     // how far the search through a crowd has come
	needed  uint32  // a snapshot from this seq on must get through, even if empty
	pace
}

// An entry is one handle in a view.
type entry struct {
	sent    uint64 // bit n: it was in the snapshot n before the latest
	handle  uint32
	birth   uint32 // of its entity; 0 while the removal of that is not acknowledged
	base    uint32 // the receiver has all changes up to this tick; 0 before it has the entity
	urgency float32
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

// Prefetch starts to load the view into the processor's cache, where the views of a large crowd do not
// all fit. Call it one view early: prefetch the next view, and then encode the present one.
func (v *View) Prefetch() {
	prefetch(unsafe.Pointer(unsafe.SliceData(v.entries)), uintptr(len(v.entries))*unsafe.Sizeof(entry{}))
	prefetch(unsafe.Pointer(v.Eye), unsafe.Sizeof(State{}))
	prefetch(unsafe.Pointer(&v.pace), unsafe.Sizeof(pace{}))
}

// Encode appends this tick's snapshot to dst, and returns its seq. That is 0 if
// there is nothing to say, or the receiver is behind. The most urgent records are
// taken until budget bytes are used; the rest grow more urgent.
func (v *View) Encode(s *Source, dst []byte, budget int) (_ []byte, seq uint32) {
	if !v.due(s.tick) {
		return dst, 0
	}
	v.look(s)
	_, _, positionSize := s.format.positionLayout()
	all, size := v.lacking(s, positionSize)
	if len(all) == 0 && v.acked >= v.needed {
		return dst, 0
	}
	if size+wideGaps(len(all), len(s.slots)) > budget {
		all = v.mostUrgent(s, all, budget)
	}
	for i := range v.entries {
		v.entries[i].sent <<= 1
	}
	var last uint32
	for i := range all {
		e, record := all[i].entry, all[i].record
		if gap := uint64(e.handle-last) << 2; record == nil {
			dst = appendPosition(appendHead(dst, gap|uint64(Move)), s.slots[e.handle].position, positionSize)
		} else {
			dst = append(binary.AppendUvarint(dst, gap|uint64(record[0])), record[1:]...)
		}
		e.sent |= 1
		e.exposed, e.urgency, last = true, 0, e.handle
	}
	return dst, v.sending(s.tick)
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

// mostUrgent returns the records that fit the budget, in the order of their handles.
func (v *View) mostUrgent(s *Source, all []pending, budget int) []pending {
	// The bits of positive floats sort as the floats do, and plain numbers sort fastest.
	s.ranking = s.ranking[:0]
	for i, p := range all {
		p.entry.urgency += v.weight(s, p.entry)
		s.ranking = append(s.ranking, uint64(^math.Float32bits(p.entry.urgency))<<32|uint64(i))
	}
	slices.Sort(s.ranking)
	size := 0
	for i, rank := range s.ranking {
		p := &all[uint32(rank)]
		// The eye and one more always go, so that no record is too large to be sent.
		size += int(p.size)
		if size+wideGaps(i+1, len(s.slots)) > budget && i > 1 {
			break
		}
		p.chosen = true
	}
	return slices.DeleteFunc(all, func(p pending) bool { return !p.chosen })
}

// wideGaps returns the most bytes that the gaps between handles can add to so many records.
// A gap takes one more byte once it reaches 32, another at 4,096 and another at 524,288.
func wideGaps(records, handles int) int {
	return min(records, handles>>5) + min(records, handles>>12) + min(records, handles>>19)
}

// lacking returns the records that the receiver lacks, and their size.
func (v *View) lacking(s *Source, positionSize int) (all []pending, size int) {
	all = slices.Grow(s.pending[:0], len(v.entries))
	for i := range v.entries {
		e := &v.entries[i]
		var record []byte
		switch own := &s.slots[e.handle]; {
		case e.birth == 0:
			record = removal
		case e.base == 0 || own.changedAt > e.base:
			record = v.record(s, e)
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
func (v *View) record(s *Source, of *entry) []byte {
	e, visible := s.entities[of.handle], ^Mask(0)
	if v.Eye != nil {
		visible = Position | e.Class.Public
		if e.Owner != 0 && e.Owner == v.Eye.Owner {
			visible |= e.Class.Private
		}
	}
	if of.base == 0 {
		return s.record(e, Create, e.filled(visible))
	}
	mask := e.setSince(of.base) & visible
	if mask == 0 {
		return nil
	}
	if s.slots[of.handle].movedAt > of.base {
		mask |= Position
	}
	return s.record(e, Change, mask)
}

// Removals are small, and a ghost is worse than a late move.
const removalWeight = 8

// weight is how fast a record grows urgent: five times faster at the eye than at
// the edge of sight. The eye's own is always first.
func (v *View) weight(s *Source, e *entry) float32 {
	switch own := &s.slots[e.handle]; {
	case e.birth == 0:
		return removalWeight
	case v.Eye == nil:
		return own.priority
	case e.handle == v.Eye.handle:
		return math.MaxFloat32
	default:
		return own.priority / (1 + 4*float32(own.distance2(v.Eye))/float32(square(s.grid.sight)))
	}
}
