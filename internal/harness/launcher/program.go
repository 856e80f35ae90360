package launcher

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/child"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
)

// logTail is how many bytes from the end of a log go with an error.
const logTail = 4 << 10

// HandlerPanic is what a node logs when it survives a panic in a handler.
const HandlerPanic = "handler panicked"

// CrashSigns are what Go writes to the log of a process that has a data race or crashes.
var CrashSigns = []string{"WARNING: DATA RACE", "panic: ", "fatal error: "}

// A Program is a child process that can be started again. It is killed when this process ends.
type Program struct {
	// Process is that of the latest start, and nil before the first. It can be killed, stopped and frozen.
	*child.Process

	ID      string
	Env     []string  // NAME=VALUE, besides the variables of this process
	Wrapper []string  // if set, a command that is given the program's own command to run
	LogFile string    // the output of each start is appended to this file
	Output  io.Writer // if set, gets the output in place of LogFile

	cmd *exec.Cmd
}

// Run starts a command, and does not wait for it to be ready.
func (p *Program) Run(command ...string) error {
	output := p.Output
	if output == nil {
		log, err := os.OpenFile(p.LogFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		defer log.Close()
		output = log
	}
	command = slices.Concat(p.Wrapper, command)
	cmd := exec.Command(command[0], command[1:]...)
	// A LAMINA_* variable that is meant for production must not lead a node there.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), settings.IsVariable), p.Env...)
	cmd.Stdout, cmd.Stderr = output, output
	process, err := child.Start(cmd, syscall.SIGKILL)
	if err != nil {
		return fmt.Errorf("start %s: %w", p.ID, err)
	}
	p.Process, p.cmd = process, cmd
	return nil
}

// Await waits until ready succeeds. It gives up at once if the process ends.
func (p *Program) Await(ctx context.Context, patience time.Duration, ready func() error) error {
	err := wait.Until(ctx, patience, func() error {
		if p.Ended() {
			return nil
		}
		return ready()
	})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s was not ready after %v: %w", p.ID, patience, err)
	}
	return cmp.Or(err, p.CheckAlive())
}

// AwaitListening waits until the process accepts connections at a TCP address.
func (p *Program) AwaitListening(ctx context.Context, patience time.Duration, addr string) error {
	return p.Await(ctx, patience, func() error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// Status says how a process has ended, such as "exit status 1". Call it only after the end.
func (p *Program) Status() string { return p.cmd.ProcessState.String() }

// Succeeded reports whether a process that has ended had the exit status 0.
func (p *Program) Succeeded() bool { return p.cmd.ProcessState.Success() }

// CheckAlive returns an error, with the last line of the log, if the process has ended.
func (p *Program) CheckAlive() error {
	if !p.Ended() {
		return nil
	}
	log := strings.TrimSpace(p.Log())
	return fmt.Errorf("%s has ended by itself (%s): %.300s", p.ID, p.Status(), log[strings.LastIndexByte(log, '\n')+1:])
}

// Log returns the content of LogFile.
func (p *Program) Log() string {
	text, _ := os.ReadFile(p.LogFile) // There is none before the first start.
	return string(text)
}

// WithLog adds the end of a log file to an error.
func WithLog(err error, file string) error {
	log, _ := os.ReadFile(file) // Without a log, the error has to do.
	if err == nil || len(log) == 0 {
		return err
	}
	return fmt.Errorf("%w\nthe log ends:\n%s", err, bytes.TrimSpace(log[max(len(log)-logTail, 0):]))
}

// Signal sends a signal to a process, which need not be a child of this one.
func Signal(pid int, signal syscall.Signal) error {
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	defer func() { _ = process.Release() }()
	return process.Signal(signal)
}
