package snapshot

import "slices"

// Usually every snapshot has room for all that its receiver lacks. One acknowledgement then says the same
// about nearly all entities in the view, so they need no entry each. Such an entity is settled: the view keeps only
// its handle. That keeps the views of a large crowd small enough for the processor's cache.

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
	if dropped {
		v.settled = slices.DeleteFunc(v.settled, func(handle uint32) bool {
			if s.holds(handle) {
				return false
			}
			at, _ := slices.BinarySearchFunc(v.entries, handle, byHandle)
			v.entries = slices.Insert(v.entries, at, entry{handle: handle, exposed: true})
			return true
		})
	}
}

// settle settles the entry's entity if the view's base says as much about it as its own does, and reports whether it has.
// A crowded view settles nothing, as it would need the entry again at once.
func (v *View) settle(e *entry) bool {
	if e.base == 0 || e.base > v.base || v.crowded {
		return false
	}
	at, _ := slices.BinarySearch(v.settled, e.handle)
	v.settled = slices.Insert(v.settled, at, e.handle)
	return true
}

// unsettle gives each settled entity an entry again. A view needs those to choose among its entities or its records.
func (v *View) unsettle(s *Source) {
	v.crowded = true
	if len(v.settled) == 0 {
		return
	}
	for _, handle := range v.settled {
		v.entries = append(v.entries, entry{sent: v.whole, handle: handle, base: v.base, held: true, exposed: true})
	}
	v.sortFrom(0)
	v.settled, s.sorted = v.settled[:0], len(v.entries)
}
