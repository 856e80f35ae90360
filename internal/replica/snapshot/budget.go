package snapshot

import (
	"math"
	"slices"
)

// This file chooses the records of a snapshot that has no room for all of them.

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

// Removals are small, and a ghost is worse than a late move.
const removalWeight = 8

// weight is how fast a record grows urgent: five times faster at the eye than at
// the edge of sight. The eye's own is always first.
func (v *View) weight(s *Source, e *entry) float32 {
	switch own := &s.slots[e.handle]; {
	case !e.held:
		return removalWeight
	case v.Eye == nil:
		return own.priority
	case e.handle == v.Eye.handle:
		return math.MaxFloat32
	default:
		return own.priority / (1 + 4*float32(own.distance2(v.Eye))/float32(square(s.grid.sight)))
	}
}
