//go:build unix && !linux

package console

import (
	"net"
	"syscall"
)

const (
	getTermios = syscall.TIOCGETA
	setTermios = syscall.TIOCSETA
	errRefused = syscall.ECONNREFUSED
)

// listenPrivately narrows the process's umask for a moment, as a socket has no
// mode here until it is bound.
func listenPrivately(path string) (net.Listener, error) {
	defer syscall.Umask(syscall.Umask(0o177))
	return net.Listen("unix", path)
}
