package postgres

import (
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// Kill ends all the server's processes with SIGKILL.
func (s *Server) Kill() error {
	err := s.Freeze() // So that none of them sees another die and tidies up.
	s.release(syscall.SIGKILL)
	<-s.Done()
	return err
}

// Freeze stops all the server's processes with SIGSTOP. Connections stay open.
func (s *Server) Freeze() error {
	if s.process.Ended() {
		return nil
	}
	// Stop the parent first, so that it starts no more children. Each child has
	// a process group of its own, so each needs its own signal.
	s.freeze(s.PID())
	all, err := procfs.AllProcs()
	if err != nil {
		return err
	}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID == s.PID() {
			s.freeze(process.PID)
		}
	}
	return nil
}

// Thaw lets a frozen server run again.
func (s *Server) Thaw() { s.release(syscall.SIGCONT) }

// freeze returns once the process has stopped, or is gone.
func (s *Server) freeze(pid int) {
	s.frozen = append(s.frozen, pid)
	for syscall.Kill(pid, syscall.SIGSTOP) == nil {
		process, err := procfs.NewProc(pid)
		if err != nil {
			return
		}
		if stat, err := process.Stat(); err != nil || stat.State == "T" || stat.State == "Z" {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func (s *Server) release(signal syscall.Signal) {
	for _, pid := range s.frozen {
		_ = syscall.Kill(pid, signal) // It fails only for a process that has ended.
	}
	s.frozen = nil
}
