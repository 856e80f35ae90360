package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/child"
	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
)

// patience bounds each wait for a member.
const patience = 60 * time.Second

var leading = regexp.MustCompile(`\nlamina_center_term [1-9]`)

// A stage is a running cluster whose members may be signalled and started again.
type stage struct {
	devcluster.Cluster
	log       io.Writer
	restarted []*child.Process // not dev's to stop
}

func send(m *devcluster.Member, signal syscall.Signal) error {
	process, err := os.FindProcess(m.PID)
	if err != nil {
		return err
	}
	defer func() { _ = process.Release() }()
	return process.Signal(signal)
}

// restart signals m, waits for its end, and starts it again.
func (s *stage) restart(ctx context.Context, m *devcluster.Member, signal syscall.Signal) error {
	if err := send(m, signal); err != nil {
		return fmt.Errorf("signalling %s: %w", m.ID, err)
	}
	return s.revive(ctx, m)
}

// revive starts m once it has ended, and waits until every member is ready.
func (s *stage) revive(ctx context.Context, m *devcluster.Member) error {
	if err := until(ctx, m.ID+" has ended", func() bool { return send(m, 0) != nil }); err != nil {
		return err
	}
	cmd := exec.Command(m.Command[0], m.Command[1:]...)
	cmd.Stdout, cmd.Stderr = s.log, s.log
	process, err := child.Start(cmd, syscall.SIGKILL)
	if err != nil {
		return fmt.Errorf("starting %s: %w", m.ID, err)
	}
	m.PID, s.restarted = process.PID(), append(s.restarted, process)
	return s.waitReady(ctx)
}

func (s *stage) waitReady(ctx context.Context) error {
	servers := fmt.Sprintf("\nlamina_servers %d\n", len(s.Servers))
	for _, m := range slices.Concat(s.Centers, s.Servers) {
		ready := func() bool {
			return page(ctx, m, "/readyz") != "" && strings.Contains(page(ctx, m, "/metrics"), servers)
		}
		if err := until(ctx, m.ID+" is ready and hears every server", ready); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) leader(ctx context.Context) (leader *devcluster.Member, err error) {
	err = until(ctx, "one center leads", func() bool {
		leaders := 0
		for i, m := range s.Centers {
			if leading.MatchString(page(ctx, m, "/metrics")) {
				leader, leaders = &s.Centers[i], leaders+1
			}
		}
		return leaders == 1
	})
	return leader, err
}

// stopRestarted stops the last started first, which puts servers before centers.
func (s *stage) stopRestarted() (err error) {
	for _, process := range slices.Backward(s.restarted) {
		if !process.Ended() {
			err = errors.Join(err, process.Stop(syscall.SIGTERM, patience))
		}
	}
	return err
}

// page returns an admin page, or "" unless its status is 200.
func page(ctx context.Context, m devcluster.Member, path string) string {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.Admin+path, nil)
	if err != nil {
		return ""
	}
	res, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return ""
	}
	defer func() { _ = res.Body.Close() }()
	body, err := io.ReadAll(res.Body)
	if err != nil || res.StatusCode != http.StatusOK {
		return ""
	}
	return string(body)
}

// metric returns the value of a series without labels, from a page of metrics.
func metric(metrics, name string) (float64, error) {
	_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
	value, _, _ := strings.Cut(rest, "\n")
	return strconv.ParseFloat(value, 64)
}

func until(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !done() {
		if err := pause(ctx, 100*time.Millisecond); err != nil {
			return fmt.Errorf("waiting until %s: %w", what, err)
		}
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
