package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/child"
	"github.com/lamina-mmo/lamina/loadtest"
)

// robotsPerProcess fits within 20,000 descriptors, and the ports of one source address.
const robotsPerProcess = 15_000

// playInProcesses shares the robots among as few `lamina loadtest` as can hold
// them. It returns a report for each, or none at all. Only the first reads the
// servers' metrics, which costs them something.
func (c *command) playInProcesses(ctx context.Context, s *cluster, robots int, pace float64, duration time.Duration) ([]*loadtest.Report, error) {
	n := (robots + robotsPerProcess - 1) / robotsPerProcess
	reports, failures := make([]*loadtest.Report, n), make([]error, n)
	var running sync.WaitGroup
	for i := range n {
		args := []string{
			"loadtest", "--json", "-", "--robots", strconv.Itoa(robots / n), "--duration", duration.String(),
			"--pace", fmt.Sprint(pace), "--process", fmt.Sprintf("%d/%d", i+1, n),
		}
		if n > 1 {
			args = append(args, "--source", fmt.Sprintf("127.0.0.%d", i+2))
		}
		for _, server := range s.Servers {
			if args = append(args, "--addr", server.Addr); i == 0 {
				args = append(args, "--admin", server.Admin)
			}
		}
		cmd := exec.Command(c.Lamina, args...)
		// Each takes its share of the cores: spare threads only look for work.
		cmd.Env = append(os.Environ(), "GOMAXPROCS="+strconv.Itoa(max(runtime.GOMAXPROCS(0)/n, 1)))
		running.Go(func() {
			if reports[i], failures[i] = runRobots(ctx, cmd); failures[i] != nil {
				failures[i] = fmt.Errorf("process %d: %w", i+1, failures[i])
			}
		})
	}
	running.Wait()
	if slices.Contains(reports, nil) {
		reports = nil
	}
	return reports, errors.Join(failures...)
}

func runRobots(ctx context.Context, cmd *exec.Cmd) (*loadtest.Report, error) {
	var encoded, said bytes.Buffer
	cmd.Stdout, cmd.Stderr = &encoded, &said
	process, err := child.Start(cmd, syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	select {
	case <-process.Done():
		err = process.Wait()
	case <-ctx.Done():
		err = process.Stop(syscall.SIGTERM, patience)
	}
	var report loadtest.Report
	if jsonErr := json.Unmarshal(encoded.Bytes(), &report); jsonErr != nil {
		return nil, fmt.Errorf("no report: %w: %s", cmp.Or(err, jsonErr), bytes.TrimSpace(said.Bytes()))
	}
	return &report, report.Err()
}
