package interp

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// confine lets the address space grow by memoryBytes and no more. RLIMIT_DATA would
// not do: it lets through one allocation of any size in space that Go has reserved.
func confine(memoryBytes int) error {
	// The process leads a group of its own, and only a group reaches every thread.
	_ = unix.Setpriority(unix.PRIO_PGRP, 0, niceness)
	// If the machine runs out of memory, this is the process to kill.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	sizes, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(sizes), &pages); err != nil {
		return err
	}
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_AS, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, pages*uint64(os.Getpagesize())+uint64(memoryBytes))
	return unix.Setrlimit(unix.RLIMIT_AS, &limit)
}

// niceness lets the server go first, yet still gives an operator some CPU on a busy machine.
const niceness = 10
