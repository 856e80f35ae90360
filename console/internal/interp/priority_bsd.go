//go:build unix && !linux

package interp

import "syscall"

func lowerPriority() { _ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, 10) }
