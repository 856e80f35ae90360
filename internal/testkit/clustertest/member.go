package clustertest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lamina-mmo/lamina/internal/harness/launcher"
)

// maxShownLog is how much of the end of a log a failed test prints.
const maxShownLog = 8 << 10

// nodeEnv makes the test binary run as the lamina command.
var nodeEnv = []string{nodeVariable + "=1", "GORACE=atexit_sleep_ms=0"}

// A Member is a node of a test's cluster, through all its restarts. The test fails
// if it ends unasked, or logs a data race or a panic.
type Member struct {
	*launcher.Node

	// Addr is where Connect dials. A Member with only this field stands for a proxy in front of a server.
	Addr string
	// HandlersMayPanic keeps a panic that the server survives from failing the test.
	HandlersMayPanic bool

	cluster *Cluster
	frozen  bool
	running bool // started, and not yet waited for
}

// adopt gives a node the cluster's settings, and has it killed and judged when the test ends.
func (c *Cluster) adopt(n *launcher.Node) *Member {
	m := &Member{Node: n, Addr: n.Addr, cluster: c}
	m.Env = nodeEnv
	m.Set("console.socket=" + m.socket())
	m.Set(c.shared...)
	c.t.Cleanup(m.finish)
	return m
}

func (m *Member) socket() string { return filepath.Join(m.cluster.dir, m.ID+".sock") }

// Console returns the command `lamina console` for this node, with more arguments.
func (m *Member) Console(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], append([]string{"console", "--socket", m.socket()}, args...)...)
	cmd.Env = slices.Concat(os.Environ(), nodeEnv, []string{"TERM=xterm", "HOME=" + m.cluster.dir})
	return cmd
}

// Start starts the process, and does not wait for it to be ready.
func (m *Member) Start() {
	m.cluster.t.Helper()
	check(m.cluster.t, m.Node.Start())
	m.running, m.frozen = true, false
}

// Restart kills the node if it runs, starts it, and waits for the cluster.
func (m *Member) Restart() {
	m.cluster.t.Helper()
	m.Kill()
	m.Start()
	m.cluster.WaitReady()
}

// Kill ends the process with SIGKILL, if it runs.
func (m *Member) Kill() {
	if !m.running {
		return
	}
	if err := m.CheckAlive(); err != nil {
		m.cluster.t.Error(err)
	}
	m.Node.Kill()
	m.running = false
}

// Terminate sends SIGTERM, and returns the exit status.
func (m *Member) Terminate() int {
	m.cluster.t.Helper()
	m.Interrupt()
	return m.Wait()
}

// Interrupt sends SIGTERM, and does not wait.
func (m *Member) Interrupt() {
	m.signal(func() error { return launcher.Signal(m.PID(), syscall.SIGTERM) })
}

// Freeze stops the process with SIGSTOP. Its ports and connections stay open.
func (m *Member) Freeze() {
	m.signal(m.Node.Freeze)
	m.frozen = true
}

// Thaw lets a frozen process run again.
func (m *Member) Thaw() {
	m.signal(m.Node.Thaw)
	m.frozen = false
}

func (m *Member) signal(send func() error) {
	if runtime.GOOS == "windows" {
		m.cluster.t.Skip("stopping or freezing a node needs Unix signals")
	}
	check(m.cluster.t, m.CheckAlive())
	check(m.cluster.t, send())
}

// Wait waits for the process to end by itself, and returns its exit status.
func (m *Member) Wait() int {
	m.cluster.t.Helper()
	Eventually(m.cluster.t, m.ID+" has ended", m.Ended)
	m.running = false
	if exit, failed := errors.AsType[*exec.ExitError](m.Node.Wait()); failed {
		return exit.ExitCode()
	}
	return 0
}

func (m *Member) finish() {
	m.Kill()
	signs := launcher.CrashSigns
	if !m.HandlersMayPanic {
		signs = append(slices.Clone(signs), launcher.HandlerPanic)
	}
	judgeLog(m.cluster.t, m.ID, m.Log(), signs...)
}

// judgeLog fails the test if the log holds one of the signs, and shows its end if the test has failed.
func judgeLog(t testing.TB, whose, log string, signs ...string) {
	for _, sign := range signs {
		if at := strings.Index(log, sign); at >= 0 {
			t.Errorf("%s logged:\n%.*s", whose, maxShownLog, log[at:])
		}
	}
	if t.Failed() && log != "" {
		t.Logf("the log of %s ends:\n%s", whose, log[max(0, len(log)-maxShownLog):])
	}
}
