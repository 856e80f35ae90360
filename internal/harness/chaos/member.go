package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/lamina-mmo/lamina/internal/base/child"
	"github.com/lamina-mmo/lamina/internal/base/settings"
	"github.com/lamina-mmo/lamina/internal/harness/cutproxy"
	"github.com/lamina-mmo/lamina/internal/harness/wire"
)

// A member is a center or a game server, through all its restarts.
type member struct {
	role, id    string
	addr, admin string
	config, log string // files
	process     *child.Process

	database []*wire.Wire      // one for each host
	commits  []*cutproxy.Proxy // behind those wires
	clients  *wire.Wire        // only a game server has this and nats
	nats     []*wire.Wire      // one for each center
}

func (m *member) start() error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(m.log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(binary, m.role, "--config", m.config)
	// A variable left over from production must not lead a member there.
	cmd.Env = slices.DeleteFunc(os.Environ(), settings.IsVariable)
	cmd.Stdout, cmd.Stderr = log, log
	process, err := child.Start(cmd, syscall.SIGKILL)
	if err == nil {
		m.process = process
	}
	return err
}

// revive starts the member until it is ready, as a supervisor would.
func (m *member) revive(ctx context.Context) error {
	return eventually(ctx, func() error {
		if m.process.Ended() {
			return errors.Join(errors.New("it does not start again"), m.start())
		}
		_, err := m.page(ctx, "/readyz")
		return err
	})
}

// terminate allows any exit status: with the database away, a stop cannot save.
func (m *member) terminate(ctx context.Context) error {
	defer context.AfterFunc(ctx, m.process.Kill)()
	err := m.process.Stop(syscall.SIGTERM, Patience)
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return nil
	}
	return err
}

func (m *member) checkAlive() error {
	if !m.process.Ended() {
		return nil
	}
	text, _ := os.ReadFile(m.log) // Its status says enough, if that fails.
	text = bytes.TrimSpace(text)
	return fmt.Errorf("%s has ended by itself (%w): %.300s", m.id, m.process.Wait(), text[bytes.LastIndexByte(text, '\n')+1:])
}

func (m *member) checkLog() error {
	text, err := os.ReadFile(m.log)
	for line := range strings.Lines(string(text)) {
		for _, sign := range []string{"WARNING: DATA RACE", "panic: ", "fatal error: ", "handler panicked"} {
			if strings.Contains(line, sign) {
				return fmt.Errorf("%s logged: %.300s", m.id, strings.TrimSpace(line))
			}
		}
	}
	return err
}

func (m *member) page(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.admin+path, nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", fmt.Errorf("%s: %w", m.id, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 16<<20))
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s answers %s: %.200s", m.id, path, response.Status, bytes.TrimSpace(body))
	}
	return string(body), err
}

// gauges returns the member's metrics by series.
func (m *member) gauges(ctx context.Context) (map[string]int, error) {
	page, err := m.page(ctx, "/metrics")
	values := map[string]int{}
	for line := range strings.Lines(page) {
		series, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			values[series] = int(value)
		}
	}
	return values, err
}
