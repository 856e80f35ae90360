// Package loadheap keeps a load generator's own pauses out of the latency that
// it reports. It changes the whole process, so only a command's main goroutine calls it, before the run.
package loadheap

import (
	"os"
	"runtime"
	"runtime/debug"
)

const (
	// Garbage is collected only once the heap has grown to the larger of these limits. With
	// a limit close to the robots' live memory, the collector would run all the time.
	leastLimit    = 1 << 30
	limitPerRobot = 128 << 10

	// About what a short run allocates.
	warmPerRobot = 80 << 10
	mostWarm     = 384 << 20
)

// Prepare puts off garbage collection, and touches the memory that the robots
// will use. A collection stalls them for tens of milliseconds, and so do the
// page faults of a heap that grows quickly.
//
// GOMEMLIMIT replaces the limit, and with GOGC set Prepare does nothing.
func Prepare(robots int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	count := int64(max(robots, 0))
	if limit := os.Getenv("GOMEMLIMIT"); limit == "" || limit == "off" {
		debug.SetMemoryLimit(max(leastLimit, count*limitPerRobot))
	}
	debug.SetGCPercent(-1)
	runtime.GC()
	pages := make([]byte, max(min(count*warmPerRobot, mostWarm, debug.SetMemoryLimit(-1)/2), 0))
	for i := 0; i < len(pages); i += os.Getpagesize() {
		pages[i] = 1
	}
	runtime.GC()
}
