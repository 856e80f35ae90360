package clustertest

import (
	"os"
	"os/exec"
)

// Console returns the command `lamina console` for this member, with more arguments.
func (m *Member) Console(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], append([]string{"console", "--socket", m.socket()}, args...)...)
	cmd.Env = append(os.Environ(), memberVariable+"=1", "GORACE=atexit_sleep_ms=0", "TERM=xterm", "HOME="+m.cluster.dir)
	return cmd
}

// PID returns the id of the member's process.
func (m *Member) PID() int { return m.process.PID() }
