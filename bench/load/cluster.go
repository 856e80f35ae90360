package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/lamina-mmo/lamina/internal/harness/devcluster"
)

const (
	// startLimit leaves time to download PostgreSQL.
	startLimit = 5 * time.Minute
	// logLines is how much of the cluster's log goes with a failure.
	logLines = 20
)

// withCluster calls use with a new cluster, and leaves nothing of it behind.
func withCluster(ctx context.Context, lamina string, servers int, flags []string, use func(*stage) error) (err error) {
	dir, err := os.MkdirTemp("", "lamina-load-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	// Under root, PostgreSQL runs as another user, who must reach its data.
	if err := os.Chmod(dir, 0o711); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(dir, "load.log"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, log.Close()) }()

	starting, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	running, err := devcluster.Start(starting, devcluster.Options{
		Binary: lamina, Dir: dir, Output: log,
		Flags: append([]string{"--servers", strconv.Itoa(servers), "--set", "user.shards=1"}, flags...),
	})
	if err != nil {
		return err
	}
	s := &stage{Cluster: running.Cluster, log: log}
	if err := errors.Join(use(s), s.stopRestarted(), running.Stop()); err != nil {
		return fmt.Errorf("%w\nthe cluster's log ends:\n%s", err, lastLines(log.Name()))
	}
	return nil
}

func lastLines(file string) string {
	text, err := os.ReadFile(file)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(len(lines)-logLines, 0):], "\n")
}
