package clustertest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lamina-mmo/lamina/internal/base/child"
)

// maxShownLog is how much of the end of a log a failed test prints.
const maxShownLog = 8 << 10

// A Member is a center or a game server, through all its restarts. The test fails
// if it ends unasked, or logs a data race or a panic.
type Member struct {
	ID     string
	Addr   string // for clients, or the center's for NATS
	Admin  string
	Routes string // a center's, for other centers

	// Wrapper, if set, is a command that is given the member's own to run.
	Wrapper []string
	// HandlersMayPanic keeps a panic that the server survives from failing the test.
	HandlersMayPanic bool

	cluster *Cluster
	args    []string
	process *child.Process
	frozen  bool
	running bool // started, and not yet waited for
}

func (c *Cluster) newMember(role, id string) *Member {
	m := &Member{ID: id, Addr: FreeAddr(c.t), Admin: FreeAddr(c.t), cluster: c, args: []string{role}}
	m.Set(role+".id="+id, role+".listen="+m.Addr, role+".admin="+m.Admin, "console.socket="+m.socket())
	c.t.Cleanup(m.finish)
	return m
}

func (m *Member) socket() string  { return filepath.Join(m.cluster.dir, m.ID+".sock") }
func (m *Member) logFile() string { return filepath.Join(m.cluster.dir, m.ID+".log") }

// Set adds KEY=VALUE settings for the next start. A later one overrides an earlier.
func (m *Member) Set(settings ...string) {
	for _, setting := range settings {
		m.args = append(m.args, "--set", setting)
	}
}

// Start starts the process, and does not wait for it to be ready.
func (m *Member) Start() {
	t := m.cluster.t
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	log, err := os.OpenFile(m.logFile(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()

	command := slices.Concat(m.Wrapper, []string{self}, m.args)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "LAMINA_") })
	cmd.Env = append(cmd.Env, memberVariable+"=1", "GORACE=atexit_sleep_ms=0")
	if m.process, err = child.Start(cmd, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	m.running, m.frozen = true, false
}

// Restart kills the member if it runs, starts it, and waits for the cluster.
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
	if m.process.Ended() {
		m.cluster.t.Errorf("%s has ended by itself: %v", m.ID, m.process.Wait())
	}
	m.process.Kill()
	m.running = false
}

// Wait waits for the process to end by itself, and returns its exit status.
func (m *Member) Wait() int {
	m.cluster.t.Helper()
	Eventually(m.cluster.t, m.ID+" has ended", m.process.Ended)
	m.running = false
	if exit, failed := errors.AsType[*exec.ExitError](m.process.Wait()); failed {
		return exit.ExitCode()
	}
	return 0
}

// Ended reports whether the process has ended.
func (m *Member) Ended() bool { return m.process.Ended() }

// Log returns all that the member has written.
func (m *Member) Log() string {
	text, _ := os.ReadFile(m.logFile()) // there is none before the first start
	return string(text)
}

func (m *Member) finish() {
	m.Kill()
	signs := []string{"WARNING: DATA RACE", "panic: ", "fatal error: "}
	if !m.HandlersMayPanic {
		signs = append(signs, "handler panicked")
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
