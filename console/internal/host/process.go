// Package host is the server's side of a Lua interpreter: the child process, and
// the Go functions that it calls. A Process belongs to one goroutine at a time,
// which also runs those functions.
package host

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/lamina-mmo/lamina/console/internal/interp"
	"github.com/lamina-mmo/lamina/internal/base/child"
)

// startTimeout is generous, as the machine may be busy.
const startTimeout = 10 * time.Second

// A Process is a running interpreter.
type Process struct {
	functions   []*Function
	memoryBytes int

	child     *child.Process
	orders    *gob.Encoder // safe for the two goroutines that write to it
	reports   *gob.Decoder
	lastWords lastWords
}

// Start starts an interpreter that has the given functions.
func Start(ctx context.Context, functions []*Function, memoryBytes int) (*Process, error) {
	p := &Process{functions: functions, memoryBytes: memoryBytes}
	stdout, err := p.spawn()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, p.Kill)()

	setup := &interp.Setup{MemoryBytes: memoryBytes}
	for _, f := range functions {
		setup.Functions = append(setup.Functions, interp.Declaration{Name: f.name, Usage: f.usage(), Help: f.help})
	}
	for line := ""; err == nil && line != interp.Greeting+"\n"; {
		line, err = stdout.ReadString('\n')
	}
	if err != nil || p.orders.Encode(interp.Order{Setup: setup}) != nil {
		return nil, p.death(ctx.Err())
	}
	p.reports = gob.NewDecoder(stdout)
	return p, nil
}

func (p *Process) spawn() (*bufio.Reader, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "lua-interpreter") // the argument is for those who read ps
	if runtime.GOOS == "linux" {
		cmd.Path, cmd.Err = "/proc/self/exe", nil // a deployment may have replaced the file
	}
	// The child gets none of our environment, which may hold secrets. More malloc arenas would use up its limited address space.
	cmd.Env = []string{interp.Variable + "=1", "GOMAXPROCS=1", "GOTRACEBACK=none", "MALLOC_ARENA_MAX=1"}
	cmd.Stderr = &p.lastWords
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	p.orders = gob.NewEncoder(stdin)
	p.child, err = child.Start(cmd, syscall.SIGKILL)
	return bufio.NewReader(stdout), err
}

// Kill ends the process, if it runs, and waits for it.
func (p *Process) Kill() { p.child.Kill() }

// Ended reports whether the process is gone.
func (p *Process) Ended() bool { return p.child.Ended() }

// noMemory matches the messages with which Go, the C library and the race detector run out of memory.
var noMemory = regexp.MustCompile(`(?i)out of memory|(cannot|failed to) (allocate|reserve|map)|pthread_create failed|address space`)

// death ends the process after its pipes have failed, and returns the reason. cause is set if we killed it.
func (p *Process) death(cause error) error {
	p.Kill()
	switch words := p.lastWords.text; {
	case noMemory.Match(words):
		return fmt.Errorf("stopped at the memory limit of %d MiB", p.memoryBytes>>20)
	case cause != nil:
		return cause
	default:
		first, _, _ := strings.Cut(string(words), "\n")
		return errors.New(strings.TrimSpace(fmt.Sprintf("the interpreter has ended (%v) %s", p.child.Wait(), first)))
	}
}

// lastWords keeps the start of standard error. Read it once the process has ended.
type lastWords struct{ text []byte }

func (w *lastWords) Write(p []byte) (int, error) {
	w.text = append(w.text, p[:min(len(p), 4096-len(w.text))]...)
	return len(p), nil
}
