//go:build unix

package network

import "syscall"

const errNoDescriptors = syscall.EMFILE

func closeWrite(fd int) error { return syscall.Shutdown(fd, syscall.SHUT_WR) }
