package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/child"
	"github.com/lamina-mmo/lamina/internal/base/logging"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
)

const (
	readyTimeout = time.Minute
	pollInterval = 20 * time.Millisecond
	// stopMargin lets a member report by itself that it missed its deadline.
	stopMargin = 5 * time.Second
)

// member is a center or a game server that this process started.
type member struct {
	devcluster.Member
	cmd          *exec.Cmd
	process      *child.Process
	output       *relay
	stopWatching func() // nil until the member is ready.
}

// startMembers starts the members of one role together, and waits until all are ready.
func (c *cluster) startMembers(
	ctx context.Context, role string, count int, configure func(i int) (settings.Settings, devcluster.Member),
) (ready []devcluster.Member, err error) {
	var members []*member
	c.atStop(func() error { return stopAll(members, c.shared.Server.LongestStop()+stopMargin) })
	for i := range count {
		s, description := configure(i)
		m, err := c.startMember(role, s, description)
		if err != nil {
			return nil, fmt.Errorf("start %s: %w", description.ID, err)
		}
		members = append(members, m)
	}
	for _, m := range members {
		if err := m.awaitReady(ctx); err != nil {
			return nil, err
		}
		m.stopWatching = onDeath(m.process.Done(), func() {
			c.log.Error().Str("again", shellWords(m.Command...)).Msgf("%s died (%s), and is left dead", m.ID, m.cmd.ProcessState)
		})
		ready = append(ready, m.Member)
	}
	return ready, nil
}

func (c *cluster) startMember(role string, s settings.Settings, description devcluster.Member) (*member, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	config, err := c.writeConfig(description.ID, s)
	if err != nil {
		return nil, err
	}
	m := &member{
		Member: description,
		cmd:    exec.Command(binary, role, "--config", config),
		output: &relay{id: description.ID, events: logging.Writer(s.Log, os.Stderr), text: os.Stderr},
	}
	// The file has the variables' values already, and they must not override the rest.
	m.cmd.Env = slices.DeleteFunc(os.Environ(), settings.IsVariable)
	m.cmd.Stdout, m.cmd.Stderr = m.output, m.output
	if m.process, err = child.Start(m.cmd, syscall.SIGKILL); err != nil {
		return nil, err
	}
	m.PID, m.Command = m.process.PID(), m.cmd.Args
	return m, nil
}

func (m *member) awaitReady(ctx context.Context) error {
	deadline := time.After(readyTimeout)
	for {
		err := m.askReady(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-m.process.Done():
			return fmt.Errorf("%s did not start: %s", m.ID, m.cause())
		case <-deadline:
			return fmt.Errorf("%s was not ready after %v: %w", m.ID, readyTimeout, err)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

func (m *member) askReady(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.Admin+"/readyz", nil)
	if err != nil {
		return err
	}
	request.Close = true
	response, err := (&http.Client{Timeout: 2 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 256))
		return fmt.Errorf("/readyz answers %s: %s", response.Status, strings.TrimSpace(string(reason)))
	}
	return nil
}

// cause explains the end of a member that has ended, in its own words if it had any.
func (m *member) cause() string {
	if m.output.cause != "" {
		return m.output.cause
	}
	return m.cmd.ProcessState.String()
}

func stopAll(members []*member, patience time.Duration) error {
	errs := make([]error, len(members))
	var group sync.WaitGroup
	for i, m := range members {
		group.Go(func() { errs[i] = m.stop(patience) })
	}
	group.Wait()
	return errors.Join(errs...)
}

func (m *member) stop(patience time.Duration) error {
	if m.stopWatching == nil {
		m.process.Kill() // It has no players to save yet.
		return nil
	}
	m.stopWatching()
	if m.process.Ended() {
		return nil // Its death has been reported.
	}
	if err := m.process.Stop(syscall.SIGTERM, patience); err != nil {
		return fmt.Errorf("%s did not stop cleanly: %s", m.ID, m.cause())
	}
	return nil
}

// onDeath calls report when done is closed, unless stop has been called before.
func onDeath(done <-chan struct{}, report func()) (stop func()) {
	stopped := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case <-done:
			report()
		case <-stopped:
		}
	})
	return func() {
		close(stopped)
		watcher.Wait()
	}
}
