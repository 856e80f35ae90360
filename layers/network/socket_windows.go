package network

import "syscall"

const errNoDescriptors = syscall.Errno(4) // ERROR_TOO_MANY_OPEN_FILES

func closeWrite(fd int) error { return syscall.Shutdown(syscall.Handle(fd), syscall.SHUT_WR) }
