//go:build unix

package loadtest

import (
	"fmt"
	"syscall"
	"time"
)

// spareDescriptors covers the runtime, name look-ups, /metrics and the report.
const spareDescriptors = 32

// checkDescriptors reads the soft limit, which Go has raised as far as it can.
func checkDescriptors(robots int) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("reading the limit on open files: %w", err)
	}
	if need := uint64(robots) + spareDescriptors; limit.Cur < need {
		return fmt.Errorf("%d robots need %d open files, but the limit is %d: raise it (ulimit -n %d) or use fewer robots", robots, need, limit.Cur, need)
	}
	return nil
}

// ownCPU returns the CPU time that this process has used.
func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
