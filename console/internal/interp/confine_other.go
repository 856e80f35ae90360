//go:build !linux

package interp

import (
	"fmt"
	"os"
	"runtime/metrics"
	"time"
)

// confine watches the heap, so one large allocation can overshoot memoryBytes.
func confine(memoryBytes int) error {
	lowerPriority()
	go func() {
		heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		for range time.Tick(5 * time.Millisecond) {
			metrics.Read(heap)
			if heap[0].Value.Uint64() > uint64(memoryBytes) {
				fmt.Fprintln(os.Stderr, "out of memory")
				os.Exit(1)
			}
		}
	}()
	return nil
}
