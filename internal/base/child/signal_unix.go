//go:build unix

package child

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// Freeze stops the process with SIGSTOP. Its ports and connections stay open.
func (p *Process) Freeze() error {
	if err := p.cmd.Process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	// The signal takes effect only when one of its threads is next scheduled, so wait for that.
	for !p.Ended() {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(p.PID(), &status, syscall.WUNTRACED|syscall.WNOHANG, nil)
		if pid > 0 || err != nil && !errors.Is(err, syscall.EINTR) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return nil
}

// Thaw lets a frozen process run again.
func (p *Process) Thaw() error { return p.cmd.Process.Signal(syscall.SIGCONT) }

func askToStop(p *os.Process, signal syscall.Signal) error {
	if err := p.Signal(signal); err != nil {
		return err
	}
	// A frozen process acts on a signal only once it runs again.
	return p.Signal(syscall.SIGCONT)
}
