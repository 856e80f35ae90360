//go:build unix

package clustertest

import "syscall"

// Terminate sends SIGTERM, and returns the exit status.
func (m *Member) Terminate() int {
	m.cluster.t.Helper()
	m.signal(syscall.SIGTERM)
	return m.Wait()
}

// Interrupt sends SIGTERM, and does not wait.
func (m *Member) Interrupt() { m.signal(syscall.SIGTERM) }

// Freeze stops the process with SIGSTOP. Its ports and connections stay open.
func (m *Member) Freeze() {
	if err := m.process.Freeze(); err != nil {
		m.cluster.t.Fatalf("freezing %s: %v", m.ID, err)
	}
	m.frozen = true
}

// Thaw lets a frozen process run again.
func (m *Member) Thaw() {
	m.signal(syscall.SIGCONT)
	m.frozen = false
}

func (m *Member) signal(signal syscall.Signal) {
	if m.process.Ended() {
		m.cluster.t.Fatalf("%s has ended: %v", m.ID, m.process.Wait())
	}
	if err := syscall.Kill(m.process.PID(), signal); err != nil {
		m.cluster.t.Fatalf("signalling %s: %v", m.ID, err)
	}
}
