package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// By default Go lets the heap double between collections. That wastes memory on many
// quiet players, and time on a few busy ones, as a small heap is then collected dozens
// of times a second. So the heap gets room for garbageTime's worth of allocations.
const (
	garbageTime = 400 * time.Millisecond
	// The room is at least this share of the live heap, and at most the larger of all of it and mostRoom.
	leastPercent = 30
	mostRoom     = 64 << 20
)

// paceCollections follows the rate of allocation until ctx ends, unless GOGC is set.
func paceCollections(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	ticker := time.NewTicker(garbageTime / 2)
	defer ticker.Stop()
	for before, set := uint64(0), 100; ctx.Err() == nil; <-ticker.C {
		metrics.Read(samples)
		allocated, live := samples[0].Value.Uint64(), max(samples[1].Value.Uint64(), 1<<20)
		room := min(2*(allocated-before), max(live, mostRoom))
		before = allocated
		// Each change stops the world, so small ones are left out.
		if percent := max(leastPercent, int(100*room/live)); percent > set*5/4 || percent < set*3/4 {
			debug.SetGCPercent(percent)
			set = percent
		}
	}
}
