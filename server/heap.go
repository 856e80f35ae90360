package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"time"
)

// By default Go lets the heap double between collections. That wastes memory on many
// quiet players, and time on a few busy ones, as a small heap is then collected dozens
// of times a second. So the heap gets room for garbageTime's worth of allocations: at least
// leastPercent of what is live, and at most what is live or busyRoom, whichever is more. It may always
// grow to smallHeap.
const (
	garbageTime  = 250 * time.Millisecond
	leastPercent = 20
	smallHeap    = 24 << 20
	busyRoom     = 48 << 20
	// smoothing keeps a short rush, as of logins, from spreading the players over a large heap.
	smoothing = 32
)

// Each collection holds some requests up, so a server that stays busy for steadyTime may get more than garbageTime's
// worth. It gets enough for steadyGarbageTime at its lowest rate in that time. That room is at most steadyPercent of
// what is live, or what is left of steadyHeap if that is more.
const (
	steadyTime, steadyGarbageTime = 5 * time.Second, 2 * time.Second
	steadyPercent, steadyHeap     = 40, 32 << 20
)

// A heapPacer follows the rate of allocation.
type heapPacer struct {
	allocated int64                           // in all, at the last tick
	garbage   int64                           // the smoothed allocation between two ticks
	recent    [steadyTime / garbageTime]int64 // what was allocated between the latest ticks
}

// tick is called every garbageTime with the bytes that were ever allocated and those that are live.
// It returns by how many percent the heap may grow before the next collection.
func (p *heapPacer) tick(allocated, live int64) int64 {
	live = max(live, 4<<20)
	fresh := allocated - p.allocated
	copy(p.recent[1:], p.recent[:])
	p.recent[0], p.allocated, p.garbage = fresh, allocated, p.garbage+(fresh-p.garbage)/smoothing
	steady := min(max(steadyPercent, 100*(steadyHeap-live)/live), 100*slices.Min(p.recent[:])*int64(steadyGarbageTime/garbageTime)/live)
	return max(leastPercent, steady, 100*max(min(p.garbage, max(live, busyRoom)), smallHeap-live)/live)
}

// paceCollections sets the collector's pace until ctx ends, unless GOGC is set.
func paceCollections(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	ticks := time.Tick(garbageTime)
	var pacer heapPacer
	// An earlier server in this process may have left any percentage, so the first one is always set.
	for set := int64(0); ctx.Err() == nil; <-ticks {
		metrics.Read(samples)
		percent := pacer.tick(int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64()))
		// Each change stops the world, so small ones are left out.
		if percent > set*5/4 || percent < set*7/8 {
			debug.SetGCPercent(int(percent))
			set = percent
		}
	}
}
