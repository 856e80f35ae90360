package snapshot

import (
	"cmp"
	"math"
	"slices"
)

// This file decides which entities a view holds.

const (
	// searchFactor times a view's limit is how many entities it looks at in a tick. It gets through a larger crowd in several ticks.
	searchFactor = 3
	// mostSwaps is how many entities may give way to better ones in a tick.
	mostSwaps = 8
	// A newcomer takes an entity's place only if its rank is below swapMargin times that entity's, so that a milling crowd does not flicker.
	swapMargin = 0.6
	// removing is added to a handle's mark if the view's entry for it is a removal.
	removing = 1
)

// A newcomer is an entity in sight that the view does not hold.
type newcomer struct {
	handle uint32
	rank   float32
}

// distance2 leaves out the height, so an eye sees the floors above and below it.
func (s *slot) distance2(eye *Entity) int64 { return square(s.x-eye.X) + square(s.y-eye.Y) }

// look brings the set of entries up to date. An entity comes into view within
// sight, and stays until a tenth beyond, so that one at the edge does not flicker.
func (v *View) look(s *Source) {
	s.looks = max(s.looks+2, 2)
	held := v.keep(s)
	v.lookedAt, v.rationed = s.tick, false
	s.sorted = len(v.entries)
	if v.Eye == nil {
		for _, e := range s.entities {
			if e != nil && e.Local && !s.holds(e.handle) {
				v.add(s, e.handle)
			}
		}
	} else {
		if v.Eye.listed && !s.holds(v.Eye.handle) {
			v.add(s, v.Eye.handle)
			held++
		}
		v.admit(s, v.search(s), held)
	}
	v.sortFrom(s.sorted)
}

// keep drops the entities that have gone or are out of sight, and returns how many are left.
// It moves each entry's base up to the newest acknowledged snapshot that held it, and settles the entities that it can.
func (v *View) keep(s *Source) (held int) {
	acks, inSight := v.newAcks, v.bounds(s)
	v.newAcks = 0
	v.keepSettled(s, acks, inSight)
	kept, settled := 0, len(v.settled)
	for i := range v.entries {
		e := &v.entries[i]
		switch hit := e.sent & acks; {
		case !e.held:
			e.exposed = e.exposed && hit == 0
		case !inSight.has(&s.slots[e.handle]):
			e.drop()
		case hit != 0:
			e.base = max(e.base, v.newest(hit))
		}
		if e.held || e.exposed {
			s.marks[e.handle] = s.looks + uint32(bit(!e.held))*removing
			if v.maySettle(e) {
				v.settled = append(v.settled, e.handle)
				continue
			}
			if kept != i {
				v.entries[kept] = *e
			}
			kept, held = kept+1, held+int(bit(e.held))
		}
	}
	v.entries = v.entries[:kept]
	if len(v.settled) > settled {
		slices.Sort(v.settled)
	}
	return held + len(v.settled)
}

// bounds say which of the entities that a view has held until now may stay in it.
type bounds struct {
	x, y     int32
	farthest int64  // the square of a distance
	lookedAt uint32 // A handle that has been freed or reused since then no longer stands for the same entity.
}

func (v *View) bounds(s *Source) bounds {
	if v.Eye == nil {
		return bounds{farthest: math.MaxInt64, lookedAt: v.lookedAt}
	}
	return bounds{v.Eye.X, v.Eye.Y, square(s.grid.sight + s.grid.sight/10), v.lookedAt}
}

func (b bounds) has(own *slot) bool {
	return own.bornAt <= b.lookedAt && square(own.x-b.x)+square(own.y-b.y) <= b.farthest
}

func (e *entry) drop() { *e = entry{handle: e.handle, exposed: e.exposed} }

// holds reports whether the view that is being updated has the entity.
func (s *Source) holds(handle uint32) bool { return s.marks[handle] == s.looks }

func (v *View) add(s *Source, handle uint32) {
	added, mark := entry{handle: handle, held: true}, s.marks[handle]
	s.marks[handle] = s.looks
	if mark != s.looks+removing {
		v.entries = append(v.entries, added)
		return
	}
	// A create takes the place of the removal that is on its way.
	at, _ := slices.BinarySearchFunc(v.entries[:s.sorted], handle, byHandle)
	added.exposed = v.entries[at].exposed
	v.entries[at] = added
}

