//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const profileSeconds = 4

func (s *server) mallocs() (float64, error) {
	const series = "go_memstats_mallocs_total"
	metrics, err := s.node.Metrics(context.Background(), series)
	return metrics[series], err
}

// allocations counts the server's allocations during load, less those that reading the count causes.
func (s *server) allocations(load func() error) (float64, error) {
	first, firstErr := s.mallocs()
	before, beforeErr := s.mallocs()
	loadErr := load()
	after, err := s.mallocs()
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
		profile, err := s.node.Page(context.Background(), "/debug/pprof/"+page)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(b.Profiles, row+"."+kind+".pprof"), []byte(profile), 0o644)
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
