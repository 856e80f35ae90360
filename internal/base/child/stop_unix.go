//go:build unix

package child

import (
	"os"
	"syscall"
)

func askToStop(p *os.Process, signal syscall.Signal) error {
	if err := p.Signal(signal); err != nil {
		return err
	}
	// A frozen process acts on a signal only once it runs again.
	return p.Signal(syscall.SIGCONT)
}
