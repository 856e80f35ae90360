package console

import (
	"net"
	"syscall"
)

const errRefused = syscall.Errno(10061) // WSAECONNREFUSED

// listenPrivately relies on the folder's permissions, which the socket inherits.
func listenPrivately(path string) (net.Listener, error) { return net.Listen("unix", path) }