func byHandle(e entry, handle uint32) int { return cmp.Compare(e.handle, handle) }

// search returns entities in sight that the view does not hold. In a crowd, it goes on from where it stopped the last time.
func (v *View) search(s *Source) []newcomer {
	eye := v.Eye
	s.newcomers = s.newcomers[:0]
	skip, left, whole := v.cursor, cmp.Or(searchFactor*v.Limit, len(s.slots)), true
	s.grid.around(eye.X, eye.Y, s.grid.sight, func(cell []spot) bool {
		from := min(skip, len(cell))
		to := min(from+left, len(cell))
		s.collect(cell[from:to], eye.X, eye.Y)
		skip, left, v.cursor, whole = skip-from, left-(to-from), v.cursor+to-from, to == len(cell)
		return whole
	})
	if whole {
		v.cursor = 0
	}
	return s.newcomers
}

// collect adds to the newcomers the spots that are in sight of a point, and are not in the view that is being updated.
func (s *Source) collect(spots []spot, x, y int32) {
	reach, marks, held := square(s.grid.sight), s.marks, s.looks
	for _, at := range spots {
		// Either test alone is a branch that the processor often guesses wrong. Both together are seldom true.
		if bit(square(at.x-x)+square(at.y-y) <= reach)&bit(marks[at.handle] != held) != 0 {
			s.newcomers = append(s.newcomers, newcomer{handle: at.handle})
		}
	}
}

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

// admit adds the newcomers for which there is room, the best first, and lets a few more take the places of worse entities.
func (v *View) admit(s *Source, found []newcomer, held int) {
	room := len(found)
	if v.Limit != 0 && held+room > v.Limit {
		v.unsettle(s)
		room = max(v.Limit-held, 0)
		found = v.best(s, found, room+mostSwaps)
	}
	for i, n := range found {
		if i >= room {
			worst, rank := v.worst(s)
			if n.rank >= swapMargin*rank {
				return
			}
			worst.drop()
		}
		v.add(s, n.handle)
	}
}

// rank is low for an entity that is near or important. All that are within a quarter of the sight count as about equally near.
func (v *View) rank(s *Source, handle uint32) float32 {
	own, owner := &s.slots[handle], s.owners[handle]
	switch {
	case handle == v.Eye.handle:
		return 0
	case owner != 0 && (owner == v.Eye.Owner || slices.Contains(v.Friends, owner)):
		return 1
	}
	return 2 + float32(own.distance2(v.Eye)+square(s.grid.sight/4))/(own.priority*own.priority)
}

// best returns so many of the newcomers, the best first. It reuses their slice.
func (v *View) best(s *Source, found []newcomer, count int) []newcomer {
	best := found[:0]
	for _, n := range found {
		n.rank = v.rank(s, n.handle)
		if len(best) == count {
			if n.rank >= best[count-1].rank {
				continue
			}
			best = best[:count-1]
		}
		at, _ := slices.BinarySearchFunc(best, n.rank, func(other newcomer, rank float32) int { return cmp.Compare(other.rank, rank) })
		best = slices.Insert(best, at, n)
	}
	return best
}

func (v *View) worst(s *Source) (worst *entry, rank float32) {
	for i := range v.entries {
		if e := &v.entries[i]; e.held {
			if its := v.rank(s, e.handle); its > rank {
				worst, rank = e, its
			}
		}
	}
	return worst, rank
}

// sortFrom puts the new entries, which are few in most ticks, in their places.
func (v *View) sortFrom(first int) {
	if len(v.entries)-first > mostSwaps {
		slices.SortFunc(v.entries, func(a, b entry) int { return cmp.Compare(a.handle, b.handle) })
		return
	}
	for i := first; i < len(v.entries); i++ {
		e := v.entries[i]
		at, _ := slices.BinarySearchFunc(v.entries[:i], e.handle, byHandle)
		copy(v.entries[at+1:], v.entries[at:i])
		v.entries[at] = e
	}
}
