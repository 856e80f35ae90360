package snapshot

import (
	"cmp"
	"unsafe"
)

// The views and entities of a large crowd do not all fit in the processor's cache. This file helps a caller that encodes many views in a row.

// SortTicks is how often such a caller should sort its views with [Source.ComparePlaces].
const SortTicks = 100

// ComparePlaces orders entities so that those near one another are neighbours in the order. Views
// that are encoded in the order of their eyes find most of their entities in the cache.
func (s *Source) ComparePlaces(a, b *State) int {
	return cmp.Or(cmp.Compare(s.grid.index(a.X, a.Y), s.grid.index(b.X, b.Y)), cmp.Compare(a.ID, b.ID))
}

// Prefetch starts to load the next two views into the cache. Call it just before encoding the present one. A view is loaded
// in two steps, because the addresses of its lists are known only once the view itself has been loaded.
func Prefetch(next, afterNext *View) {
	prefetch(unsafe.Pointer(afterNext), unsafe.Offsetof(afterNext.ticks))
	prefetch(unsafe.Pointer(next.Eye), unsafe.Offsetof(next.Eye.valueAt))
	prefetchSlice(next.ticks[next.seq%history:][:1])
	prefetchSlice(next.settled)
	prefetchSlice(next.entries)
}

func prefetchSlice[T any](all []T) {
	if len(all) > 0 {
		prefetch(unsafe.Pointer(&all[0]), uintptr(len(all))*unsafe.Sizeof(all[0]))
	}
}
