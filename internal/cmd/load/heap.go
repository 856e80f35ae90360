package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

const (
	// heapLimit is how far this process grows before it collects garbage.
	heapLimit = 1 << 30
	// warmHeap is about what the part hostile allocates.
	warmHeap = 384 << 20
)

// prepareHeap keeps this process's own pauses out of the latency that it reports.
// A collection stalls the robots for tens of milliseconds, and so do the page
// faults of a heap that grows quickly.
func prepareHeap() {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(heapLimit)
	runtime.GC()
	pages := make([]byte, warmHeap)
	for i := 0; i < len(pages); i += os.Getpagesize() {
		pages[i] = 1
	}
	runtime.GC()
}
