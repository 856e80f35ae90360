package devcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/child"
	"github.com/lamina-mmo/lamina/internal/harness/wait"
)

const pollInterval, stopTimeout = 20 * time.Millisecond, 2 * time.Minute

// Options says how to run `lamina dev`.
type Options struct {
	// Binary is the path of lamina, or of a game's own binary.
	Binary string
	// Dir is its --dir.
	Dir string
	// Flags are further arguments, such as "--servers", "1".
	Flags []string
	// Output receives all that the cluster prints, from another goroutine.
	Output io.Writer
	// Prepare, if set, may change the command before it starts.
	Prepare func(*exec.Cmd)
}

// Running is a `lamina dev` whose nodes were all ready. It stops when this
// process ends, at the latest.
type Running struct {
	Cluster
	process *child.Process
}

// Start runs `lamina dev` on free ports and waits for its cluster.json. ctx
// bounds only that wait.
func Start(ctx context.Context, options Options) (*Running, error) {
	cmd := exec.Command(options.Binary, append([]string{"dev", "--dir", options.Dir, "--port", "0"}, options.Flags...)...)
	output := &tail{next: options.Output}
	cmd.Stdout, cmd.Stderr = output, output
	if options.Prepare != nil {
		options.Prepare(cmd)
	}
	process, err := child.Start(cmd, syscall.SIGTERM)
	if err != nil {
		return nil, fmt.Errorf("start lamina dev: %w", err)
	}
	r := &Running{process: process}
	for wait.Pause(ctx, pollInterval) {
		// A file with another pid is what a killed run left.
		r.Cluster, err = Read(options.Dir)
		if err == nil && r.PID == process.PID() {
			return r, nil
		}
		if process.Ended() {
			return nil, fmt.Errorf("lamina dev ended (%s) before it was ready: %s", cmd.ProcessState, output.last)
		}
	}
	return nil, errors.Join(fmt.Errorf("wait for lamina dev: %w", ctx.Err()), r.Stop())
}

// Stop does what Ctrl-C does, and returns an error unless the stop was clean.
func (r *Running) Stop() error {
	if err := r.process.Stop(syscall.SIGINT, stopTimeout); err != nil {
		return fmt.Errorf("stop lamina dev: %w", err)
	}
	return nil
}

// Kill ends `lamina dev` with SIGKILL. Its children follow in a moment.
func (r *Running) Kill() { r.process.Kill() }

// tail passes output on, and keeps its end to explain a failed start.
type tail struct {
	next io.Writer
	last []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const kept = 2048
	t.last = append(t.last, p...)
	t.last = t.last[max(0, len(t.last)-kept):]
	if t.next == nil {
		return len(p), nil
	}
	return t.next.Write(p)
}
