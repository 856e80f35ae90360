//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const profileSeconds = 4

// An admin is a member's admin port.
type admin struct{ addr, token string }

func (a *admin) get(path string) ([]byte, error) {
	request, err := http.NewRequest(http.MethodGet, "http://"+a.addr+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Accept-Encoding", "identity") // a compressor would add to the server's memory
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, response.Status, strings.TrimSpace(string(body)))
	}
	return body, err
}

func (a *admin) ready() error {
	_, err := a.get("/readyz")
	return err
}

func (a *admin) mallocs() (count float64, err error) {
	const series = "go_memstats_mallocs_total"
	page, err := a.get("/metrics")
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(page), "\n"+series+" ")
	if _, err := fmt.Sscan(value, &count); err != nil {
		return 0, fmt.Errorf("read %s: %w", series, err)
	}
	return count, nil
}

// allocations counts the server's during load, less what it takes to ask.
func (a *admin) allocations(load func() error) (float64, error) {
	first, firstErr := a.mallocs()
	before, beforeErr := a.mallocs()
	loadErr := load()
	after, err := a.mallocs()
	return after - before - (before - first), errors.Join(firstErr, beforeErr, loadErr, err)
}

// profile repeats load for as long as a CPU profile takes, if profiles are wanted.
// That is apart from the measurement, which profiling would slow.
func (b *bench) profile(row string, s *server, load load) error {
	if b.Profiles == "" {
		return nil
	}
	if err := os.MkdirAll(b.Profiles, 0o755); err != nil {
		return err
	}
	save := func(kind, page string) error {
		profile, err := s.admin.get("/debug/pprof/" + page)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(b.Profiles, row+"."+kind+".pprof"), profile, 0o644)
	}
	// With this as pprof's -diff_base, the heap profile shows the load without the logins.
	if err := save("heap-before", "heap?gc=1"); err != nil {
		return err
	}
	var saving errgroup.Group
	var saved atomic.Bool
	saving.Go(func() error {
		defer saved.Store(true)
		return errors.Join(save("cpu", fmt.Sprint("profile?seconds=", profileSeconds)), save("heap", "heap?gc=1"))
	})
	var err error
	for err == nil && !saved.Load() {
		_, err = b.take(s, load, time.Second)
	}
	return errors.Join(err, saving.Wait())
}
