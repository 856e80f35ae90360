package snapshot

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// A View is what one receiver has, or may have, of a Source.
type View struct {
	// Eye is the entity whose surroundings a client sees. With none, the view is
	// another server's: all of the local entities, with all their variables.
	Eye *Entity

	entries []entry // in the order of their handles
	pace
	needed uint32 // a snapshot from this seq on must get through, even if empty
}

// An entry is one handle in a view.
type entry struct {
	entity  *Entity // nil while its removal is not acknowledged
	handle  uint32
	base    uint32 // the receiver has all changes up to this tick; 0 before it has the entity
	sent    uint64 // bit n: it was in the snapshot n before the latest
	exposed bool   // the receiver may have something under this handle
	urgency float32
}

// A pending record is one that the receiver lacks.
type pending struct {
	entry  *entry
	record []byte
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
	v.takeAcks()
	v.look(s)
	all, size := v.lacking(s)
	if len(all) == 0 && v.acked >= v.needed {
		return dst, 0
	}
	if size+wideGaps(len(all), len(s.slots)) > budget {
		all = mostUrgent(all, budget, len(s.slots))
	}
	for i := range v.entries {
		v.entries[i].sent <<= 1
	}
	var last uint32
	for _, p := range all {
		dst, last = appendAfter(dst, p.entry.handle-last, p.record), p.entry.handle
		p.entry.sent |= 1
		p.entry.exposed, p.entry.urgency = true, 0
	}
	return dst, v.sending(s.tick)
}

// mostUrgent returns the records that fit the budget, in the order of their handles.
func mostUrgent(all []pending, budget, handles int) []pending {
	slices.SortStableFunc(all, func(a, b pending) int { return cmp.Compare(b.entry.urgency, a.entry.urgency) })
	size := 0
	for i, p := range all {
		// The eye and one more always go, so that no record is too large to be sent.
		size += len(p.record)
		if size+wideGaps(i+1, handles) > budget && i > 1 {
			all = all[:i]
			break
		}
	}
	slices.SortFunc(all, func(a, b pending) int { return cmp.Compare(a.entry.handle, b.entry.handle) })
	return all
}

// wideGaps returns the most bytes that the gaps between handles can add to so many records.
// A gap takes one more byte once it reaches 32, another at 4,096 and another at 524,288.
func wideGaps(records, handles int) int {
	return min(records, handles>>5) + min(records, handles>>12) + min(records, handles>>19)
}

// takeAcks moves each entry's base up to the newest acknowledged snapshot that held it.
func (v *View) takeAcks() {
	acks := v.newAcks
	v.newAcks = 0
	if acks == 0 {
		return
	}
	for i := range v.entries {
		e := &v.entries[i]
		switch hit := e.sent & acks; {
		case hit == 0:
		case e.entity == nil:
			e.exposed = false
		default:
			e.base = max(e.base, v.tickOf(v.seq-uint32(bits.TrailingZeros64(hit))))
		}
	}
}

// look brings the set of entries up to date. An entity comes into view within
// sight, and stays until a tenth beyond, so that one at the edge does not flicker.
func (v *View) look(s *Source) {
	s.looks++
	keep := square(s.grid.sight + s.grid.sight/10)
	kept := v.entries[:0]
	for _, e := range v.entries {
		if e.entity != nil && (!e.entity.listed || v.Eye != nil && e.entity.Distance2(v.Eye.X, v.Eye.Y) > keep) {
			e = entry{handle: e.handle, exposed: e.exposed}
		}
		if e.entity != nil || e.exposed {
			s.slots[e.handle].look, s.slots[e.handle].index = s.looks, len(kept)
			kept = append(kept, e)
		}
	}
	clear(v.entries[len(kept):])
	v.entries = kept

	see := func(e *Entity) bool {
		if slot := &s.slots[e.handle]; slot.look != s.looks {
			v.entries = append(v.entries, entry{entity: e, handle: e.handle})
		} else if old := &v.entries[slot.index]; old.entity != e {
			*old = entry{entity: e, handle: e.handle, exposed: old.exposed}
		}
		return true
	}
	if v.Eye != nil {
		s.Near(v.Eye.X, v.Eye.Y, s.grid.sight, see)
	} else {
		s.All(func(e *Entity) bool { return !e.Local || see(e) })
	}
	v.sortFrom(len(kept))
}

// sortFrom puts the new entries, which are few in most ticks, in their places.
func (v *View) sortFrom(first int) {
	if len(v.entries)-first > 8 {
		slices.SortFunc(v.entries, func(a, b entry) int { return cmp.Compare(a.handle, b.handle) })
		return
	}
	for i := first; i < len(v.entries); i++ {
		e := v.entries[i]
		at, _ := slices.BinarySearchFunc(v.entries[:i], e.handle, func(a entry, handle uint32) int { return cmp.Compare(a.handle, handle) })
		copy(v.entries[at+1:], v.entries[at:i])
		v.entries[at] = e
	}
}

// lacking returns the records that the receiver lacks, and their size.
func (v *View) lacking(s *Source) (all []pending, size int) {
	all = s.pending[:0]
	for i := range v.entries {
		p := pending{entry: &v.entries[i]}
		if e := p.entry.entity; e == nil {
			p.entry.urgency += removalWeight
			p.record = removal
		} else {
			p.record = v.record(s, e, p.entry.base)
			if p.record == nil {
				continue
			}
			p.entry.urgency += v.weight(s, e)
		}
		all, size = append(all, p), size+len(p.record)
	}
	s.pending = all
	return all, size
}

// Removals are small, and a ghost is worse than a late move.
const removalWeight = 8

var removal = []byte{byte(Remove)}

func (v *View) record(s *Source, e *Entity, base uint32) []byte {
	visible := ^Mask(0)
	if v.Eye != nil {
		visible = Position | e.Class.Public
		if e.Owner != 0 && e.Owner == v.Eye.Owner {
			visible |= e.Class.Private
		}
	}
	if base == 0 {
		return s.record(e, Create, e.filled(visible))
	}
	switch mask := e.changedSince(base, visible); mask {
	case 0:
		return nil
	case Position:
		return s.record(e, Move, mask)
	default:
		return s.record(e, Change, mask)
	}
}

// weight is how fast a record grows urgent: five times faster at the eye than at
// the edge of sight. The eye's own is always first.
func (v *View) weight(s *Source, e *Entity) float32 {
	switch v.Eye {
	case nil:
		return e.Class.Priority
	case e:
		return math.MaxFloat32
	}
	return e.Class.Priority / (1 + 4*float32(e.Distance2(v.Eye.X, v.Eye.Y))/float32(square(s.grid.sight)))
}
