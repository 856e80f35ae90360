package snapshot

import "slices"

// A snapshot is whole if it had room for all that the receiver lacked. Most are. Once a whole snapshot is acknowledged, the receiver
// has every change up to its tick, for each entity that the view then held. The view stores that tick once, as its base, so those
// entities need no entries. They are settled: the view keeps only their handles. That keeps the views of a large crowd small enough
// for the processor's cache.

// keepSettled applies new acknowledgements to the settled entities, and turns those that must go into removals.
func (v *View) keepSettled(s *Source, acks uint64, inSight bounds) {
	if hit := v.whole & acks; hit != 0 {
		v.base = max(v.base, v.newest(hit))
	}
	slots, marks, held, dropped := s.slots, s.marks, s.looks, false
	for _, handle := range v.settled {
		if inSight.has(&slots[handle]) {
			marks[handle] = held
		} else {
			dropped = true
		}
	}
	if !dropped {
		return
	}
	first := len(v.entries)
	v.settled = slices.DeleteFunc(v.settled, func(handle uint32) bool {
		if !s.holds(handle) {
			v.entries = append(v.entries, entry{handle: handle, exposed: true})
		}
		return !s.holds(handle)
	})
	v.sortFrom(first)
}

// maySettle reports whether the view's base can stand in for the entry's. It can if the receiver already had the entity
// at the tick of the view's base. A rationed view settles nothing, because it would need the entry again at once.
func (v *View) maySettle(e *entry) bool { return e.base != 0 && e.base <= v.base && !v.rationed }

// unsettle gives each settled entity an entry again. A view needs those to choose among its entities or its records.
func (v *View) unsettle(s *Source) {
	v.rationed = true
	if len(v.settled) == 0 {
		return
	}
	for _, handle := range v.settled {
		v.entries = append(v.entries, entry{sent: v.whole, handle: handle, base: v.base, held: true, exposed: true})
	}
	v.sortFrom(0)
	v.settled, s.sorted = v.settled[:0], len(v.entries)
}
